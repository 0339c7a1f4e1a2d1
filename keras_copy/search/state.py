"""What a search holds between two steps, and what it returns."""

from typing import Any, NamedTuple

import tensorflow as tf

from keras_copy.ops.tensors import IMPOSSIBLE, Tensor, is_possible
from keras_copy.search.candidates import Prefix


class Hypotheses(NamedTuple):
    """Finished outputs, best first. A slot that is not filled has the score IMPOSSIBLE."""

    words: Tensor  # int32 [batch, beams, max_length + 1]: ends with END, then zeros
    feeds: Tensor  # the same shape. A word of a span has -1 - its source position here.
    lengths: Tensor  # int32 [batch, beams], without END
    scores: Tensor  # float [batch, beams]


class Cursors(NamedTuple):
    """int32 [batch, beams], for a search in which a step may write several words."""

    lengths: Tensor
    forced: Tensor  # how many of those words a constraint forced
    at: Tensor  # the next source position of the span that is being copied
    end: Tensor  # the position after its last


class Searching(NamedTuple):
    """A search between two steps."""

    index: Tensor  # int32 scalar: the steps so far
    feed: Tensor  # int32 [batch, beams]
    totals: Tensor  # float [batch, beams]: log-probability so far; IMPOSSIBLE if not live
    live: Tensor  # int32 [batch, beams, 2, steps]: words and feeds
    states: Any  # the model's state, then each constraint's; leaves are [batch, beams, ...]
    finished: Tensor  # as `live`
    scores: Tensor  # float [batch, beams], descending
    cursors: Any = ()  # `Cursors`, or () if each step writes one word
    divisors: Any = ()  # with spans, float [batch, beams]: what each score was divided by

    @property
    def lengths(self) -> Tensor:
        """The words so far: a scalar, or with `cursors` [batch, beams]."""
        return self.cursors.lengths if self.cursors else self.index

    @property
    def prefix(self) -> Prefix:
        return Prefix(self.live[:, :, 0], self.lengths)

    def unsettled(self) -> Tensor:
        """bool [batch]."""
        return is_possible(tf.reduce_max(self.totals, 1))

    def hypotheses(self) -> Hypotheses:
        found = tf.cast(is_possible(self.scores), tf.int32)
        words, feeds = tf.unstack(self.finished * found[:, :, None, None], axis=2)
        lengths = tf.reduce_sum(tf.cast(words > 0, tf.int32), -1) - found
        return Hypotheses(words, feeds, lengths, tf.maximum(self.scores, IMPOSSIBLE))


def appended(live: Tensor, lengths: Tensor, word: Tensor, feed: Tensor) -> Tensor:
    """`live` with `word` and `feed` [batch, beams] after its first `lengths` words."""
    if lengths.shape.rank:
        lengths = tf.reshape(lengths, [-1, lengths.shape[1], 1, 1])
    slot = tf.cast(tf.equal(tf.range(live.shape[-1]), lengths), tf.int32)
    return live + tf.expand_dims(tf.stack([word, feed], -1), -1) * slot
