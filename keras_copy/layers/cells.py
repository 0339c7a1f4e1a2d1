"""GRU and LSTM cells whose input projection is separate, so that one product serves all steps.

They are plain ops on every device, so an export never holds a cuDNN kernel.
"""

from typing import Any

import numpy as np
from keras import initializers, ops

from keras_copy.layers.base import Block, Linear, register
from keras_copy.ops.tensors import Tensor


class Cell(Block):
    """Call it with a state [..., state_size] and `project(inputs)` to get the next state."""

    gates: int
    parts = 1
    """Vectors of `size` in a state."""

    def __init__(self, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size, self.state_size = size, self.parts * size
        self.project = Linear(self.gates * size, bias_initializer=self._bias())
        self.recur = Linear(self.gates * size, use_bias=False, kernel_initializer="orthogonal")

    def call(self, state: Tensor, projected: Tensor) -> Tensor:
        return self.update(state, projected, self.recur(self.output_of(state)))

    def update(self, state: Tensor, projected: Tensor, recurred: Tensor) -> Tensor:
        """The next state from the two products. It has no weights, and takes any width."""
        raise NotImplementedError

    def output_of(self, state: Tensor) -> Tensor:
        return state

    def _bias(self) -> Any:
        return "zeros"


@register
class GRU(Cell):
    """Cho et al. 2014, with the reset gate applied after the recurrent product."""

    gates = 3

    def update(self, state: Tensor, projected: Tensor, recurred: Tensor) -> Tensor:
        keep, reset, new = ops.split(projected, 3, -1)
        old_keep, old_reset, old = ops.split(recurred, 3, -1)
        new = ops.tanh(new + ops.sigmoid(reset + old_reset) * old)
        return new + ops.sigmoid(keep + old_keep) * (state - new)


@register
class LSTM(Cell):
    """Its state is [cell; output]. The forget gate starts open."""

    gates = 4
    parts = 2

    def update(self, state: Tensor, projected: Tensor, recurred: Tensor) -> Tensor:
        cell, _ = ops.split(state, 2, -1)
        write, keep, new, show = ops.split(projected + recurred, 4, -1)
        cell = ops.sigmoid(keep) * cell + ops.sigmoid(write) * ops.tanh(new)
        return ops.concatenate([cell, ops.sigmoid(show) * ops.tanh(cell)], -1)

    def output_of(self, state: Tensor) -> Tensor:
        return ops.split(state, 2, -1)[1]

    def _bias(self) -> Any:
        return initializers.Constant(np.repeat([0.0, 1.0, 0.0, 0.0], self.size))


CELLS: dict[str, type[Cell]] = {"gru": GRU, "lstm": LSTM}
