"""Reading the byte words of an output back into characters, in builtin ops."""

import numpy as np
import tensorflow as tf

from keras_copy.text.vocabulary.ids import BYTE_IDS

_LEADS = ((0x01, 0x80), (0xC2, 0xE0), (0xE0, 0xF0), (0xF0, 0xF5))
"""The first bytes of UTF-8's characters of one to four bytes."""
_LOWEST = (0x01, 0x80, 0x800, 0x10000)
"""The lowest code point that takes so many."""


def is_byte(words: tf.Tensor) -> tf.Tensor:
    return (words >= BYTE_IDS.start) & (words < BYTE_IDS.stop)


def decode_bytes(words: tf.Tensor) -> tf.Tensor:
    """int32 [batch, steps]: at the first byte of each character, its code point; elsewhere 0.

    Bytes that are not valid UTF-8 give nothing, so any output is text.
    """
    values = tf.where(is_byte(words), words - BYTE_IDS.start + 1, 0)
    lowest, weights = np.full(256, 2**30, np.int32), np.zeros((256, 4), np.int32)
    payloads = np.zeros(256, np.int32)
    for following, (start, stop) in enumerate(_LEADS):
        lowest[start:stop] = _LOWEST[following]
        payloads[start:stop] = np.arange(start, stop) & (0x3F >> following if following else 0x7F)
        weights[start:stop, : following + 1] = 64 ** np.arange(following, -1, -1)
    steps = tf.range(tf.shape(words)[1])
    later = tf.gather(tf.pad(values, [[0, 0], [0, 3]]), steps[:, None] + tf.range(1, 4), axis=1)
    bits = tf.concat([tf.expand_dims(tf.gather(payloads, values), -1), later - 0x80], -1)
    weight = tf.gather(weights, values)  # [batch, steps, 4]
    codes = tf.reduce_sum(bits * weight, -1)
    broken = (bits < 0) | (bits >= np.array([128, 64, 64, 64], np.int32))
    valid = ~tf.reduce_any(broken & (weight > 0), -1) & (codes >= tf.gather(lowest, values))
    valid &= (codes <= 0x10FFFF) & ((codes < 0xD800) | (codes > 0xDFFF))
    return tf.where(valid, codes, 0)
