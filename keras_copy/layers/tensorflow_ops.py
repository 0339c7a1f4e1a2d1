"""Loops and gathers for which `keras.ops` has no form that is both fast and converts to TFLite."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from keras_copy.layers.base import Tensor


def pick(values: Tensor, indices: Tensor, batch_dims: int = 1, axis: int | None = None) -> Tensor:
    """Index `axis`, by default the first after the `batch_dims` that both tensors share."""
    return tf.gather(values, indices, batch_dims=batch_dims, axis=axis or batch_dims)


def argmax(values: Tensor) -> Tensor:
    """int32: the first largest index on the last axis."""
    return tf.argmax(values, -1, output_type=tf.int32)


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

    Training collects outputs in TensorArrays, whose gradient is linear in the steps. Inference
    uses plain buffers, which TFLite has builtin ops for.
    """
    length = tf.shape(tf.nest.flatten(inputs)[0])[0]
    structure = tf.nest.map_structure
    if training:
        inputs = structure(lambda x: tf.TensorArray(x.dtype, length).unstack(x), inputs)

    def read(index: Tensor) -> Any:
        return structure(lambda x: x.read(index) if training else tf.gather(x, index), inputs)

    def allocate(first: Tensor) -> Any:
        if training:
            return tf.TensorArray(first.dtype, length, element_shape=first.shape).write(0, first)
        return tf.tile(first[None], [length] + [1] * first.shape.rank)

    def body(index: Tensor, current: Any, buffers: Any) -> tuple[Tensor, Any, Any]:
        def write(buffer: Any, value: Tensor) -> Any:
            if training:
                return buffer.write(index, value)
            return tf.tensor_scatter_nd_update(buffer, [[index]], value[None])

        following, outputs = step(current, read(index))
        structure(lambda new, old: new.set_shape(old.shape), following, current)
        return index + 1, following, structure(write, buffers, outputs)

    # The first step is taken outside the loop: it builds the layers and shows the outputs' shapes.
    state, first = step(state, read(tf.constant(0)))
    start = (tf.constant(1), state, structure(allocate, first))
    most = length if training else None  # XLA sizes the gradient's buffers by it
    _, _, buffers = tf.while_loop(lambda i, *_: i < length, body, start, maximum_iterations=most)
    return structure(lambda x: x.stack() if training else x, buffers)


def swap_leading(values: Any) -> Any:
    """Nested [batch, steps, ...] to [steps, batch, ...], or back."""
    return tf.nest.map_structure(lambda x: tf.transpose(x, [1, 0, *range(2, len(x.shape))]), values)
