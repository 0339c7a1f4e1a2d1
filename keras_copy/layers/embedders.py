"""Embedders: what the encoder sees of the input, and the decoder of the output so far."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from keras_copy.layers.base import Block, Linear, Source, register
from keras_copy.layers.dropout import Dropout
from keras_copy.ops.indexing import argmax, one_hot, pick
from keras_copy.ops.tensors import Inputs, Tensor, ahead, extend, matches, repeats, shift
from keras_copy.text.tokens.tokenizer import Gap, Shape
from keras_copy.text.vocabulary.ids import SPECIAL_WORDS, UNK

_SPECIALS = len(SPECIAL_WORDS)
_PRETRAINED_SCALE = 0.3  # near that of trained embeddings
_NGRAM_SIZE = 32


class History(NamedTuple):
    """The output before each step. In a search, the second axis holds beams."""

    recent: Tensor  # int32 [batch, steps, window]: the last words, newest first; START, then PAD
    written: Tensor  # float [batch, steps, ...]: the sum of the embedder's tallies so far
    index: Tensor  # int32 [batch, steps]: the number of the step


class Embedder(Block):
    """`call(inputs)` gives the source's vectors [batch, positions, width]."""

    window = 3
    """How many of the last words `feed` sees; at least 2."""

    def augment(self, inputs: Inputs) -> Inputs:
        """Change a training batch at random."""
        return inputs

    def tally(self, recent: Tensor, index: Tensor, inputs: Inputs) -> Tensor:
        """What the newest word adds to `History.written`: by default, 1 at its positions."""
        words = inputs["source_words"]
        return ops.cast(matches(recent[..., 0], ops.where(words > 0, words, -1)), "float32")

    def tally_shape(self, positions: Tensor) -> tuple[Tensor, ...]:
        """A tally's shape after the batch and the steps."""
        return (positions,)

    def feed(
        self, history: History, inputs: Inputs, source: Source, training: bool = False
    ) -> tuple[Tensor, Tensor | None]:
        """The decoder's inputs [batch, steps, width] and features [batch, steps, positions, n]."""
        raise NotImplementedError


@register
class TextEmbedder(Embedder):
    """Word embeddings. Unknown words share UNK's vector but keep their ids, so they still match.

    With `target_size`, ids below it have a table of their own for the decoder, and the source's
    table starts at `source_start`. In training, `hide` of the source's words are embedded as UNK,
    and `swap` of those from id `swap_from` upward as another of them, on both sides alike. Most
    examples lose few words and some lose many, as a new topic would. `hide_weights` scales each
    id's chance.

    With `pairs`, the token and match features also tell of pairs of words. With `in_turn`, a word's
    second place in the source counts as written only once the word has been written twice.
    With `ngram_buckets`, the source's hashed trigrams are embedded too. `context` is a layer from
    the batch to further values [batch, positions, width], such as a pretrained encoder's.
    `pretrained` gives frozen vectors for the feature "source_pieces".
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
        ngram_buckets: int = 0,
        context: keras.Layer | None = None,
        pairs: bool = False,
        hide_weights: Sequence[float] | None = None,
        pretrained: Callable[[Tensor], Tensor] | None = None,
        in_turn: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size, self.target_size = vocabulary_size, target_size
        self.source_start, self.match_features = source_start, match_features
        self.hide, self.swap, self.swap_from = hide, swap, swap_from
        self._hide_weights = np.array(hide_weights or [1] * vocabulary_size, "float32")
        self.words = _table(vocabulary_size - source_start + _SPECIALS, size)
        self.target_words = None if target_size is None else _table(target_size, size)
        self.looks = None
        if token_features:
            self.looks = keras.layers.Dense(size, use_bias=False, kernel_initializer=_initial())
        self.ngrams = _table(ngram_buckets + 1, _NGRAM_SIZE) if ngram_buckets else None
        self.from_ngrams = Linear(size, use_bias=False) if ngram_buckets else None
        self.context, self.pairs, self._pretrained = context, pairs, pretrained
        self.in_turn, self.dropout = in_turn, Dropout(dropout)
        self.seeds = keras.random.SeedGenerator()

    def augment(self, inputs: Inputs) -> Inputs:
        words, ids = inputs["source_words"], inputs["source_ids"]
        first = argmax(ops.cast(matches(words, words), "int32"))
        chance, choice = (pick(self._uniform(words), first) for _ in range(2))  # one for each word
        rate = 3 * self.hide * self._uniform(words[:, :1]) ** 2 * pick(self._hide_weights, ids, 0)
        if self.swap and self.swap_from < self.vocabulary_size:
            other = ops.cast(choice * (self.vocabulary_size - self.swap_from - 0.01), "int32")
            swapped = (ids >= self.swap_from) & (chance > 1 - self.swap)
            ids = ops.where(swapped, self.swap_from + other, ids)
        return inputs | {"source_ids": ops.where((chance < rate) & (ids > 0), UNK, ids)}

    def call(self, inputs: Inputs, training: bool = False) -> Tensor:
        ids = inputs["source_ids"]
        if self.source_start > _SPECIALS:
            ids = ops.where(ids >= self.source_start, ids - self.source_start + _SPECIALS, UNK)
        vectors = self.words(ids)
        if self.ngrams is not None and self.from_ngrams is not None:
            present = ops.expand_dims(ops.cast(inputs["source_ngrams"] > 0, "float32"), -1)
            total = ops.sum(self.ngrams(inputs["source_ngrams"]) * present, 2)
            vectors += self.from_ngrams(total * ops.rsqrt(ops.maximum(ops.sum(present, 2), 1.0)))
        vectors = self.dropout(vectors, training=training)
        if self.looks is not None:
            vectors += self.looks(_token_features(inputs, self.pairs))
        if self._pretrained is not None:
            frozen = self.dropout(self._pretrained(inputs["source_pieces"]), training=training)
            vectors = ops.concatenate([vectors, _PRETRAINED_SCALE * frozen], -1)
        if self.context is not None:
            vectors = ops.concatenate([vectors, self.context(inputs, training=training)], -1)
        return vectors

    def tally(self, recent: Tensor, index: Tensor, inputs: Inputs) -> Tensor:
        """With `pairs`, also where the newest word follows the one before it in the source."""
        here = super().tally(recent, index, inputs)
        if not self.pairs:
            return here
        before = matches(recent[..., 1], shift(inputs["source_words"], 1, 1, fill=-1))
        return ops.stack([here, here * ops.cast(before, "float32")], 2)

    def tally_shape(self, positions: Tensor) -> tuple[Tensor, ...]:
        return (2, positions) if self.pairs else (positions,)

    def tables(self) -> list[tuple[keras.Variable, list[int]]]:
        """Each table of words, with the id of each of its rows."""
        source = [*range(_SPECIALS), *range(self.source_start, self.vocabulary_size)]
        if self.target_words is None or self.target_size is None:
            return [(self.words.embeddings, source)]
        target = list(range(self.target_size))
        return [(self.words.embeddings, source), (self.target_words.embeddings, target)]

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
            ids = ops.where((self._uniform(ids) < self.hide / 4) & (ids >= _SPECIALS), UNK, ids)
        if training and self.target_words is None:  # a source word looks as it did there
            as_in_source = pick(inputs["source_ids"], argmax(here))
            ids = ops.where(ops.max(here, -1) > 0, as_in_source, ids)
        vectors = self.dropout(table(ids), training=training)
        if self.in_turn:
            written = ops.relu(history.written - self._earlier_places(source.words))
            history = history._replace(written=written)
        return vectors, _match_features(here, history, source) if self.match_features else None

    def _earlier_places(self, words: Tensor) -> Tensor:
        """In the shape of one step's tally: how often the source has had each word or pair."""
        positions = ops.arange(ops.shape(words)[1])
        same = ops.cast(matches(words, words) & (positions < positions[:, None]), "float32")
        return ops.sum(ops.stack([same, extend(same)], 1) if self.pairs else same, -1)[:, None]

    def _uniform(self, like: Tensor) -> Tensor:
        return keras.random.uniform(ops.shape(like), seed=self.seeds)


def _token_features(inputs: Inputs, pairs: bool) -> Tensor:
    words = inputs["source_words"]
    same = repeats(words)
    count = ops.sum(same, -1, keepdims=True)
    features = [
        one_hot(inputs["source_shapes"], len(Shape)),
        one_hot(inputs["source_gaps"], len(Gap)),
        ops.cast(count > 0, "float32"),
        ops.cast(count > 1, "float32"),
    ]
    if pairs:  # whether the word, and the runs that end or start at it, come earlier or later too
        positions = ops.arange(ops.shape(words)[1])
        earlier = ops.cast(positions < positions[:, None], "float32")
        two = extend(same)
        runs = [x * side for x in (same, two) for side in (earlier, 1 - earlier)] + [extend(two)]
        found = ops.minimum(ops.stack([ops.sum(x, -1) for x in runs], -1), 1.0)
        features += [found, ahead(found[..., 2:], 1)]
    return ops.concatenate(features, -1)


def _match_features(here: Tensor, history: History, source: Source) -> Tensor:
    """How each position relates to the output so far. `here` marks the last word's positions."""
    second, third = (
        ops.cast(matches(history.recent[..., age], source.words), "float32") for age in (1, 2)
    )
    follows_one = shift(here, 1, -1)
    follows_two = follows_one * shift(second, 2, -1)
    written, pairs = ops.minimum(history.written, 1.0), []
    if len(written.shape) > len(here.shape):
        written, pair = ops.unstack(written, 2, 2)
        pairs = [pair, ahead(pair, 2), shift(pair, 1, -1)]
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
    return ops.stack(features + pairs, -1)


def _initial() -> keras.Initializer:
    return keras.initializers.RandomNormal(stddev=0.1)


def _table(rows: int, size: int) -> keras.layers.Embedding:
    return keras.layers.Embedding(rows, size, embeddings_initializer=_initial())
