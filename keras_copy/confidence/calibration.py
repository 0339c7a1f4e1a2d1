"""What a model has learned about when it is right."""

from typing import Any, NamedTuple

import numpy as np

from keras_copy.errors import InputError
from keras_copy.settings import Settings

_ROUNDING = 1e-4  # Engines and batches differ by less than this in a confidence.


class Signals(NamedTuple):
    """What tells of an output's fate, as one value for each row."""

    odds: Any  # log-odds of the whole output against its rivals at every step
    cut: Any  # 1 if it stopped at a length limit


PRIOR = Signals(odds=1.0, cut=-12.0)
"""The weights of a model that was never calibrated, and where every fit starts."""


class Calibration(Settings):
    """A logistic regression on `Signals`, and how it did on the rows that it was fitted on."""

    weights: Signals = PRIOR
    bias: float = 0.0
    confidences: tuple[float, ...] = ()
    """Of each dev row."""
    right: tuple[bool, ...] = ()
    """Whether each dev row's output was right."""

    def threshold(self, precision: float) -> float:
        """The lowest confidence from which that share of the dev rows' outputs is right."""
        if not self.right:
            raise InputError(
                "decode.precision needs a model that was calibrated on dev rows, and this one was "
                "not. Export its run again, or call keras_copy.calibrate."
            )
        confidences, right = np.array(self.confidences), np.array(self.right)
        thresholds = np.unique(np.maximum(confidences - _ROUNDING, 0))
        reached = np.array([right[confidences >= least].mean() for least in thresholds])
        if reached.max() < precision:
            raise InputError(
                f"No threshold reaches decode.precision={precision:g}: on the {len(right):,} dev "
                f"rows, the best one gives {np.floor(1000 * reached.max()) / 1000:g}. Ask for "
                "less, set it to null, or train a better model."
            )
        return float(thresholds[reached >= precision][0])

    def describe(self) -> dict[str, Any]:
        """What an export says of it."""
        return {"rows": len(self.right)}
