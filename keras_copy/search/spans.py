"""Steps that copy a span of the source, and the merging of hypotheses with the same text."""

from typing import NamedTuple

import tensorflow as tf

from keras_copy.ops.indexing import pick
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor, is_possible
from keras_copy.search.candidates import Candidates


class SpanCandidates(NamedTuple):
    """The ways to continue each beam: by one word, or by a span of two or more.

    A span's log-probability is `starts` at its first position, `goes_on` at all but its last, and
    `stops` there. These are float [batch, beams, positions].
    """

    words: Candidates  # the last of them are the source's words, in order
    starts: Tensor
    goes_on: Tensor
    stops: Tensor


def best_spans(offered: SpanCandidates, allowed: Tensor, count: int) -> tuple[Tensor, ...]:
    """The likeliest spans from each beam's `count` likeliest starts, among those whose first word
    is `allowed` [batch, beams, words]: their log-probabilities, first and last positions, each
    [batch, beams, count or fewer]."""
    rows, positions = tf.shape(offered.starts)[0], tf.shape(offered.starts)[2]
    refused = tf.cast(~allowed[..., -positions:], tf.float32) * IMPOSSIBLE
    begun, first = tf.math.top_k(offered.starts + refused, tf.minimum(count, positions))
    passed = tf.cumsum(offered.goes_on, -1, exclusive=True)
    ended = tf.expand_dims(passed + offered.stops, 2)
    spans = tf.expand_dims(begun - pick(passed, first, 2), -1) + ended
    spans = tf.where(tf.range(positions) > tf.expand_dims(first, -1), spans, IMPOSSIBLE)
    spans = tf.reshape(spans, [rows, offered.starts.shape[1], -1])
    best, at = tf.math.top_k(spans, tf.minimum(count, tf.shape(spans)[2]))
    return best, pick(first, at // positions, 2), at % positions


def merged(words: Tensor, totals: Tensor) -> Tensor:
    """`totals` [batch, n] of `words` [batch, n, steps], with each text's sum at its first place,
    and IMPOSSIBLE at its others."""
    words = tf.cast(words, tf.float32)  # TFLite's arithmetic on floats is several times faster.
    differences = tf.reduce_max(tf.abs(tf.expand_dims(words, 2) - tf.expand_dims(words, 1)), -1)
    same = tf.where(differences < 1, tf.expand_dims(totals, 1), IMPOSSIBLE)
    places = tf.range(totals.shape[1])
    earlier = tf.reduce_max(tf.where(places < places[:, None], same, IMPOSSIBLE), -1)
    most = tf.reduce_max(same, -1, keepdims=True)
    sums = most[..., 0] + tf.math.log(tf.reduce_sum(tf.exp(same - most), -1))
    return tf.where(is_possible(earlier) | ~is_possible(totals), IMPOSSIBLE, sums)
