"""How surprised a model is by the targets of some examples."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.data.batches import batches
from keras_copy.models.objective import Trainable
from keras_copy.ops.optimising import unoptimised
from keras_copy.ops.tensors import Inputs, Tensor

_BATCH_ROWS, _BATCH_TOKENS = 128, 8192


class Surprisal(NamedTuple):
    """Negative log-probabilities [examples], over the steps of each target."""

    total: np.ndarray
    mean: np.ndarray
    worst: np.ndarray


class SurprisalMeter:
    """Calling it measures the `examples` with the model's present weights. With `noisy`, it does so
    under training's dropout and hidden words."""

    def __init__(self, model: Trainable, examples: tf.data.Dataset, noisy: bool = False) -> None:
        def measure(batch: Inputs) -> tuple[Tensor, ...]:
            losses = model.named_losses(batch, noisy)
            steps = model.surprisal(losses)
            total, count = (tf.reduce_sum(x, 1) for x in (steps, tf.sign(losses.weight)))
            return batch["row"], total, total / tf.maximum(count, 1), tf.reduce_max(steps, 1)

        numbered = examples.enumerate().map(lambda row, x: model.adapt(x) | {"row": row})
        self._batches = batches(numbered, _BATCH_ROWS, _BATCH_TOKENS)
        spec = [self._batches.element_spec]
        self._measure = tf.function(measure, input_signature=spec, autograph=False)

    @unoptimised()
    def __call__(self) -> Surprisal:
        rows, *values = map(np.concatenate, zip(*map(self._measure, self._batches), strict=True))
        return Surprisal(*(x[np.argsort(rows)] for x in values))
