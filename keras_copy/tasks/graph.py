"""What the exports ask of a task's graph."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from keras_copy.data.shards import Pair

Outputs = dict[str, Any]
"""Tensors by name."""


class Graph:
    """A model under one set of settings, from raw input to finished output."""

    def describe(self) -> dict[str, Any]:
        """What an export says of itself, as JSON."""
        raise NotImplementedError

    def signatures(self) -> dict[str, Any]:
        """A SavedModel's. They take a batch, and every output leads with its axis."""
        raise NotImplementedError

    def device_signatures(self) -> dict[str, Any]:
        """A TFLite file's. They use builtin ops alone."""
        raise NotImplementedError

    def calibrate(self, dev: Sequence[Pair], must_pass: Sequence[Pair] = ()) -> None:
        """Fit the model's confidence, if it has one, on `dev` pairs that did not train it."""


def signature(*specs: tf.TensorSpec) -> Callable[[Callable], Any]:
    """A decorator that makes a function of these inputs into a graph."""
    return tf.function(input_signature=specs, autograph=False)
