"""Sharing a source out among calls: all of it to one, or a stretch to each call of a list."""

from typing import Any, NamedTuple, Self

import tensorflow as tf

from keras_copy.layers.base import Block, Linear
from keras_copy.ops.indexing import argmax, compact, one_hot, pick
from keras_copy.ops.loops import IN_ARRAYS, Accumulator
from keras_copy.ops.tensors import Tensor, ahead, masked_mean
from keras_copy.tasks.extraction.tagger import crf
from keras_copy.tasks.extraction.tagger.crf import NEVER, Path, Scores


class Calls(NamedTuple):
    """int32 [rows, calls]. A row's calls tile its tokens, and those that pad it have no length."""

    kinds: Tensor
    first: Tensor
    lengths: Tensor

    @classmethod
    def of(cls, path: Path, lengths: Tensor) -> Self:
        begins = path.begins > 0
        count = tf.reduce_sum(path.begins, 1, keepdims=True)
        most = tf.maximum(tf.reduce_max(count), 1)
        first = compact(tf.zeros_like(path.labels) + _positions(begins), begins, most)
        first = tf.where(tf.range(most) < count, first, lengths[:, None])
        ends = tf.where(tf.range(1, most + 1) < count, ahead(first, 1), lengths[:, None])
        return cls(compact(path.labels, begins, most), first, ends - first)

    def kind_of_each(self, tokens: Tensor) -> Tensor:
        """[rows, tokens], given anything of that shape."""
        if self.kinds.shape[1] == 1:
            return tf.zeros_like(tokens) + self.kinds
        begun = (self.first[:, None] <= _positions(tokens)[:, None]) & (self.lengths[:, None] > 0)
        return pick(self.kinds, tf.reduce_sum(tf.cast(begun, tf.int32), 2) - 1)

    def stretches(self, values: Tensor) -> Tensor:
        """From [rows, tokens, ...] to [rows * calls, tokens of the longest call, ...]."""
        if self.kinds.shape[1] == 1:
            return values
        width = tf.maximum(tf.reduce_max(self.lengths), 1)
        at = tf.minimum(self.first[..., None] + tf.range(width), tf.shape(values)[1] - 1)
        return tf.reshape(pick(values, at), [-1, width, *values.shape[2:]])


class Classifier(Block):
    """For targets that are one call. `scores` are logits [rows, kinds]."""

    def __init__(self, kinds: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kinds, self.logits = kinds, Linear(kinds)

    def call(self, states: Tensor, lengths: Tensor) -> Any:
        mask = _positions(states) < lengths[:, None]
        most = tf.reduce_max(states + tf.where(mask, 0.0, NEVER)[..., None], 1)
        logits = self.logits(tf.concat([most, masked_mean(states, mask)], 1))
        return logits + tf.where(tf.range(self.kinds) > 0, 0.0, NEVER), lengths

    def taught(self, scores: Any, kinds: Tensor, count: Tensor, owners: Tensor) -> tuple:
        """The labelled calls, and their log-probability [rows]."""
        calls = _whole(kinds[:, 0], scores[1])
        return calls, self.log_prob(scores, calls, IN_ARRAYS)

    def log_marginals(self, scores: Any, accumulator: Accumulator) -> Tensor:
        """[rows, 1, kinds]."""
        return tf.nn.log_softmax(scores[0])[:, None]

    def best(self, scores: Any, bias: Tensor, accumulator: Accumulator) -> Calls:
        """`bias` is added to scores in the shape of `log_marginals`."""
        return _whole(argmax((scores[0][:, None] + bias)[:, 0]), scores[1])

    def log_prob(self, scores: Any, calls: Calls, accumulator: Accumulator) -> Tensor:
        return pick(tf.nn.log_softmax(scores[0]), calls.kinds)[:, 0]


class Segmenter(Classifier):
    """For lists: a CRF whose spans are calls. Kind 0 takes all of a source that has none.

    No label says where one call ends and the next begins, so probabilities sum over that.
    """

    def __init__(self, kinds: int, **kwargs: Any) -> None:
        super().__init__(3 * kinds, **kwargs)
        self.kinds = kinds

    def call(self, states: Tensor, lengths: Tensor) -> Any:
        token, begin, end = tf.split(self.logits(states), 3, 2)
        alone = tf.where(tf.range(self.kinds) > 0, 0.0, NEVER)
        transitions = tf.zeros_like(token[:, :1]) + alone + alone[:, None]
        return Scores(token, begin, end, transitions, lengths)

    def taught(self, scores: Any, kinds: Tensor, count: Tensor, owners: Tensor) -> tuple:
        chain = _chain(scores, kinds, count)
        is_free = tf.equal(owners, 0)[..., None]
        may_own = is_free | tf.equal(owners[..., None], _positions(kinds) + 1)
        chain = chain._replace(token=chain.token + tf.where(may_own, 0.0, NEVER))
        sweeps = crf.Sweeps.of(tf.nest.map_structure(tf.stop_gradient, chain), IN_ARRAYS, best=True)
        # Calls that read alike can tie, so each must begin where it is best off doing so.
        begins = sweeps.opened + sweeps.onward + tf.where(chain.mask, 0.0, 100 * NEVER)[..., None]
        real = _positions(kinds) < count[:, None]
        first = tf.where(real, tf.argmax(begins, 1, tf.int32), scores.lengths[:, None])
        ends = tf.concat([first[:, 1:], scores.lengths[:, None]], 1)
        calls = Calls(kinds, first, tf.maximum(ends - first, 0))
        return calls, crf.log_total(chain) - crf.log_total(scores)

    def log_marginals(self, scores: Any, accumulator: Accumulator) -> Tensor:
        """[rows, tokens, kinds]."""
        return crf.Sweeps.of(scores, accumulator).log_marginals()[0]

    def best(self, scores: Any, bias: Tensor, accumulator: Accumulator) -> Calls:
        path = crf.best_path(scores._replace(token=scores.token + bias), accumulator)
        return Calls.of(path, scores.lengths)

    def log_prob(self, scores: Any, calls: Calls, accumulator: Accumulator) -> Tensor:
        chain = _chain(scores, calls.kinds, tf.reduce_sum(tf.sign(calls.lengths), 1))
        own, every = (crf.Sweeps.of(x, accumulator).log_total for x in (chain, scores))
        return own - every


def _whole(kinds: Tensor, lengths: Tensor) -> Calls:
    return Calls(kinds[:, None], tf.zeros_like(kinds)[:, None], lengths[:, None])


def _chain(scores: Scores, kinds: Tensor, count: Tensor) -> Scores:
    """A CRF whose labels are the `count` calls of `kinds` [rows, calls], each once and in order."""
    columns, calls = one_hot(kinds, scores.token.shape[2]), _positions(kinds)
    token, begin, end = (tf.matmul(x, columns, transpose_b=True) for x in scores[:3])
    at, last = _positions(token)[:, None], (count - 1)[:, None, None]
    begin += tf.where((at > 0) | (calls < 1), 0.0, NEVER)
    end += tf.where((at < (scores.lengths - 1)[:, None, None]) | tf.equal(calls, last), 0.0, NEVER)
    follows = tf.equal(calls[:, None] + 1, calls) & (calls <= last)
    return Scores(token, begin, end, tf.where(follows, 0.0, NEVER), scores.lengths)


def _positions(values: Tensor) -> Tensor:
    return tf.range(tf.shape(values)[1])
