"""Mixed precision where it pays: in the matrix products, and only while training."""

from collections.abc import Iterator
from contextlib import contextmanager

import keras

from keras_copy.layers.base import Linear


@contextmanager
def products_in(model: keras.Model, policy: str) -> Iterator[None]:
    """Graphs traced within use the dtype `policy` in each `Linear`. Weights, softmaxes and losses
    stay float32, and bfloat16 has float32's range, so the loss needs no scaling."""
    layers = [layer for layer in model._flatten_layers() if isinstance(layer, Linear)]
    own = [layer.dtype_policy for layer in layers]
    try:
        for layer in layers:
            layer.dtype_policy = policy
        yield
    finally:
        for layer, before in zip(layers, own, strict=True):
            layer.dtype_policy = before
