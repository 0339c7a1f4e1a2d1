"""Hashed character trigrams, by which a model can tell one unknown word from another."""

import tensorflow as tf

from keras_copy.ops.indexing import pick
from keras_copy.text.tokens.keys import hash_codes
from keras_copy.text.tokens.tokenizer import Tokens, describe

NGRAMS = 12
"""Trigrams of a token. A longer one gives its first six and its last six."""


def hash_ngrams(tokens: Tokens, buckets: int) -> tf.Tensor:
    """int32 [batch, tokens, NGRAMS], from 1 to `buckets`, and zero-padded.

    A trigram is a folded character with its neighbours in the token, or zero at an edge.
    """
    _, folded, _ = describe(tokens.text.codes)
    begin, end = tokens.begin[..., None], tokens.end[..., None]
    slots = tf.range(NGRAMS)
    skipped = tf.maximum(end - begin - NGRAMS, 0) * tf.cast(slots >= NGRAMS // 2, tf.int32)
    middle = begin + slots + skipped
    at = tf.expand_dims(middle, -1) + tf.range(-1, 2)
    inside = tf.cast((at >= tf.expand_dims(begin, -1)) & (at < tf.expand_dims(end, -1)), tf.int32)
    hashed = tf.cast(hash_codes(pick(folded, at * inside) * inside) % buckets, tf.int32)
    return (hashed + 1) * tf.cast(middle < end, tf.int32)
