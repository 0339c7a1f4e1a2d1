"""Dropout that draws a byte for each value, and so a quarter of the random bits of Keras's."""

from typing import Any

import keras
from keras import ops

from keras_copy.layers.base import Block, register
from keras_copy.ops.indexing import random_bytes
from keras_copy.ops.tensors import Tensor


@register
class Dropout(Block):
    """`rate` is rounded to a 256th."""

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._dropped = min(round(256 * rate), 255)
        self.seeds = keras.random.SeedGenerator() if self._dropped else None

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not training or self.seeds is None:
            return inputs
        kept = ops.cast(random_bytes(inputs, self.seeds.next()) >= self._dropped, inputs.dtype)
        return inputs * (kept * (256 / (256 - self._dropped)))
