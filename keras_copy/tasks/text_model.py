"""The text-to-text model, which carries its vocabulary and settings with it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from keras_copy.confidence.calibration import Calibration
from keras_copy.data.features import OPTIONAL_FEATURES, feature_names
from keras_copy.errors import InputError
from keras_copy.heads.lookup import check_stored_head
from keras_copy.heads.pointer import Pointer
from keras_copy.layers.base import register
from keras_copy.layers.embedders import TextEmbedder
from keras_copy.layers.side_tasks import LanguageModelLoss, Selection
from keras_copy.layers.speller import Speller
from keras_copy.models.assembly import head_class, make_decoder, make_encoder, make_head
from keras_copy.models.copy_losses import Forced
from keras_copy.models.copy_model import CopyModel
from keras_copy.models.grown_weights import grown_outputs, grown_tables
from keras_copy.models.objective import Trainable
from keras_copy.models.transfer import transfer_weights
from keras_copy.ops.tensors import Inputs, Tensor, before, shift
from keras_copy.pretrained.bert import BertEncoder, BertReader
from keras_copy.pretrained.description import check_depth
from keras_copy.pretrained.loading import load_weights
from keras_copy.pretrained.word_vectors import fit_vectors, read_vectors
from keras_copy.settings import DecodeSettings, ModelSettings, TextSettings
from keras_copy.storage import migrations
from keras_copy.storage.files import PathLike, check_version
from keras_copy.tasks.text_graph import TextGraph
from keras_copy.tasks.text_task import task_of
from keras_copy.tasks.writer import Writer
from keras_copy.text.restoring.byte_words import is_byte
from keras_copy.text.tokens.characters import is_mark
from keras_copy.text.tokens.tokenizer import Tokenizer
from keras_copy.text.tokens.words import split_all
from keras_copy.text.vocabulary.ids import END, SPECIAL_WORDS, UNK
from keras_copy.text.vocabulary.neighbours import learn_vectors
from keras_copy.text.vocabulary.vocabulary import Vocabulary

FORMAT_VERSION = 4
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
        task = task_of(text, vocabulary.targets)
        self.speller = (
            Speller(lossless=vocabulary.lossless, tidies_spaces=task.tidies_spaces)
            if settings.spelling or vocabulary.lossless
            else None
        )
        self.selection = Selection() if settings.selection_loss else None
        self.tagging = task.side_task(vocabulary)
        one_sided = settings.encoder != "transformer" and not settings.pretrained
        self.language = LanguageModelLoss() if settings.language_loss and one_sided else None

    def graph(self, decode: DecodeSettings | None = None, about: Any = None) -> TextGraph:
        """From raw text to finished text, under these settings."""
        decode = decode or DecodeSettings()
        return task_of(self.text, self.vocabulary.targets, decode).graph(self, decode)

    def sampler(self, sources: Sequence[str]) -> Callable[[], list[tuple[str, str]]]:
        writer = Writer(self, DecodeSettings(beam=1))
        return lambda: list(zip(sources, writer.predict(sources), strict=True))

    def finish_training(self) -> None:
        self.calibration = Calibration()  # An earlier one was fitted to other weights.

    @property
    def optional_weights(self) -> list[keras.Variable]:
        return self.tagging.weights if self.tagging else []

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
        tokenizer = Tokenizer.for_source(self.text, vocabulary.pieces, vocabulary.lossless)
        numbered = [
            [ids.get(x, UNK) for x in words.folded()] for words in split_all(texts, tokenizer)
        ]
        self._set_vectors(learn_vectors(numbered, len(vocabulary), self.settings.embedding_size))

    def _set_vectors(self, vectors: Mapping[int, np.ndarray]) -> None:
        for table, ids in self.embedder.tables():
            if rows := [row for row, word in enumerate(ids) if word in vectors]:
                values, found = table.numpy(), np.stack([vectors[ids[row]] for row in rows])
                values[rows] = fit_vectors(found, values[rows])
                table.assign(values)

    def grown_weights(self, old: Trainable) -> dict[int, Any]:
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

    def own_losses(self, forced: Forced) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        inputs, memory, readout, _, positions = forced
        main, side, words, settings = {}, {}, inputs["target_words"], self.settings
        if self.speller is not None:
            spelling = self.speller(readout.output, words, positions, inputs)
            loss = self.speller.loss(spelling, positions, inputs)
            main["spelling"] = _SPELLING_WEIGHT * ops.where(words > END, loss, 0.0)
        if self.selection is not None:
            side["selection"] = settings.selection_loss * self.selection(memory.source, words)
        if self.language is not None:
            loss = self.language(memory.one_sided, inputs["source_ids"])
            side["language"] = settings.language_loss * loss
        if self.tagging is not None:
            side["tagging"] = self.tagging(memory.source, readout, positions, inputs)
        return main, side

    def get_config(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "format_version": FORMAT_VERSION,
            # As one string, because Keras would take a word such as "class_name" for its own key.
            "vocabulary": self.vocabulary.to_json(),
            "text": self.text.model_dump(),
            "settings": self.settings.model_dump() | {"coverage": self.covers},
            "confidence": self.calibration.model_dump_json() if self.calibration.right else "{}",
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "TextModel":
        check_version(config.get("format_version"), FORMAT_VERSION, "This model")
        config = migrations.model(config)
        settings = ModelSettings(**config["settings"])
        check_stored_head(settings.mechanism)
        model = cls(
            Vocabulary.from_json(config["vocabulary"]),
            TextSettings(**config["text"]),
            settings,
            name=config["name"],
        )
        model.calibration = Calibration.model_validate_json(config["confidence"])
        return model


def build_model(
    vocabulary: Vocabulary,
    text: TextSettings | None = None,
    settings: ModelSettings | None = None,
    seed: int = 0,
    start: Trainable | None = None,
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
