"""Dropout that draws a byte for each value, and so a quarter of the random bits of Keras's."""

from typing import Any

import keras
import tensorflow as tf

from keras_copy.layers.base import Block, Tensor, register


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
        size, seed = tf.size(inputs), tf.cast(self.seeds.next(), tf.int32)
        bits = tf.random.stateless_uniform([size // 4 + 1], seed, None, None, tf.uint32)
        draws = tf.reshape(tf.reshape(tf.bitcast(bits, tf.uint8), [-1])[:size], tf.shape(inputs))
        kept = tf.cast(draws >= self._dropped, inputs.dtype)
        return inputs * tf.ensure_shape(kept * (256 / (256 - self._dropped)), inputs.shape)
