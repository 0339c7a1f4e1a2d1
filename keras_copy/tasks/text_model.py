"""The model of text that the search writes with."""

from functools import partial
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from keras_copy.data.features import SHAPES, SourceReader, feature_names
from keras_copy.heads.pointer import Pointer
from keras_copy.layers.base import register
from keras_copy.layers.embedders import TextEmbedder
from keras_copy.layers.side_tasks import LanguageModelLoss, Selection
from keras_copy.layers.speller import Speller
from keras_copy.models.assembly import head_class, make_decoder, make_encoder, make_head
from keras_copy.models.copy_losses import Forced
from keras_copy.models.copy_model import CopyModel
from keras_copy.models.grown_weights import grown_outputs, grown_tables
from keras_copy.models.objective import Losses, Trainable
from keras_copy.ops.tensors import Inputs, Tensor, before, shift
from keras_copy.pretrained.piece_vectors import first_pieces, mean_vectors
from keras_copy.settings import ModelSettings, TextSettings
from keras_copy.tasks.text_base import TextBase, bert_reader
from keras_copy.tasks.text_task import task_of
from keras_copy.text.restoring.byte_words import is_byte
from keras_copy.text.tokens.characters import is_mark
from keras_copy.text.tokens.tokenizer import decode_text, tokenize
from keras_copy.text.tokens.words import to_strings
from keras_copy.text.vocabulary.ids import BYTE_WORDS, END, SPECIAL_WORDS
from keras_copy.text.vocabulary.vocabulary import Vocabulary

_SPELLING_WEIGHT = 0.5
_OUTPUT_SCALE = 0.1
_LATER_BYTE_WEIGHT = 0.1
_COMMON_SHARE = 0.1  # A word is common from this share of the commonest word's rows on.
_HIDE_COMMON_WORD = 0.2


@register
class TextModel(TextBase, CopyModel):
    """A `CopyModel` over the records of `PairEncoder`, which also learns case and spacing."""

    embedder: TextEmbedder

    def __init__(
        self, vocabulary: Vocabulary, text: TextSettings, settings: ModelSettings, **kwargs: Any
    ) -> None:
        task = task_of(text, vocabulary.targets)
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
            context=bert_reader(vocabulary, settings),
            pretrained=partial(mean_vectors, vocabulary.vectors) if vocabulary.vectors else None,
            in_turn=task.copies_in_turn,
        )
        super().__init__(
            embedder,
            make_encoder(settings),
            make_decoder(settings),
            make_head(settings, _generated_words(vocabulary, settings)),
            settings.selective_read,
            **kwargs,
        )
        self.keep(vocabulary, text, settings)
        self.speller = (
            Speller(lossless=vocabulary.lossless, tidies_spaces=task.tidies_spaces)
            if settings.spelling or vocabulary.lossless
            else None
        )
        self.selection = Selection() if settings.selection_loss else None
        self.tagging = task.side_task(vocabulary)
        one_sided = settings.encoder != "transformer" and not settings.pretrained
        self.language = LanguageModelLoss() if settings.language_loss and one_sided else None

    @property
    def optional_weights(self) -> list[keras.Variable]:
        return self.tagging.weights if self.tagging else []

    def example_batch(self) -> Inputs:
        names = feature_names(self.vocabulary, self.text)
        return {name: ops.ones((1, 2, *SHAPES.get(name, ())), "int32") for name in names}

    def start_from_vectors(self) -> None:
        """Like words then start alike, both where they are read and where they are written."""
        vocabulary, reader = self.vocabulary, SourceReader(self.vocabulary, self.text)
        assert vocabulary.vectors
        first = len(SPECIAL_WORDS) + len(BYTE_WORDS) * vocabulary.lossless
        spellings = to_strings(vocabulary.spellings)
        tokens = tokenize(decode_text(spellings, reader.tokenizer), reader.tokenizer)
        pieces = first_pieces(vocabulary.vectors, tokens)[:, :1]
        vectors = mean_vectors(vocabulary.vectors, pieces)[:, 0].numpy()
        known = {i: vectors[i] for i in range(first, len(vocabulary)) if vectors[i].any()}
        self._set_vectors(known)
        kernel = self.head.word_layer.kernel
        values, words = kernel.numpy(), [i for i in known if i < kernel.shape[1]]
        width = min(len(values), vectors.shape[1])
        values[:width, words] = _OUTPUT_SCALE * vectors[words, :width].T
        kernel.assign(values)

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

    def surprisal(self, losses: Losses) -> Tensor:
        return losses.main["words"] + losses.main.get("spelling", 0.0) / _SPELLING_WEIGHT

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


def _hide_weights(vocabulary: Vocabulary) -> list[float]:
    """How readily training hides each word, as a factor on `model.hide`."""
    least_common = _COMMON_SHARE * max(vocabulary.frequencies, default=0)

    def weight(rows: int, word: str) -> float:
        if rows < least_common:
            return 1.0
        # A common word is seldom unknown in use, and a common mark gives a source its structure.
        return 0.0 if is_mark(word) else _HIDE_COMMON_WORD

    return list(map(weight, vocabulary.frequencies, vocabulary.spellings))


def _generated_words(vocabulary: Vocabulary, settings: ModelSettings) -> int:
    head = head_class(settings.mechanism)
    if issubclass(head, Pointer):
        return len(SPECIAL_WORDS)
    return (
        vocabulary.needed if head.copies and settings.generate == "needed" else vocabulary.generable
    )
