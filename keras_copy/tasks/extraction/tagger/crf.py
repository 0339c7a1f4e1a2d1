"""A conditional random field over spans, in time and memory that are linear in the tokens.

A path cuts a row into spans, and gives each a label. It scores each token's label, each span's
first and last token, and each step from one span's label to the next's. That is a semi-Markov CRF
(Sarawagi and Cohen 2004) whose spans' scores add up, so that it needs one state for each label.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import tensorflow as tf

from keras_copy.ops.indexing import argmax, one_hot, pick, reverse, swap_leading
from keras_copy.ops.loops import IN_ARRAYS, Accumulator, scan
from keras_copy.ops.tensors import Tensor, ahead, shift

NEVER = -1e4
"""Small enough for sums of it to leave other scores their precision."""


class Scores(NamedTuple):
    """The first three are [rows, tokens, labels]."""

    token: Tensor
    begin: Tensor
    end: Tensor
    transitions: Tensor  # [rows, labels, labels]
    lengths: Tensor  # int32 [rows], at least 1

    @property
    def mask(self) -> Tensor:
        """bool [rows, tokens]."""
        return tf.range(tf.shape(self.token)[1]) < self.lengths[:, None]


class Path(NamedTuple):
    """[rows, tokens], or [rows, paths, tokens]. Past a row's length, both are 0."""

    labels: Tensor
    begins: Tensor  # int32: 1 at the first token of a span


class Sweeps(NamedTuple):
    """The totals of partial paths, each [rows, tokens, labels]."""

    scores: Scores
    up_to: Tensor  # to this token, with its own score
    opened: Tensor  # to the begin score of a span that begins here
    onward: Tensor  # from this token on, with its own score
    closed: Tensor  # from the end score of a span that ends here on

    @classmethod
    def of(cls, scores: Scores, accumulator: Accumulator, best: bool = False) -> Self:
        """Totals are log-sums, or with `best` maxima. Both directions share one loop."""
        total: Callable = tf.reduce_max if best else log_sum
        either: Callable = tf.maximum if best else _log_add
        token, begin, end = swap_leading(scores[:3])
        inputs = [
            tf.concat([onward, reverse(back, scores.lengths)], 1)
            for onward, back in [(token, token), (begin, end), (end, begin)]
        ]
        steps = tf.concat([tf.transpose(scores.transitions, [0, 2, 1]), scores.transitions], 0)

        def step(state: tuple, now: list) -> tuple[tuple, tuple]:
            (within, between), (token, begin, end) = state, now
            opened = between + begin
            within = either(within, opened) + token
            return (within, total(tf.expand_dims(within + end, 1) + steps, 2)), (within, opened)

        zeros = tf.zeros_like(inputs[0][0])
        first = zeros + 10 * NEVER, zeros
        both = scan(step, first, inputs, False, accumulator, tf.reduce_max(scores.lengths))
        (up_to, onward), (opened, closed) = (tf.split(x, 2, 1) for x in both)
        back = (reverse(x, scores.lengths) for x in (onward, closed))
        return cls(scores, *swap_leading([up_to, opened, *back]))

    @property
    def through(self) -> Tensor:
        """Of the whole paths that give each token each label."""
        return self.up_to + self.onward - self.scores.token

    def log_marginals(self) -> tuple[Tensor, Tensor, Tensor]:
        """That a token has a label, that such a span begins there, and that one ends there."""
        through = self.through
        total = log_sum(through, 2)[..., None]  # Equal at each token, but for rounding.
        return through - total, self.opened + self.onward - total, self.up_to + self.closed - total

    @property
    def log_total(self) -> Tensor:
        """[rows]."""
        return log_sum(self.through[:, 0], 1)

    def path(self) -> Path:
        """Each token's likeliest label. With `best` that is the best path, and otherwise it is
        whenever one path has more than half of the probability."""
        labels, mask = argmax(self.through), tf.cast(self.scores.mask, tf.int32)
        anew = pick(self.opened - shift(self.up_to, 1, 1, fill=10 * NEVER), labels, 2) > 0
        begins = anew | tf.not_equal(labels, shift(labels, 1, 1, fill=-1))
        return Path(labels * mask, tf.cast(begins, tf.int32) * mask)


def best_path(scores: Scores, accumulator: Accumulator) -> Path:
    # Two paths with one score would otherwise be mixed, as where two spans read alike.
    ties = 1e-3 * tf.sin(tf.cast(tf.range(tf.shape(scores.token)[1]), tf.float32))[:, None]
    return Sweeps.of(scores._replace(begin=scores.begin + ties), accumulator, best=True).path()


def path_scores(scores: Scores, paths: Path) -> Tensor:
    """[rows, paths]."""
    mask = tf.cast(scores.mask, tf.float32)[:, None]
    begins = tf.cast(paths.begins, tf.float32) * mask
    ends = ahead(begins, 2) + mask - ahead(mask, 2)
    chosen = one_hot(paths.labels, scores.token.shape[2]) * mask[..., None]
    token, begin, end = (x[:, None] for x in scores[:3])
    earlier = tf.matmul(shift(chosen, 1, 2), scores.transitions[:, None])
    parts = token + (begin + earlier) * begins[..., None] + end * ends[..., None]
    return tf.reduce_sum(parts * chosen, [2, 3])


def log_total(scores: Scores) -> Tensor:
    """[rows], for training. Its gradient is the marginals, so no loop is differentiated."""

    @tf.custom_gradient
    def total(*parts: Tensor) -> tuple[Tensor, Callable]:
        sweeps = Sweeps.of(Scores._make([*parts, scores.lengths]), IN_ARRAYS)

        def gradient(upstream: Tensor) -> list[Tensor]:
            weights = (tf.cast(scores.mask, tf.float32) * upstream[:, None])[..., None]
            marginals = [_chance(x) * weights for x in sweeps.log_marginals()]
            _, begin, end, transitions = parts
            left = shift(sweeps.up_to + end, 1, 1, fill=10 * NEVER)
            right = begin + sweeps.onward - log_sum(sweeps.through, 2)[..., None]
            pairs = _chance(left[..., None] + transitions[:, None] + right[:, :, None])
            return [*marginals, tf.reduce_sum(pairs * weights[..., None], 1)]

        return sweeps.log_total, gradient

    return total(*scores[:4])


def log_sum(values: Tensor, axis: int) -> Tensor:
    """For finite values, in fewer ops than `tf.reduce_logsumexp`."""
    most = tf.stop_gradient(tf.reduce_max(values, axis, keepdims=True))
    return tf.math.log(tf.reduce_sum(tf.exp(values - most), axis)) + tf.squeeze(most, axis)


def _log_add(one: Tensor, other: Tensor) -> Tensor:
    most = tf.maximum(one, other)
    return most + tf.math.log(1 + tf.exp(tf.minimum(one, other) - most))


def _chance(log_probs: Tensor) -> Tensor:
    """Padding may hold anything, and tiny numbers make arithmetic slow."""
    return tf.exp(tf.clip_by_value(log_probs, -30.0, 0.0))
