"""The parts of a Transformer (Vaswani et al. 2017), normalised before each sublayer."""

import math
from typing import Any

import numpy as np
from keras import ops

from keras_copy.layers.base import Block, Linear, register
from keras_copy.layers.dropout import Dropout
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor


def position_codes(positions: Tensor, width: int) -> Tensor:
    """Sines and cosines [..., width] of integer positions."""
    rates = (10_000.0 ** -np.linspace(0, 1, width // 2, endpoint=False)).astype("float32")
    angles = ops.expand_dims(ops.cast(positions, "float32"), -1) * rates
    return ops.concatenate([ops.sin(angles), ops.cos(angles)], -1)


@register
class Norm(Block):
    """Layer normalisation, in fewer passes over memory than Keras's."""

    def __init__(self, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.epsilon = epsilon

    def build(self, input_shape: Any = None) -> None:
        self.scale = self.add_weight((input_shape[-1],), "ones", name="scale")
        self.offset = self.add_weight((input_shape[-1],), "zeros", name="offset")

    def call(self, inputs: Tensor) -> Tensor:
        centred = inputs - ops.mean(inputs, -1, keepdims=True)
        variance = ops.mean(ops.square(centred), -1, keepdims=True)
        return centred * ops.rsqrt(variance + self.epsilon) * self.scale + self.offset


@register
class MultiHeadAttention(Block):
    """Attention whose `memory` of keys and values is made apart, so that it can be cached."""

    def __init__(self, size: int, inner_size: int, heads: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads, self.head_size = heads, math.ceil(inner_size / heads)
        self.memory_size = 2 * heads * self.head_size
        self.query = Linear(heads * self.head_size)
        self.memory = Linear(self.memory_size)
        self.merge = Linear(size)

    def call(self, inputs: Tensor, memory: Tensor, visible: Tensor) -> Tensor:
        """`visible` is bool, and broadcasts to [batch, steps, positions]."""
        keys, values = (self._split(x) for x in ops.split(memory, 2, -1))
        queries = self._split(self.query(inputs) / math.sqrt(self.head_size))
        logits = ops.matmul(queries, ops.swapaxes(keys, 2, 3))
        weights = ops.softmax(logits + ops.expand_dims(ops.where(visible, 0.0, IMPOSSIBLE), 1))
        heads = ops.swapaxes(ops.matmul(weights, values), 1, 2)
        return self.merge(ops.reshape(heads, (*ops.shape(inputs)[:2], self.memory_size // 2)))

    def _split(self, values: Tensor) -> Tensor:
        shape = (*ops.shape(values)[:2], self.heads, self.head_size)
        return ops.swapaxes(ops.reshape(values, shape), 1, 2)


@register
class SelfAttention(Block):
    """Residual self-attention over the positions in `keep` [batch, positions]."""

    def __init__(self, size: int, inner_size: int, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.norm = Norm()
        self.attention = MultiHeadAttention(size, inner_size)
        self.dropout = Dropout(dropout)

    def call(self, inputs: Tensor, keep: Tensor, training: bool = False) -> Tensor:
        normed = self.norm(inputs)
        attended = self.attention(normed, self.attention.memory(normed), ops.expand_dims(keep, 1))
        return inputs + self.dropout(attended, training=training)


@register
class FeedForward(Block):
    """A residual layer at each position, twice as wide inside."""

    def __init__(self, size: int, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.norm = Norm()
        self.widen, self.narrow = Linear(2 * size, "relu"), Linear(size)
        self.dropout = Dropout(dropout)

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        return inputs + self.dropout(self.narrow(self.widen(self.norm(inputs))), training=training)


@register
class DecoderLayer(Block):
    """Causal self-attention, attention over the source, and a feed-forward layer."""

    def __init__(self, size: int, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.own_norm, self.source_norm = Norm(), Norm()
        self.own, self.source = MultiHeadAttention(size, size), MultiHeadAttention(size, size)
        self.feed_forward = FeedForward(size, dropout)
        self.dropout = Dropout(dropout)

    def call(self, inputs: Tensor, memory: Tensor, keep: Tensor, training: bool = False) -> Tensor:
        steps = ops.arange(ops.shape(inputs)[1])
        normed = self.own_norm(inputs)
        own = self.own(normed, self.own.memory(normed), steps[None, :, None] >= steps)
        return self._read(inputs + self.dropout(own, training=training), memory, keep, training)

    def step(
        self, inputs: Tensor, cache: Tensor, index: Tensor, memory: Tensor, keep: Tensor
    ) -> tuple[Tensor, Tensor]:
        """One step of `inputs` [batch, beams, size], with `cache` [batch, beams, steps, width].

        `index` is a scalar, or [batch, beams].
        """
        length = ops.shape(cache)[2]
        steps, index = ops.arange(length), ops.expand_dims(index, -1)
        normed = self.own_norm(inputs)
        now = ops.cast(ops.equal(steps, index), cache.dtype)[..., None]
        cache += now * ops.expand_dims(self.own.memory(normed), 2)
        own = self.own(
            ops.reshape(normed, (-1, 1, normed.shape[-1])),
            ops.reshape(cache, (-1, length, self.own.memory_size)),
            ops.reshape(steps <= index, (-1, 1, length)),
        )
        return self._read(inputs + ops.reshape(own, ops.shape(inputs)), memory, keep, False), cache

    def _read(self, inputs: Tensor, memory: Tensor, keep: Tensor, training: bool) -> Tensor:
        read = self.source(self.source_norm(inputs), memory, ops.expand_dims(keep, 1))
        return self.feed_forward(inputs + self.dropout(read, training=training), training=training)
