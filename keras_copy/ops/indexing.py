"""Indexing for which `keras.ops` has no form that is both fast and converts to TFLite."""

import math
from typing import Any

import numpy as np
import tensorflow as tf

from keras_copy.ops.tensors import IMPOSSIBLE, Tensor


def pick(values: Tensor, indices: Tensor, batch_dims: int = 1, axis: int | None = None) -> Tensor:
    """Index `axis`, by default the first after the `batch_dims` that both tensors share."""
    return tf.gather(values, indices, batch_dims=batch_dims, axis=axis or batch_dims)


def argmax(values: Tensor) -> Tensor:
    """int32: the first largest index on the last axis."""
    return tf.argmax(values, -1, output_type=tf.int32)


def top_k(values: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`tf.math.top_k` of [batch, beams, size], many times faster on a long last axis of known size.

    The axis is dealt into groups, and the k largest values lie in the k groups of largest maxima.
    """
    beams, size = values.shape[1:]
    groups = math.isqrt(size * k)
    if groups < 4 * k:
        return tf.math.top_k(values, k)
    depth = math.ceil(size / groups)
    values = tf.pad(values, [[0, 0], [0, 0], [0, groups * depth - size]], constant_values=-1e30)
    maxima = tf.reduce_max(tf.reshape(values, [-1, beams, depth, groups]), 2)
    members = tf.gather(
        np.arange(groups * depth, dtype="int32").reshape(depth, groups).T,
        tf.math.top_k(maxima, k).indices,
    )
    members = tf.reshape(members, [-1, beams, k * depth])
    best, among = tf.math.top_k(pick(values, members, 2), k)
    return best, pick(members, among, 2)


def random_bytes(like: Tensor, seed: Tensor) -> Tensor:
    """uint8 of the shape of `like`, four from each random word."""
    size, seed = tf.size(like), tf.cast(seed, tf.int32)
    words = tf.random.stateless_uniform([size // 4 + 1], seed, None, None, tf.uint32)
    draws = tf.reshape(tf.bitcast(words, tf.uint8), [-1])[:size]
    return tf.ensure_shape(tf.reshape(draws, tf.shape(like)), like.shape)


def one_hot(indices: Tensor, size: int) -> Tensor:
    return tf.gather(np.eye(size, dtype="float32"), indices)


def place(values: Tensor, columns: Tensor, width: Tensor | int) -> Tensor:
    """[batch, width]: the sums of `values` [batch, n] at their `columns`, and zero elsewhere."""
    rows = tf.shape(columns)[0]
    indices = tf.range(rows)[:, None] * width + columns
    flat = tf.scatter_nd(tf.reshape(indices, [-1, 1]), tf.reshape(values, [-1]), [rows * width])
    return tf.reshape(flat, [rows, width])


def compact(values: Tensor, marked: Tensor, width: Tensor | int | None = None) -> Tensor:
    """Each row's marked values first, then zeros up to `width`, or by default at least one."""
    marks = tf.cast(marked, tf.int32)
    if width is None:  # The maximum of an empty batch is the lowest integer.
        width = tf.maximum(tf.reduce_max(tf.reduce_sum(marks, 1)), 0) + 1
    return place(values * marks, tf.cumsum(marks, 1, exclusive=True) * marks, width)


def roomy(size: Tensor, least: int) -> Tensor:
    """`least`, doubled until it holds `size`.

    TFLite plans its memory anew from the first op whose shape differs from the last call's, which
    takes longer than the ops themselves. With such widths, most calls have the same shapes.
    """
    sizes = np.array([least << power for power in range(20)], np.int32)
    return tf.reduce_min(tf.where(sizes >= size, sizes, sizes[-1]))


def cells(marked: Tensor) -> list[Tensor]:
    """For each axis, the int32 indices [n] of the true values."""
    return tf.unstack(tf.cast(tf.where(marked), tf.int32), len(marked.shape), 1)


def segment_logsumexp(values: Tensor, segments: Tensor, count: Tensor) -> Tensor:
    """[count]: the log-sum-exp of the `values` [n] of each segment; IMPOSSIBLE if it has none."""
    most = tf.math.unsorted_segment_max(tf.stop_gradient(values), segments, count)
    most = tf.maximum(most, IMPOSSIBLE)
    sums = tf.math.unsorted_segment_sum(tf.exp(values - tf.gather(most, segments)), segments, count)
    return most + tf.math.log(tf.maximum(sums, 1e-30))


def split_at(values: Tensor, index: int) -> list[Tensor]:
    """The last axis before `index`, and from it on."""
    return tf.split(values, [index, -1], -1)


def reverse(values: Tensor, lengths: Tensor) -> Tensor:
    """Reverse each row of [steps, batch, ...] within its length, leaving padding at the end."""
    return tf.reverse_sequence(values, lengths, seq_axis=0, batch_axis=1)


def swap_leading(values: Any) -> Any:
    """Nested [batch, steps, ...] to [steps, batch, ...], or back."""
    return tf.nest.map_structure(lambda x: tf.transpose(x, [1, 0, *range(2, len(x.shape))]), values)
