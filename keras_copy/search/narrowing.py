"""Two ways to search a batch: all rows to the end, or setting rows aside as they settle."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_copy.ops.loops import loop
from keras_copy.ops.tensors import Tensor
from keras_copy.search.beam import BeamSearch, Step
from keras_copy.search.state import Hypotheses, Searching

Setup = Callable[[Any], tuple[BeamSearch, Step, Any]]
"""From nested tensors, each [batch, ...], to their search, its step and its first state."""


def take_rows(values: Any, rows: Tensor) -> Any:
    """Those `rows` of nested tensors."""
    return tf.nest.map_structure(lambda x: None if x is None else tf.gather(x, rows), values)


def search_together(setup: Setup, inputs: Any, active: Tensor, n_best: Tensor) -> Hypotheses:
    """No shape changes on the way, so it converts to TFLite."""
    search, step, state = setup(inputs)
    return search(step, state, active, n_best)


def search_narrowing(setup: Setup, inputs: Any, active: Tensor, n_best: Tensor) -> Hypotheses:
    """What the search of all rows finds, without paying for the slowest row in every other.

    Whenever a quarter of the rows have settled, it is set up again for the rest.
    """

    def stretch(whole: Searching) -> Searching:
        unsettled = whole.unsettled()
        rows = tf.cast(tf.where(unsettled)[:, 0], tf.int32)
        search, step, _ = setup(take_rows(inputs, rows))
        index, rest = whole.index, whole._replace(index=())
        part = take_rows(rest, rows)._replace(index=index)
        part = search.go_on(part, step, n_best, left=3 * tf.size(rows) // 4)
        rest = tf.nest.map_structure(
            lambda old, new: tf.tensor_scatter_nd_update(old, rows[:, None], new),
            rest,
            part._replace(index=()),
        )
        return rest._replace(index=part.index)

    search, _, state = setup(inputs)
    start = search.begin(state, active)
    return loop(lambda now: tf.reduce_any(now.unsettled()), stretch, start).hypotheses()
