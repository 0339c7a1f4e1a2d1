"""Loops in a graph."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import tensorflow as tf

from keras_copy.ops.tensors import Tensor

FULL_RUNTIME = ContextVar("full_runtime", default=False)


@contextmanager
def full_runtime() -> Iterator[None]:
    """What is traced within need not convert to TFLite, and so may take faster forms."""
    token = FULL_RUNTIME.set(True)
    try:
        yield
    finally:
        FULL_RUNTIME.reset(token)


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
