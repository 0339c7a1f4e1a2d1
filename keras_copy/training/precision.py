"""Mixed precision where it pays: in the matrix products, and only while training."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import keras
import tensorflow as tf

from keras_copy.hardware import ONEDNN, has_bfloat16
from keras_copy.layers.base import Linear
from keras_copy.models.keras_internals import nested_layers


def chosen_policy(precision: str) -> str:
    """The dtype policy for a value of `train.precision`."""
    if precision != "auto":
        return precision
    on_cpu = not tf.config.get_visible_devices("GPU")
    fast = on_cpu and has_bfloat16() and os.environ.get(ONEDNN) != "0"
    return "mixed_bfloat16" if fast else "float32"


@contextmanager
def products_in(model: keras.Model, policy: str) -> Iterator[None]:
    """Graphs traced within use the dtype `policy` in each `Linear`. Weights, softmaxes and losses
    stay float32, and bfloat16 has float32's range, so the loss needs no scaling."""
    layers = [layer for layer in nested_layers(model) if isinstance(layer, Linear)]
    own = [layer.dtype_policy for layer in layers]
    try:
        for layer in layers:
            layer.dtype_policy = policy
        yield
    finally:
        for layer, before in zip(layers, own, strict=True):
            layer.dtype_policy = before
