"""What a model has learned about when it is right.

The confidence is the product of two logistic functions of some signals. The first is the chance of
being right on input like the dev rows. Those hold no unrelated input to learn from, so the second,
the familiarity, is near 1 as far as they reach, and falls to 0 beyond.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import expit

from keras_copy.confidence.correctness import RightIf
from keras_copy.confidence.reliability import answered_from, reliability
from keras_copy.confidence.signals import SIGNALS
from keras_copy.errors import InputError
from keras_copy.settings import Settings

_ROUNDING = 1e-4  # Engines and batches differ by less than this in a confidence.
_LISTED = (0.0, 0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


Signals = Mapping[str, np.ndarray]
"""Each of `SIGNALS` that a graph gives: [rows]."""


class Logistic(Settings):
    """sigmoid(weights . signals + bias)"""

    weights: dict[str, float]
    bias: float

    def __call__(self, signals: Signals) -> np.ndarray:
        return expit(sum(self.weights.get(k, 0.0) * x for k, x in signals.items()) + self.bias)


_PRIOR = Logistic(weights={name: signal.prior for name, signal in SIGNALS.items()}, bias=0)


class Calibration(Settings):
    """The fit, and how it did on its dev rows. With no rows, it is the prior."""

    factors: tuple[Logistic, ...] = (_PRIOR,)
    right_if: RightIf | None = None
    right: tuple[bool, ...] = ()
    """Whether each dev row's output was right."""
    confidences: tuple[float, ...] = ()
    """Of each dev row, by this fit."""
    held_out: tuple[float, ...] = ()
    """Of each dev row, by a fit that did not see it."""
    must_pass: float = 1.0
    """The lowest confidence of a must-pass row whose output was right."""
    beam_gain: float | None = None
    """What a beam gained on those rows over greedy decoding, from 0 to 100, if both were tried."""
    beam_gain_in: RightIf | None = None
    """The score that that is of."""
    is_greedy: bool = False
    """Whether the gain was too little, so that the outputs are those of greedy decoding."""

    def confidence(self, signals: Signals) -> np.ndarray:
        """What the graph gives for them."""
        return np.prod([factor(signals) for factor in self.factors], 0)

    def threshold(self, precision: float) -> float:
        """The lowest confidence from which that share of the dev rows' outputs is right."""
        if not self.right:
            raise InputError(
                "decode.precision needs a confidence that was fitted on dev rows, and this model "
                "has none. Export its run again, or call keras_copy.calibrate."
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

    def describe(self, threshold: float | None) -> dict[str, Any]:
        """What an export that declines below `threshold` says of its confidence."""
        described = {"rows": len(self.right), "right": sum(self.right), "threshold": threshold}
        if not self.right:
            return described

        def answered(least: float) -> dict[str, float]:
            return answered_from(least, self.confidences, self.right)

        return described | {
            "right_if": self.right_if,
            "beam_gain": self.beam_gain,
            "beam_gain_in": self.beam_gain_in,
            "dev": reliability(self.held_out, self.right),
            "thresholds": [point for point in map(answered, _LISTED) if point["answered"]],
            "declining": None if threshold is None else answered(threshold),
        }
