"""A token's pretrained vector in the graph: the mean of its first pieces'."""

import unicodedata
from functools import cache

import numpy as np
import tensorflow as tf

from keras_copy.text.tokens.tokenizer import Tokens, describe
from keras_copy.text.tokens.wordpiece import wordpiece_tokenizer
from keras_copy.text.vocabulary.vectors import STEPS, Vectors

PIECES = 4
_END_OF_LATIN = 0x250


def first_pieces(vectors: Vectors, tokens: Tokens) -> tf.Tensor:
    """int32 [batch, tokens, PIECES]: rows of the table, zero-padded."""
    _, codes, _ = describe(tokens.text.codes)
    codes += tf.gather(_to_plain(vectors.pieces), tf.minimum(codes, _END_OF_LATIN))
    return wordpiece_tokenizer(vectors.pieces).first(codes, tokens.begin, tokens.end, PIECES)


def mean_vectors(vectors: Vectors, pieces: tf.Tensor) -> tf.Tensor:
    """float [batch, tokens, width], with values of a standard deviation of about 1."""
    total = tf.reduce_sum(tf.cast(tf.gather(vectors.table, pieces), tf.float32), 2)
    count = tf.maximum(tf.reduce_sum(tf.sign(pieces), 2, keepdims=True), 1)
    return total / tf.cast(STEPS * count, tf.float32)


@cache
def _to_plain(pieces: tuple[str, ...]) -> np.ndarray:
    """What takes the accent off each letter that is no piece with it."""
    listed, letters = set(pieces), list(map(chr, range(_END_OF_LATIN)))
    plain = [x if x in listed else unicodedata.normalize("NFD", x)[0] for x in letters]
    return np.array([*(ord(a) - ord(b) for a, b in zip(plain, letters, strict=True)), 0], np.int32)
