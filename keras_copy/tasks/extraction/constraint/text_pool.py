"""Texts of any length as graph constants."""

import numpy as np
import tensorflow as tf

from keras_copy.ops.tensors import Tensor


class TextPool:
    """Numbers texts, and lays them end to end. Text 0 is empty."""

    def __init__(self) -> None:
        self._numbers = {"": 0}

    def add(self, text: str) -> int:
        return self._numbers.setdefault(text, len(self._numbers))

    @property
    def longest(self) -> int:
        return max(1, *map(len, self._numbers))

    def lengths(self, numbers: Tensor) -> Tensor:
        return tf.gather(np.array(list(map(len, self._numbers)), np.int32), numbers)

    def spell(self, numbers: Tensor, at: Tensor) -> Tensor:
        """[..., n]: the code points `at` [..., n] of the texts `numbers` [...]; 0 outside them."""
        codes = np.array([0, *map(ord, "".join(self._numbers))], np.int32)
        starts = np.cumsum([1, *map(len, self._numbers)], dtype=np.int32)
        inside = (at >= 0) & (at < tf.expand_dims(self.lengths(numbers), -1))
        at += tf.expand_dims(tf.gather(starts, numbers), -1)
        return tf.gather(codes, tf.where(inside, at, 0))
