"""Embedders: what the encoder sees of the input, and the decoder of the output so far."""

from typing import Any, NamedTuple

import keras
from keras import ops

from keras_copy.layers.base import Block, Source, Tensor, matches, register, shift
from keras_copy.layers.tensorflow_ops import argmax, one_hot, pick
from keras_copy.text.tokenizer import Gap, Shape
from keras_copy.text.vocabulary import SPECIAL_WORDS, UNK

Inputs = dict[str, Tensor]
"""A batch. "source_words" is int32 [batch, positions], zero-padded; the rest is the embedder's."""

_SPECIALS = len(SPECIAL_WORDS)


class History(NamedTuple):
    """The output before each step. In a search, the second axis holds beams."""

    recent: Tensor  # int32 [batch, steps, window]: the last words, newest first; START, then PAD
    written: Tensor  # float [batch, steps, positions]: how often each source word has been output
    index: Tensor  # int32 [batch, steps]: the number of the step


class Embedder(Block):
    """`call(inputs)` gives the source's vectors [batch, positions, width]."""

    window = 3
    """How many of the last words `feed` sees; at least 2."""

    def augment(self, inputs: Inputs) -> Inputs:
        """Change a training batch at random."""
        return inputs

    def feed(
        self, history: History, inputs: Inputs, source: Source, training: bool = False
    ) -> tuple[Tensor, Tensor | None]:
        """The decoder's inputs [batch, steps, width] and features [batch, steps, positions, n]."""
        raise NotImplementedError


@register
class TextEmbedder(Embedder):
    """Word embeddings. Unknown words share UNK's vector but keep their ids, so they still match.

    With `target_size`, ids below it have a table of their own for the decoder, and the source's
    table starts at `source_start`. In training, `hide` of an example's words are embedded as UNK,
    and `swap` of those from id `swap_from` upward as another of them, on both sides alike.
    """

    def __init__(
        self,
        vocabulary_size: int,
        size: int = 128,
        target_size: int | None = None,
        source_start: int = _SPECIALS,
        token_features: bool = True,
        match_features: bool = True,
        hide: float = 0.0,
        swap: float = 0.0,
        swap_from: int = _SPECIALS,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size, self.target_size = vocabulary_size, target_size
        self.source_start, self.match_features = source_start, match_features
        self.hide, self.swap, self.swap_from = hide, swap, swap_from
        self.words = _table(vocabulary_size - source_start + _SPECIALS, size)
        self.target_words = None if target_size is None else _table(target_size, size)
        self.looks = None
        if token_features:
            self.looks = keras.layers.Dense(size, use_bias=False, kernel_initializer=_initial())
        self.dropout = keras.layers.Dropout(dropout)
        self.seeds = keras.random.SeedGenerator()

    def augment(self, inputs: Inputs) -> Inputs:
        words, ids = inputs["source_words"], inputs["source_ids"]
        first = argmax(ops.cast(matches(words, words), "int32"))
        chance, choice = (pick(self._uniform(words), first) for _ in range(2))  # one for each word
        if self.swap and self.swap_from < self.vocabulary_size:
            other = ops.cast(choice * (self.vocabulary_size - self.swap_from - 0.01), "int32")
            swapped = (ids >= self.swap_from) & (chance > 1 - self.swap)
            ids = ops.where(swapped, self.swap_from + other, ids)
        return inputs | {"source_ids": ops.where((chance < self.hide) & (ids > 0), UNK, ids)}

    def call(self, inputs: Inputs, training: bool = False) -> Tensor:
        words, ids = inputs["source_words"], inputs["source_ids"]
        if self.source_start > _SPECIALS:
            ids = ops.where(ids >= self.source_start, ids - self.source_start + _SPECIALS, UNK)
        vectors = self.dropout(self.words(ids), training=training)
        if self.looks is None:
            return vectors
        count = ops.sum(ops.cast(matches(words, words), "float32"), -1, keepdims=True)
        looks = [
            one_hot(inputs["source_shapes"], len(Shape)),
            one_hot(inputs["source_gaps"], len(Gap)),
            ops.cast(count > 1, "float32"),
            ops.cast(count > 2, "float32"),
        ]
        return vectors + self.looks(ops.concatenate(looks, -1))

    def feed(
        self, history: History, inputs: Inputs, source: Source, training: bool = False
    ) -> tuple[Tensor, Tensor | None]:
        last = history.recent[..., 0]
        here = ops.cast(matches(last, source.words), "float32")
        if self.target_words is None:
            table, ids = self.words, ops.where(last < self.vocabulary_size, last, UNK)
        else:
            table, ids = self.target_words, ops.where(last < self.target_size, last, UNK)
        if training:
            ids = ops.where((self._uniform(ids) < self.hide) & (ids >= _SPECIALS), UNK, ids)
        if training and self.target_words is None:  # a source word looks as it did there
            as_in_source = pick(inputs["source_ids"], argmax(here))
            ids = ops.where(ops.max(here, -1) > 0, as_in_source, ids)
        vectors = self.dropout(table(ids), training=training)
        return vectors, _match_features(here, history, source) if self.match_features else None

    def _uniform(self, like: Tensor) -> Tensor:
        return keras.random.uniform(ops.shape(like), seed=self.seeds)


def _match_features(here: Tensor, history: History, source: Source) -> Tensor:
    """How each position relates to the output so far. `here` marks the last word's positions."""
    second, third = (
        ops.cast(matches(history.recent[..., age], source.words), "float32") for age in (1, 2)
    )
    follows_one = shift(here, 1, -1)
    follows_two = follows_one * shift(second, 2, -1)
    written = ops.minimum(history.written, 1.0)
    features = [
        here,
        follows_one,
        follows_two,
        follows_two * shift(third, 3, -1),
        shift(here, 2, -1),
        written,
        shift(written, 1, -1),
        shift(ops.zeros_like(here), 1, -1, fill=1),  # the first position
    ]
    return ops.stack(features, -1)


def _initial() -> keras.Initializer:
    return keras.initializers.RandomNormal(stddev=0.1)


def _table(rows: int, size: int) -> keras.layers.Embedding:
    return keras.layers.Embedding(rows, size, embeddings_initializer=_initial())
