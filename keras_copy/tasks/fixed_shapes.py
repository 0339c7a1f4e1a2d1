"""To and from the fixed shapes of a TFLite file's inputs and outputs."""

import tensorflow as tf

from keras_copy.ops.indexing import compact, roomy
from keras_copy.text.tokens.tokenizer import Text

_CHARACTERS = 128


def unpad(source: tf.Tensor) -> Text:
    """`decode_text` for one row. It drops most of the padding, which would cost time."""
    size = source.shape[0]
    length = tf.reduce_max(tf.cast(tf.not_equal(source, 0), tf.int32) * tf.range(1, size + 1))
    codes = tf.pad(source, [[0, 1]])[: roomy(length + 1, _CHARACTERS)]
    return Text(_valid(codes)[None], tf.zeros([1], tf.int32), tf.reshape(length >= size, [1]))


def rows_as_text(source: tf.Tensor, characters: int) -> Text:
    """`decode_text` for zero-padded rows of any width, of which so many `characters` are read."""
    codes = tf.pad(_valid(source[:, :characters]), [[0, 0], [0, 1]])
    is_full = tf.reduce_any((codes > 0) & (tf.range(tf.shape(codes)[1]) >= characters - 1), 1)
    return Text(codes, tf.zeros_like(codes[:, 0]), is_full)


def _valid(codes: tf.Tensor) -> tf.Tensor:
    return tf.where((codes < 0) | (codes > 0x10FFFF), 0xFFFD, codes)


def as_rows(codes: tf.Tensor, rows: int, characters: int) -> tf.Tensor:
    """[rows, characters]: the code points of each row, with its zeros at the end."""
    flat = tf.reshape(codes, [rows, -1])
    return compact(flat, flat > 0, characters)


def flags_as_numbers(outputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    """With int32 in place of bool, which not every runtime can return."""
    return {k: tf.cast(x, tf.int32) if x.dtype == tf.bool else x for k, x in outputs.items()}


def padded_to(values: tf.Tensor, shape: list[int]) -> tf.Tensor:
    """Cut or padded with zeros on the first axis."""
    padding = [[0, shape[0]]] + [[0, 0]] * (len(shape) - 1)
    return tf.reshape(tf.pad(values, padding)[: shape[0]], shape)
