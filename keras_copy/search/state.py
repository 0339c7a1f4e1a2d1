"""What a search holds between two steps, and what it returns."""

from typing import Any, NamedTuple

import tensorflow as tf

from keras_copy.ops.indexing import roomy
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor, is_possible
from keras_copy.search.candidates import Prefix


class Hypotheses(NamedTuple):
    """Finished outputs, best first. A slot that is not filled has the score IMPOSSIBLE."""

    words: Tensor  # int32 [batch, beams, max_length + 1]: ends with END, then zeros
    lengths: Tensor  # int32 [batch, beams], without END
    scores: Tensor  # float [batch, beams]

    def widened(self, beams: int) -> "Hypotheses":
        """With empty slots, up to so many."""
        more = [[0, 0], [0, beams - self.scores.shape[1]]]
        scores = tf.pad(self.scores, more, constant_values=IMPOSSIBLE)
        return Hypotheses(tf.pad(self.words, [*more, [0, 0]]), tf.pad(self.lengths, more), scores)

    def trimmed(self, room: int = 0) -> "Hypotheses":
        """Less the steps that are padding in all, but for those of a `roomy` width, if given."""
        steps = tf.maximum(tf.reduce_max(self.lengths), 0) + 1
        return self._replace(words=self.words[..., : roomy(steps, room) if room else steps])


class Searching(NamedTuple):
    """A search between two steps."""

    index: Tensor  # int32 scalar: the steps so far
    last: Tensor  # int32 [batch, beams]: the word written last, or START
    totals: Tensor  # float [batch, beams]: log-probability so far; IMPOSSIBLE if not live
    live: Tensor  # int32 [batch, beams, steps]: the words so far, zero-padded
    states: Any  # the model's state, then each constraint's; leaves are [batch, beams, ...]
    finished: Tensor  # as `live`
    scores: Tensor  # float [batch, beams], descending
    forced: Any = ()  # int32 [batch, beams]: the words that constraints forced; () if none can

    @property
    def forces(self) -> bool:
        return tf.is_tensor(self.forced)

    @property
    def lengths(self) -> Tensor:
        """The words so far: a scalar, or [batch, beams] if the search `forces` some."""
        return self.index + self.forced if self.forces else self.index

    @property
    def prefix(self) -> Prefix:
        return Prefix(self.live, self.lengths)

    def appended(self, word: Tensor) -> Tensor:
        """`live` with `word` [batch, beams] after each beam's words."""
        slot = tf.equal(tf.range(self.live.shape[-1]), tf.expand_dims(self.lengths, -1))
        return self.live + tf.expand_dims(word, -1) * tf.cast(slot, tf.int32)

    def unsettled(self) -> Tensor:
        """bool [batch]."""
        return is_possible(tf.reduce_max(self.totals, 1))

    def hypotheses(self) -> Hypotheses:
        found = tf.cast(is_possible(self.scores), tf.int32)
        words = self.finished * found[:, :, None]
        lengths = tf.reduce_sum(tf.cast(words > 0, tf.int32), -1) - found
        return Hypotheses(words, lengths, tf.maximum(self.scores, IMPOSSIBLE))
