"""An output's pieces as whole words, so that a word is copied from one place and in one case."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import argmax, pick
from keras_copy.ops.tensors import IMPOSSIBLE, matches
from keras_copy.settings import LONGEST_TOKEN

_MULTIPLIERS = np.random.default_rng(0).integers(2**36, size=LONGEST_TOKEN) | 1


class WholeWords(NamedTuple):
    """Which pieces make one word."""

    first: tf.Tensor  # int32 [batch, pieces]: the index of the word's first piece
    same: tf.Tensor  # bool [batch, pieces, pieces]

    @classmethod
    def of(cls, continues: tf.Tensor) -> "WholeWords":
        number = tf.cumsum(tf.cast(~continues, tf.int32), 1)
        same = matches(number, number)
        return cls(argmax(tf.cast(same, tf.int32)), same)

    @property
    def rank(self) -> tf.Tensor:
        """Each piece's place in its word."""
        return tf.range(tf.shape(self.first)[1]) - self.first

    def total(self, values: tf.Tensor) -> tf.Tensor:
        """For each piece, the sum of `values` over its word."""
        return tf.reduce_sum(tf.cast(self.same, values.dtype) * values[:, None], -1)

    def keys(self, ids: tf.Tensor) -> tf.Tensor:
        """A hash of the word's ids."""
        return self.total(
            tf.cast(ids, tf.int64) * tf.gather(_MULTIPLIERS, self.rank % LONGEST_TOKEN)
        )


def align_words(
    words: tf.Tensor,
    output: WholeWords,
    source_words: tf.Tensor,
    source: WholeWords,
    copy: tf.Tensor,
    positions: tf.Tensor,
) -> tf.Tensor:
    """`positions`, but a word that the source has lies whole where its first piece is likeliest.

    `copy` [batch, steps, positions] holds the log-probabilities of copying.
    """
    fits = matches(output.keys(words), source.keys(source_words)) & (source.rank < 1)[:, None]
    start = argmax(tf.where(fits, copy, 2 * IMPOSSIBLE))
    whole = tf.reduce_any(fits, -1) & (positions >= 0)
    return tf.where(whole, pick(start, output.first) + output.rank, positions)
