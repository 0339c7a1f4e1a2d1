"""Timing our training once it is warm."""

import time
from contextlib import suppress

import keras
import tensorflow as tf

import keras_copy

WARM_UP_STEPS = 10


class _Stopwatch(keras.callbacks.Callback):
    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.seconds, self.marks = seconds, []

    def on_train_batch_end(self, batch: int, logs: object = None) -> None:
        if batch >= WARM_UP_STEPS:  # The mean loss counts the target tokens that it has seen.
            self.marks.append((time.monotonic(), float(self.model.metrics[0].count)))
            if self.marks[-1][0] - self.marks[0][0] > self.seconds:
                raise TimeoutError


def training_rate(
    model: keras_copy.TextModel,
    examples: tf.data.Dataset,
    settings: keras_copy.TrainSettings,
    seconds: float,
) -> float:
    """Target tokens a second, end tokens included, of `keras_copy.train`."""
    watch, endless = _Stopwatch(seconds), settings.model_copy(update={"steps": 10**6})
    with suppress(TimeoutError):
        keras_copy.train(model, examples, examples.take(1), endless, callbacks=[watch], quiet=True)
    (began, before), (ended, after) = watch.marks[0], watch.marks[-1]
    return (after - before) / (ended - began)
