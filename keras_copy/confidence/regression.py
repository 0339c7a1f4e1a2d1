"""Fitting a calibration to dev rows whose outputs have been judged."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from keras_copy.confidence.calibration import PRIOR, Calibration, Logistic, Signals
from keras_copy.confidence.correctness import RightIf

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
    rarity=(0.3, _FALLS),
)
"""Each weight's standard deviation around `PRIOR`, and its bounds. The former keeps a fit to few
rows modest. The latter keeps an output that is worse than any dev row's from looking better."""
_BIAS_BELIEF = (2.0, _EITHER)

_FEWEST_FOR_FAMILIARITY = 10
_STRANGE = Signals(rarity=1 / 0.6, margin=-1 / 1.0)
"""What makes a row strange, each over the least standard deviation that it is taken to have. Rows
from a template hardly vary, and one unknown name must not make their users' input unfamiliar."""
_EDGE = 2.5  # standard deviations of strangeness, at which familiarity is a half
_STEEPNESS = 5.0  # log-odds for each standard deviation


def fit_calibration(
    signals: np.ndarray, right: np.ndarray, groups: np.ndarray, right_if: RightIf
) -> Calibration:
    """The likeliest calibration, with each row's confidence by it and by cross-validation.

    `signals` is [rows, len(Signals)] and `right` bool [rows]. Rows with equal `groups` [rows] are
    held out together.
    """
    folds, held_out = np.unique(groups, return_inverse=True)[1] % _FOLDS, np.zeros(len(right))
    for fold in set(folds):
        held = folds == fold
        held_out[held] = _fit(signals[~held], right[~held]).confidence(signals[held])
    fitted = _fit(signals, right)
    return Calibration(
        factors=fitted.factors,
        right_if=right_if,
        right=right.tolist(),
        confidences=fitted.confidence(signals).round(6).tolist(),
        held_out=held_out.round(6).tolist(),
    )


def _fit(signals: np.ndarray, right: np.ndarray) -> Calibration:
    if len(right) < _FEWEST_FOR_FAMILIARITY:
        return Calibration(factors=(_regression(signals, right, np.ones(len(right))),))
    familiarity = _familiarity(signals)
    return Calibration(factors=(_regression(signals, right, familiarity(signals)), familiarity))


def _familiarity(signals: np.ndarray) -> Logistic:
    """A soft edge around the rows, whatever their outputs were worth."""
    weights = np.array(_STRANGE) / np.maximum((signals * _STRANGE).std(0), 1)
    strangeness = signals @ weights
    spread = max(strangeness.std(), 1)
    scale, edge = _STEEPNESS / spread, strangeness.mean() + _EDGE * spread
    return Logistic(weights=Signals(*(-scale * weights).tolist()), bias=scale * edge)


def _regression(signals: np.ndarray, right: np.ndarray, familiar: np.ndarray) -> Logistic:
    """The factor that, times `familiar`, best tells which rows are `right`."""
    inputs = np.pad(signals, [(0, 0), (0, 1)], constant_values=1)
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
    return Logistic(weights=Signals(*weights), bias=bias)
