"""Fitting a calibration to dev rows whose outputs have been judged."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from keras_copy.confidence.calibration import Calibration, Logistic, Signals
from keras_copy.confidence.correctness import RightIf
from keras_copy.confidence.signals import SIGNALS, Signal

_FOLDS = 5
_BOUNDS = {1: (0, None), -1: (None, 0), 0: (None, None)}
_BIAS = Signal(prior=0.0, deviation=2.0, sign=0)
_FEWEST_FOR_FAMILIARITY = 10
_STEEPNESS = 5.0  # log-odds for each standard deviation


def fit_calibration(
    signals: Signals, right: np.ndarray, groups: np.ndarray, right_if: RightIf, edge: float = 2.5
) -> Calibration:
    """The likeliest calibration, with each row's confidence by it and by cross-validation.

    `right` is bool [rows]. Rows with equal `groups` [rows] are held out together. Familiarity is a
    half at `edge` standard deviations of strangeness.
    """
    folds, held_out = np.unique(groups, return_inverse=True)[1] % _FOLDS, np.zeros(len(right))
    for fold in set(folds):
        held = folds == fold
        without = _fit(_rows(signals, ~held), right[~held], edge)
        held_out[held] = without.confidence(_rows(signals, held))
    fitted = _fit(signals, right, edge)
    return Calibration(
        factors=fitted.factors,
        right_if=right_if,
        right=right.tolist(),
        confidences=fitted.confidence(signals).round(6).tolist(),
        held_out=held_out.round(6).tolist(),
    )


def _rows(signals: Signals, chosen: np.ndarray) -> Signals:
    return {name: values[chosen] for name, values in signals.items()}


def _fit(signals: Signals, right: np.ndarray, edge: float) -> Calibration:
    if len(right) < _FEWEST_FOR_FAMILIARITY:
        return Calibration(factors=(_regression(signals, right, np.ones(len(right))),))
    familiarity = _familiarity(signals, edge)
    return Calibration(factors=(_regression(signals, right, familiarity(signals)), familiarity))


def _familiarity(signals: Signals, edge: float) -> Logistic:
    """A soft edge around the rows, whatever their outputs were worth."""
    values, strange = np.stack([*signals.values()], 1), [SIGNALS[name].strange for name in signals]
    weights = strange / np.maximum((values * strange).std(0), 1)
    strangeness = values @ weights
    spread = max(strangeness.std(), 1)
    scale, half = _STEEPNESS / spread, strangeness.mean() + edge * spread
    return Logistic(weights=dict(zip(signals, -scale * weights, strict=True)), bias=scale * half)


def _regression(signals: Signals, right: np.ndarray, familiar: np.ndarray) -> Logistic:
    """The factor that, times `familiar`, best tells which rows are `right`."""
    inputs = np.stack([*signals.values(), np.ones(len(right))], 1)
    prior, deviations, signs, _ = np.array([*map(SIGNALS.get, signals), _BIAS]).T
    bounds = [_BOUNDS[sign] for sign in signs]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log-posterior, but for a constant, and its gradient."""
        logits, strain = inputs @ weights, (weights - prior) / deviations
        up, down = expit(logits), expit(-logits)
        wrong = down + up * (1 - familiar) + 1e-12
        losses = np.where(right, np.logaddexp(0, -logits), -np.log(wrong))
        slopes = np.where(right, -down, familiar * up * down / wrong)
        return losses.sum() + strain @ strain / 2, slopes @ inputs + strain / deviations

    *weights, bias = minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds).x.tolist()
    return Logistic(weights=dict(zip(signals, weights, strict=True)), bias=bias)
