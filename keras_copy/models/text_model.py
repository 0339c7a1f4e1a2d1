"""The text-to-text model, which carries its vocabulary and settings with it."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from keras_copy.artifacts import PathLike, check_version
from keras_copy.confidence.calibration import Calibration
from keras_copy.data.features import OPTIONAL_FEATURES, feature_names
from keras_copy.editing.habits import Habits
from keras_copy.errors import InputError
from keras_copy.heads.lookup import check_stored_head
from keras_copy.heads.pointer import Pointer
from keras_copy.layers.base import Readout, register
from keras_copy.layers.embedders import TextEmbedder
from keras_copy.layers.field_tagging import FieldTagging
from keras_copy.layers.side_tasks import LanguageModelLoss, Selection
from keras_copy.layers.speller import Speller
from keras_copy.models.assembly import head_class, make_decoder, make_encoder, make_head
from keras_copy.models.copy_model import CopyModel, Memory, transfer_weights
from keras_copy.models.growing import grown_outputs, grown_tables
from keras_copy.ops.tensors import Inputs, Tensor, before, shift
from keras_copy.pretrained.description import check_depth
from keras_copy.pretrained.layers import BertEncoder, BertReader
from keras_copy.pretrained.loading import load_weights
from keras_copy.settings import ModelSettings, TextSettings
from keras_copy.text.byte_words import is_byte
from keras_copy.text.characters import is_mark
from keras_copy.text.neighbours import learn_vectors
from keras_copy.text.tokenizer import Window
from keras_copy.text.vectors import fit_vectors, read_vectors
from keras_copy.text.vocabulary import END, SPECIAL_WORDS, UNK, Vocabulary
from keras_copy.text.words import split_all

FORMAT_VERSION = 3
_SPELLING_WEIGHT = 0.5
_LATER_BYTE_WEIGHT = 0.1
_COMMON_SHARE = 0.1  # A word is common from this share of the commonest word's rows on.
_HIDE_COMMON_WORD = 0.2


@register
class TextModel(CopyModel):
    """A `CopyModel` over the records of `PairEncoder`, which also learns case and spacing."""

    embedder: TextEmbedder

    def __init__(
        self, vocabulary: Vocabulary, text: TextSettings, settings: ModelSettings, **kwargs: Any
    ) -> None:
        embedder = TextEmbedder(
            len(vocabulary),
            settings.embedding_size,
            target_size=None if vocabulary.shared else vocabulary.generable,
            source_start=vocabulary.source_start,
            token_features=settings.token_features,
            match_features=settings.match_features,
            hide=settings.hide,
            hide_weights=_hide_weights(vocabulary),
            swap=settings.swap,
            swap_from=vocabulary.needed,
            dropout=settings.dropout,
            ngram_buckets=text.ngram_buckets,
            pairs=settings.repeats,
            context=_bert_reader(vocabulary, settings),
        )
        super().__init__(
            embedder,
            make_encoder(settings),
            make_decoder(settings),
            make_head(settings, _generated_words(vocabulary, settings)),
            settings.selective_read,
            **kwargs,
        )
        self.vocabulary, self.text, self.settings = vocabulary, text, settings
        self.calibration = Calibration()
        tidies_spaces = bool(self.habits and self.habits.tidies_spaces)
        self.speller = (
            Speller(lossless=vocabulary.lossless, tidies_spaces=tidies_spaces)
            if settings.spelling or vocabulary.lossless
            else None
        )
        self.selection = Selection() if settings.selection_loss else None
        self.tagging = _field_tagging(vocabulary)
        one_sided = settings.encoder != "transformer" and not settings.pretrained
        self.language = LanguageModelLoss() if settings.language_loss and one_sided else None

    @property
    def habits(self) -> Habits | None:
        """How the input of an editing model is split. Any other model has none."""
        limit = self.text.max_source_tokens
        return (self.vocabulary.habits or Habits(limit, limit)) if self.text.editing else None

    def example_batch(self) -> Inputs:
        names = feature_names(self.vocabulary, self.text)
        return {name: ops.ones((1, 2, *OPTIONAL_FEATURES.get(name, ())), "int32") for name in names}

    @property
    def pretrained_weights(self) -> list[keras.Variable]:
        reader = self.embedder.context
        return [] if reader is None else reader.bert.trainable_weights

    def load_vectors(self, path: PathLike) -> int:
        """Start the embeddings from a word2vec or GloVe text file. Returns how many it gave."""
        words = self.vocabulary.words
        vectors = read_vectors(path, set(words[len(SPECIAL_WORDS) :]))
        self._set_vectors({i: vectors[word] for i, word in enumerate(words) if word in vectors})
        return len(vectors)

    def learn_vectors(self, texts: Sequence[str]) -> None:
        """Start the embeddings from the neighbours that words have in `texts`."""
        vocabulary, ids = self.vocabulary, {x: i for i, x in enumerate(self.vocabulary.words)}
        window = Window.for_source(self.text, vocabulary.pieces, vocabulary.lossless)
        numbered = [[ids.get(x, UNK) for x in words.folded()] for words in split_all(texts, window)]
        self._set_vectors(learn_vectors(numbered, len(vocabulary), self.settings.embedding_size))

    def _set_vectors(self, vectors: Mapping[int, np.ndarray]) -> None:
        for table, ids in self.embedder.tables():
            if rows := [row for row, word in enumerate(ids) if word in vectors]:
                values, found = table.numpy(), np.stack([vectors[ids[row]] for row in rows])
                values[rows] = fit_vectors(found, values[rows])
                table.assign(values)

    def grown_weights(self, old: CopyModel) -> dict[int, Any]:
        if not isinstance(old, TextModel) or not self.vocabulary.extends(old.vocabulary):
            return {}
        return grown_tables(old.embedder, self.embedder) | grown_outputs(old.head, self.head)

    def adapt(self, example: Inputs) -> Inputs:
        """A pointer learns from each target less the words that it could never write."""
        if not isinstance(self.head, Pointer):
            return example
        words = example["target_words"]
        kept = tf.reduce_any(tf.equal(words[:, None], example["source_words"]), 1) | (words == END)
        # A word's pieces touch and share its spelling, and they stay or go together.
        spellings = example["target_spellings"]
        starts = (example["target_gaps"] > 0) | (spellings != shift(spellings, 1, 0, fill=-1))
        word = tf.cumsum(tf.cast(starts | (words == END), tf.int32))
        kept = tf.reduce_all(kept | (word[:, None] != word), 1)
        labels = {name: x for name, x in example.items() if name.startswith("target_")}
        return example | {name: tf.boolean_mask(x, kept) for name, x in labels.items()}

    def step_weights(self, inputs: Inputs) -> Tensor:
        """A word that is spelled out should not count as a whole phrase."""
        if not self.vocabulary.lossless:
            return 1.0
        spelled = is_byte(inputs["target_words"])
        goes_on = spelled & before(spelled) & (inputs["target_gaps"] < 1)
        return ops.where(goes_on, _LATER_BYTE_WEIGHT, 1.0)

    def side_loss(self, outputs: Tensor, positions: Tensor, inputs: Inputs) -> Tensor:
        if self.speller is None:
            return 0.0
        words = inputs["target_words"]
        loss = self.speller.loss(self.speller(outputs, words, positions, inputs), positions, inputs)
        return _SPELLING_WEIGHT * ops.where(words > END, loss, 0.0)

    def source_loss(self, memory: Memory, inputs: Inputs) -> Tensor:
        loss, settings = 0.0, self.settings
        if self.selection is not None:
            loss += settings.selection_loss * self.selection(memory.source, inputs["target_words"])
        if self.language is not None:
            loss += settings.language_loss * self.language(memory.one_sided, inputs["source_ids"])
        return loss

    def alignment_loss(
        self, memory: Memory, readout: Readout, positions: Tensor, inputs: Inputs
    ) -> Tensor:
        if self.tagging is None:
            return 0.0
        return self.tagging(memory.source, readout, positions, inputs)

    def get_config(self) -> dict[str, Any]:
        coverage = getattr(self.decoder, "coverage", False)
        return {
            "name": self.name,
            "format_version": FORMAT_VERSION,
            # As one string, because Keras would take a word such as "class_name" for its own key.
            "vocabulary": self.vocabulary.to_json(),
            "text": self.text.model_dump(),
            "settings": self.settings.model_dump() | {"coverage": coverage},
            "confidence": self.calibration.model_dump_json() if self.calibration.right else "{}",
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "TextModel":
        check_version(config.get("format_version"), FORMAT_VERSION, "This model")
        settings = ModelSettings(**ModelSettings.complete(config["settings"]))
        check_stored_head(settings.mechanism)
        model = cls(
            Vocabulary.from_json(config["vocabulary"]),
            TextSettings(**config["text"]),
            settings,
            name=config["name"],
        )
        model.calibration = Calibration.model_validate_json(config.get("confidence", "{}"))
        return model


def build_model(
    vocabulary: Vocabulary,
    text: TextSettings | None = None,
    settings: ModelSettings | None = None,
    seed: int = 0,
    start: CopyModel | None = None,
) -> TextModel:
    """A model with fresh weights but for `settings.pretrained`'s, or with those of `start`.

    `seed` sets Python's, NumPy's and TensorFlow's global seeds.
    """
    keras.utils.set_random_seed(seed)
    model = TextModel(vocabulary, text or TextSettings(), settings or ModelSettings())
    model.build()
    if start is not None:
        transfer_weights(start, model)
    elif model.embedder.context is not None and model.settings.pretrained and vocabulary.bert:
        load_weights(model.embedder.context.bert, model.settings.pretrained, vocabulary.bert)
    return model


def _hide_weights(vocabulary: Vocabulary) -> list[float]:
    """How readily training hides each word, as a factor on `model.hide`."""
    least_common = _COMMON_SHARE * max(vocabulary.frequencies, default=0)

    def weight(rows: int, word: str) -> float:
        if rows < least_common:
            return 1.0
        # A common word is seldom unknown in use, and a common mark gives a source its structure.
        return 0.0 if is_mark(word) else _HIDE_COMMON_WORD

    return list(map(weight, vocabulary.frequencies, vocabulary.spellings))


def _field_tagging(vocabulary: Vocabulary) -> FieldTagging | None:
    ids = {word: index for index, word in enumerate(vocabulary.spellings)}
    if not (vocabulary.schema and '"' in ids and ":" in ids):
        return None
    return FieldTagging(ids['"'], ids[":"])


def _bert_reader(vocabulary: Vocabulary, settings: ModelSettings) -> BertReader | None:
    bert = vocabulary.bert
    if not settings.pretrained:
        return None
    if bert is None:
        raise InputError(
            f"The vocabulary was not made for {settings.pretrained}. Prepare with model.pretrained."
        )
    depth = settings.pretrained_layers or bert.layers
    check_depth(depth, bert.layers)
    encoder = BertEncoder(bert, depth, settings.frozen_layers)
    return BertReader(encoder, settings.encoder_size, settings.dropout)


def _generated_words(vocabulary: Vocabulary, settings: ModelSettings) -> int:
    head = head_class(settings.mechanism)
    if issubclass(head, Pointer):
        return len(SPECIAL_WORDS)
    return (
        vocabulary.needed if head.copies and settings.generate == "needed" else vocabulary.generable
    )
