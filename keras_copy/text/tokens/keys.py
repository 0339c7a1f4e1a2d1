"""Words as 64-bit keys, which builtin TFLite ops can compute and look up."""

import hashlib
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from keras_copy.settings import LONGEST_TOKEN
from keras_copy.text.tokens.characters import JOINER

# A word's key is the sum of its code points (21 bits) times these (37 bits), which fits an int64.
_MULTIPLIERS = np.array(
    [int.from_bytes(hashlib.sha256(bytes([i])).digest()[:5]) >> 3 | 1 for i in range(LONGEST_TOKEN)]
)


class KeyTable:
    """Finds int64 keys: a hash table whose buckets lie end to end."""

    def __init__(self, keys: np.ndarray) -> None:
        def fullest(buckets: int) -> int:
            return int(np.bincount(keys % buckets, minlength=1).max())

        self._buckets = min(range(len(keys) + 2, len(keys) + 18), key=fullest)
        self._width = max(fullest(self._buckets), 1)
        order = np.argsort(keys % self._buckets, kind="stable")
        starts = np.searchsorted(keys[order] % self._buckets, np.arange(self._buckets))
        index = np.int16 if len(keys) < 2**15 else np.int32
        self._starts = starts.astype(index)
        self._keys = np.pad(keys[order], (0, self._width), constant_values=-1)
        self._values = np.pad(order + 1, (0, self._width)).astype(index)

    def find(self, keys: tf.Tensor) -> tf.Tensor:
        """The index of each key, or -1."""
        start = tf.gather(self._starts, tf.cast(keys % self._buckets, tf.int32))
        at = tf.expand_dims(tf.cast(start, tf.int32), -1) + tf.range(self._width)
        hit = tf.cast(tf.equal(tf.gather(self._keys, at), tf.expand_dims(keys, -1)), tf.int32)
        return tf.reduce_max(hit * tf.cast(tf.gather(self._values, at), tf.int32), -1) - 1


def word_keys(words: Sequence[str]) -> np.ndarray:
    """The keys that the graph gives to these tokens."""
    codes = np.array(words, f"<U{LONGEST_TOKEN}").view("<u4").reshape(-1, LONGEST_TOKEN)
    return codes.astype(np.int64) @ _MULTIPLIERS


def hash_codes(codes: tf.Tensor) -> tf.Tensor:
    """`word_keys` for zero-padded code points [..., width]."""
    return tf.reduce_sum(_terms(codes), -1)


def hash_prefixes(codes: tf.Tensor) -> tf.Tensor:
    """[..., width]: the keys of the first one, two and so on of `codes` [..., width]."""
    return tf.cumsum(_terms(codes), -1)


def token_codes(
    codes: tf.Tensor, begin: tf.Tensor, end: tf.Tensor, width: tf.Tensor | int
) -> tf.Tensor:
    """Code points [batch, tokens, width] of spans of `codes` [batch, characters], zero-padded."""
    at = begin[..., None] + tf.range(width)
    inside = tf.cast(at < end[..., None], tf.int32)
    return tf.gather(codes, at * inside, batch_dims=1) * inside


def with_joiner(codes: tf.Tensor, continues: tf.Tensor) -> tf.Tensor:
    """Tokens [batch, tokens, width], with `##` before those that go on with a word."""
    sides = [[0, 0], [0, 0]]
    joined = tf.pad(codes, [*sides, [len(JOINER), 0]], constant_values=ord(JOINER[0]))
    plain = tf.pad(codes, [*sides, [0, len(JOINER)]])
    return tf.where(continues[..., None], joined, plain)[..., :LONGEST_TOKEN]


def _terms(codes: tf.Tensor) -> tf.Tensor:
    return tf.cast(codes, tf.int64) * tf.constant(_MULTIPLIERS, tf.int64)[: tf.shape(codes)[-1]]
