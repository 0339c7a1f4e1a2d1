"""Loops and branches in a graph."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf
from keras import ops

from keras_copy.ops.tensors import Tensor


class Accumulator(NamedTuple):
    """How a `scan` collects the outputs of its steps."""

    start: Callable[[Tensor, Tensor], Any]  # from the first output and the number of steps
    write: Callable[[Any, Tensor, Tensor], Any]  # from what is collected, an index and an output
    stack: Callable[[Any], Tensor]


def _write_in_buffer(buffer: Tensor, index: Tensor, value: Tensor) -> Tensor:
    here = tf.cast(tf.equal(tf.range(tf.shape(buffer)[0]), index), value.dtype)
    return buffer + tf.reshape(here, [-1] + [1] * value.shape.rank) * value


IN_BUFFERS = Accumulator(
    start=lambda x, steps: tf.pad(x[None], [[0, steps - 1]] + [[0, 0]] * x.shape.rank),
    write=_write_in_buffer,
    stack=lambda buffer: buffer,
)
"""Every runtime has ops for this. Its cost grows with the square of the steps."""
IN_PLACE = IN_BUFFERS._replace(
    write=lambda buffer, index, value: ops.slice_update(
        buffer, index * tf.one_hot(0, buffer.shape.rank, dtype=tf.int32), tf.expand_dims(value, 0)
    )
)
"""One op a step in TFLite, which is the only runtime that has it without XLA."""
IN_ARRAYS = Accumulator(
    start=lambda x, steps: tf.TensorArray(x.dtype, steps, element_shape=x.shape).write(0, x),
    write=lambda array, index, value: array.write(index, value),
    stack=lambda array: array.stack(),
)
"""Its cost is linear in the steps, but it needs the whole of TensorFlow."""


def loop(go_on: Callable[[Any], Tensor], body: Callable[[Any], Any], state: Any) -> Any:
    """A while loop over a nested state whose shapes do not change."""
    state = tf.nest.map_structure(tf.convert_to_tensor, state)

    def same_shapes(current: Any) -> list[Any]:
        following = tf.nest.map_structure(tf.convert_to_tensor, body(current))
        tf.nest.map_structure(lambda new, old: new.set_shape(old.shape), following, state)
        return [following]

    return tf.while_loop(go_on, same_shapes, [state])[0]


def scan(
    step: Callable[[Any, Any], tuple[Any, Any]],
    state: Any,
    inputs: Any,
    training: bool,
    accumulator: Accumulator = IN_BUFFERS,
    steps: Tensor | None = None,
) -> Any:
    """Run `step(state, input) -> (state, output)` along axis 0, and stack the outputs there.
    Past the first `steps`, if they are given, the outputs are zeros.

    In training, inputs and outputs are in TensorArrays, so that the gradient's cost is linear.
    """
    length, structure = tf.shape(tf.nest.flatten(inputs)[0])[0], tf.nest.map_structure
    if training:
        inputs = structure(lambda x: tf.TensorArray(x.dtype, length).unstack(x), inputs)
        accumulator = IN_ARRAYS

    def read(index: Tensor) -> Any:
        return structure(lambda x: x.read(index) if training else tf.gather(x, index), inputs)

    def body(index: Tensor, current: Any, collected: Any) -> tuple[Tensor, Any, Any]:
        following, outputs = step(current, read(index))
        structure(lambda new, old: new.set_shape(old.shape), following, current)
        collected = structure(lambda old, x: accumulator.write(old, index, x), collected, outputs)
        return index + 1, following, collected

    # The first step is taken outside the loop: it builds the layers and shows the outputs' shapes.
    state, first = step(state, read(tf.constant(0)))
    start = (tf.constant(1), state, structure(lambda x: accumulator.start(x, length), first))
    most = length if training else None  # XLA sizes the gradient's buffers by it
    steps = length if steps is None else steps
    *_, collected = tf.while_loop(lambda i, *_: i < steps, body, start, maximum_iterations=most)
    return structure(accumulator.stack, collected)


def if_any(flags: Tensor, change: Callable[[], Any], unchanged: Any) -> Any:
    """What `change` gives, which must be `unchanged` unless one of the `flags` is set. A graph
    then skips its ops."""
    changed = tf.cond(tf.reduce_any(flags), change, lambda: unchanged)
    tf.nest.map_structure(lambda new, old: new.set_shape(old.shape), changed, unchanged)
    return changed
