"""A learning rate that fits itself to a budget of steps or of time."""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from keras_copy.settings import TrainSettings

_MAX_WARMUP_SHARE = 0.1
_ENDING = 1.25  # of the steps so far. In those that are added, the rate falls to zero.
_LATEST_NUDGE = 0.4  # of the budget
_PATIENCE, _LEAST_GAIN = 2, 0.002


class Budget:
    """How much of the training has been done, across interruptions.

    `agree` turns each worker's reading of the clock into the one that all go by.
    """

    def __init__(
        self, settings: TrainSettings, started: float, agree: Callable[[float], float] = float
    ) -> None:
        self.settings, self._agree = settings, agree
        self.step = 0
        self.spent = 0.0
        """From 0 to 1, as of the last step. However short the time, one step is taken."""
        self.reserve = 0.0
        """Seconds kept back for the last validation."""
        self.most_steps = settings.most_steps or math.inf
        self.is_extended = False
        self._started = started

    def resume(self, step: int, seconds: float) -> None:
        self.step = step
        self._started -= seconds
        self._measure()

    def advance(self) -> None:
        self.step += 1
        self._measure()

    def end_soon(self, step: int) -> None:
        """Leave a timed run a few more steps than `step`."""
        if not self.is_extended:
            self.most_steps = min(self.most_steps, math.ceil(_ENDING * step))

    def extend(self) -> bool:
        """Give a run that has ended early a few more steps. Returns whether it has the time."""
        self.most_steps, self.is_extended = math.ceil(_ENDING * self.step), True
        self._measure()
        return self.spent < 1

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def _measure(self) -> None:
        if self.settings.steps is not None:
            share = self.step / self.settings.steps
        else:
            share = self._agree((self.seconds + self.reserve) / (60 * self.settings.minutes))
            share = max(share, self.step / self.most_steps)
        self.spent = min(share, 1.0)


class Nudging(NamedTuple):
    """Adversarial training: the step at which it may begin, and its `Trainable.nudge`."""

    step: float
    size: float

    def begins(self, budget: Budget) -> bool | None:
        """None before its step. It first sets a model back, so most of the budget must be left."""
        return budget.spent <= _LATEST_NUDGE if budget.step >= self.step else None


def learning_rate(settings: TrainSettings, step: int, spent: float) -> float:
    """Rises over the warm-up, stays, then falls linearly to zero at the end of the budget."""
    rising = max((step + 1) / max(settings.warmup_steps, 1), spent / _MAX_WARMUP_SHARE)
    falling = (1 - spent) / (1 - settings.decay_from) if settings.decay_from < 1 else 1.0
    return settings.learning_rate * min(rising, 1.0, falling)


def first_plateau(scores: Sequence[float]) -> int | None:
    """The index of the validation that first shows that more training gains nothing."""
    for end in range(2 * _PATIENCE, len(scores) + 1):
        if max(scores[end - _PATIENCE : end]) < max(scores[: end - _PATIENCE]) + _LEAST_GAIN:
            return end - 1
    return None
