"""Loops and gathers for which `keras.ops` has no form that is both fast and converts to TFLite."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import tensorflow as tf

from keras_copy.layers.base import Tensor

FULL_RUNTIME = ContextVar("full_runtime", default=False)


@contextmanager
def full_runtime() -> Iterator[None]:
    """What is traced within need not convert to TFLite, and so may take faster forms."""
    token = FULL_RUNTIME.set(True)
    try:
        yield
    finally:
        FULL_RUNTIME.reset(token)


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
    width = tf.reduce_max(tf.reduce_sum(marks, 1)) + 1 if width is None else width
    return place(values * marks, tf.cumsum(marks, 1, exclusive=True) * marks, width)


def split_at(values: Tensor, index: int) -> list[Tensor]:
    """The last axis before `index`, and from it on."""
    return tf.split(values, [index, -1], -1)


def reverse(values: Tensor, lengths: Tensor) -> Tensor:
    """Reverse each row of [steps, batch, ...] within its length, leaving padding at the end."""
    return tf.reverse_sequence(values, lengths, seq_axis=0, batch_axis=1)


def loop(go_on: Callable[[Any], Tensor], body: Callable[[Any], Any], state: Any) -> Any:
    """A while loop over a nested state whose shapes do not change."""
    state = tf.nest.map_structure(tf.convert_to_tensor, state)

    def same_shapes(current: Any) -> list[Any]:
        following = tf.nest.map_structure(tf.convert_to_tensor, body(current))
        tf.nest.map_structure(lambda new, old: new.set_shape(old.shape), following, state)
        return [following]

    return tf.while_loop(go_on, same_shapes, [state])[0]


def scan(
    step: Callable[[Any, Any], tuple[Any, Any]], state: Any, inputs: Any, training: bool
) -> Any:
    """Run `step(state, input) -> (state, output)` along axis 0, and stack the outputs there.

    Outputs are collected in TensorArrays, whose cost is linear in the steps. What may be converted
    to TFLite uses plain buffers, which it has builtin ops for.
    """
    length = tf.shape(tf.nest.flatten(inputs)[0])[0]
    steps, structure = tf.range(length), tf.nest.map_structure
    arrays = training or FULL_RUNTIME.get()
    if training:
        inputs = structure(lambda x: tf.TensorArray(x.dtype, length).unstack(x), inputs)

    def read(index: Tensor) -> Any:
        return structure(lambda x: x.read(index) if training else tf.gather(x, index), inputs)

    def allocate(first: Tensor) -> Any:
        if arrays:
            return tf.TensorArray(first.dtype, length, element_shape=first.shape).write(0, first)
        return tf.pad(first[None], [[0, length - 1]] + [[0, 0]] * first.shape.rank)

    def body(index: Tensor, current: Any, buffers: Any) -> tuple[Tensor, Any, Any]:
        def write(buffer: Any, value: Tensor) -> Any:
            if arrays:
                return buffer.write(index, value)
            here = tf.cast(tf.equal(steps, index), value.dtype)
            return buffer + tf.reshape(here, [-1] + [1] * value.shape.rank) * value

        following, outputs = step(current, read(index))
        structure(lambda new, old: new.set_shape(old.shape), following, current)
        return index + 1, following, structure(write, buffers, outputs)

    # The first step is taken outside the loop: it builds the layers and shows the outputs' shapes.
    state, first = step(state, read(tf.constant(0)))
    start = (tf.constant(1), state, structure(allocate, first))
    most = length if training else None  # XLA sizes the gradient's buffers by it
    _, _, buffers = tf.while_loop(lambda i, *_: i < length, body, start, maximum_iterations=most)
    return structure(lambda x: x.stack() if arrays else x, buffers)


def swap_leading(values: Any) -> Any:
    """Nested [batch, steps, ...] to [steps, batch, ...], or back."""
    return tf.nest.map_structure(lambda x: tf.transpose(x, [1, 0, *range(2, len(x.shape))]), values)
