"""A learning rate that fits itself to a budget of steps or of time."""

import time

from keras_copy.settings import TrainSettings

_MAX_WARMUP_SHARE = 0.1


class Budget:
    """How much of the training has been done, across interruptions."""

    def __init__(self, settings: TrainSettings, started: float) -> None:
        self.settings = settings
        self.step = 0
        self.reserve = 0.0
        """Seconds kept back for the last validation."""
        self._started = started

    def resume(self, step: int, seconds: float) -> None:
        self.step = step
        self._started -= seconds

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def spent(self) -> float:
        """From 0 to 1. However short the time, one step is taken."""
        if self.settings.steps is not None:
            return min(self.step / self.settings.steps, 1.0)
        share = (self.seconds + self.reserve) / (60 * self.settings.minutes)
        return min(share, 1.0) if self.step else 0.0


def learning_rate(settings: TrainSettings, step: int, spent: float) -> float:
    """Rises over the warm-up, stays, then falls linearly to zero at the end of the budget."""
    rising = max((step + 1) / max(settings.warmup_steps, 1), spent / _MAX_WARMUP_SHARE)
    falling = (1 - spent) / (1 - settings.decay_from) if settings.decay_from < 1 else 1.0
    return settings.learning_rate * min(rising, 1.0, falling)
