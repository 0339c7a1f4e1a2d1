"""Fitting a calibration to dev rows whose outputs have been judged."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from keras_copy.confidence.calibration import PRIOR, Calibration, Signals
from keras_copy.confidence.correctness import RightIf
from keras_copy.confidence.familiarity import familiarity, fit_familiarity

_FOLDS = 5
_RISES, _FALLS, _EITHER = (0, None), (None, 0), (None, None)
_BELIEFS = Signals(
    probability=(0.5, _RISES),
    margin=(0.5, _RISES),
    spelled=(0.5, _RISES),
    weakest=(0.5, _RISES),
    length=(0.5, _EITHER),
    loop=(2.0, _FALLS),
    cut=(3.0, _FALLS),
    truncated=(2.0, _FALLS),
)
"""Each weight's standard deviation around `PRIOR`, and its bounds. The former keeps a fit to few
rows modest. The latter keeps an output that is worse than any dev row's from looking better."""
_BIAS_BELIEF = (2.0, _EITHER)


class Observed(NamedTuple):
    """The evidence of some rows."""

    signals: np.ndarray  # [rows, len(Signals)]
    states: np.ndarray  # [rows, width]
    rarity: np.ndarray  # [rows]
    group: np.ndarray  # [rows]: rows of one source, which no cross-validation may part
    right: np.ndarray  # [rows]: 1 or 0, or NaN for a row that only shows what is familiar

    def only(self, kept: np.ndarray) -> "Observed":
        return Observed(*(x[kept] for x in self))


def fit_calibration(rows: Observed, right_if: RightIf) -> Calibration:
    """The likeliest calibration, with each row's confidence by it and by cross-validation."""
    folds, held_out = _folds(rows), np.zeros(len(rows.right))
    for fold in set(folds):
        held = folds == fold
        held_out[held] = confidences(_fit(rows.only(~held)), rows.only(held))
    fitted, judged = _fit(rows), ~np.isnan(rows.right)
    return fitted.model_copy(
        update={
            "right_if": right_if,
            "right": tuple((rows.right[judged] > 0).tolist()),
            "confidences": tuple(confidences(fitted, rows)[judged].round(6).tolist()),
            "held_out": tuple(held_out[judged].round(6).tolist()),
        }
    )


def confidences(calibration: Calibration, rows: Observed) -> np.ndarray:
    """What the graph gives for these rows."""
    if_familiar = expit(rows.signals @ np.array(calibration.weights) + calibration.bias)
    return if_familiar * familiarity(calibration.familiarity, rows.states, rows.rarity)


def _fit(rows: Observed) -> Calibration:
    fitted, familiar = fit_familiarity(rows.states, rows.rarity, _folds(rows))
    judged = ~np.isnan(rows.right)
    inputs = np.pad(rows.signals[judged], [(0, 0), (0, 1)], constant_values=1)
    right, familiar = rows.right[judged], familiar[judged]
    prior, (deviations, bounds) = np.array([*PRIOR, 0]), zip(*_BELIEFS, _BIAS_BELIEF, strict=True)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log-posterior, but for a constant, and its gradient."""
        logits, strain = inputs @ weights, (weights - prior) / deviations
        up, down = expit(logits), expit(-logits)
        wrong = down + up * (1 - familiar) + 1e-12
        losses = np.where(right, np.logaddexp(0, -logits), -np.log(wrong))
        slopes = np.where(right, -down, familiar * up * down / wrong)
        return losses.sum() + strain @ strain / 2, slopes @ inputs + strain / deviations

    *weights, bias = minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds).x.tolist()
    return Calibration(weights=Signals(*weights), bias=bias, familiarity=fitted)


def _folds(rows: Observed) -> np.ndarray:
    return np.unique(rows.group, return_inverse=True)[1] % _FOLDS
