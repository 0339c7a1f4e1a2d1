"""The mean of the weights over a stretch of training."""

import keras
import numpy as np

_EVERY = 8


def trained_weights(model: keras.Model) -> list[np.ndarray]:
    """A copy of the weights that training changes. The others may be many times as large."""
    return [weight.numpy() for weight in model.trainable_weights]


def set_trained_weights(model: keras.Model, values: list[np.ndarray]) -> None:
    for weight, value in zip(model.trainable_weights, values, strict=True):
        weight.assign(value)


class WeightAverage:
    """Averaging takes out the noise of a high learning rate, as the schedule's end does. So a
    model that is at its best early, as on little data, need not be taken in mid-stride."""

    def __init__(self) -> None:
        self._totals: list[np.ndarray] = []
        self._count = 0

    def observe(self, model: keras.Model, step: int) -> None:
        if step % _EVERY:
            return
        weights = trained_weights(model)
        if self._count:
            weights = [total + w for total, w in zip(self._totals, weights, strict=True)]
        self._totals, self._count = weights, self._count + 1

    def take(self) -> list[np.ndarray] | None:
        """The mean since the last call, if there were several weights to take it of."""
        totals, count = self._totals, self._count
        self._totals, self._count = [], 0
        return [total / count for total in totals] if count > 1 else None
