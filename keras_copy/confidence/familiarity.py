"""Fitting how far the dev sources reach, so that a source beyond them can be told apart."""

import numpy as np

from keras_copy.confidence.calibration import Familiarity

_FEWEST_ROWS = 10
_MOST_AXES, _ROWS_FOR_AN_AXIS = 32, 20
_EDGE = 3.0
"""In standard deviations of the dev sources: where familiarity is a half."""
_STEEPNESS = 4.0  # log-odds for each standard deviation
_LEAST_SPREAD = (0.15, 0.3)
"""Of distance and of rarity. Rows from a template hardly vary, and their users' input will."""
_TINY = 1e-6


def fit_familiarity(
    states: np.ndarray, rarity: np.ndarray, folds: np.ndarray
) -> tuple[Familiarity | None, np.ndarray]:
    """From sources' mean `states` [rows, width], `rarity` [rows] and cross-validation `folds`.

    Also returns each source's familiarity as a new source would get it, since one that shaped the
    distribution lies nearer to it.
    """
    if len(states) < _FEWEST_ROWS or len(set(folds)) < 2:
        return None, np.ones(len(states))
    distances = np.zeros(len(states))
    for fold in set(folds):
        held = folds == fold
        distances[held] = _distance(_distribution(states[~held]), states[held])
    measures = np.stack([distances, rarity], 1)
    weights = 1 / np.maximum(measures.std(0), _LEAST_SPREAD)
    total = measures @ weights
    spread = max(total.std(), 1.0)
    edge = total.mean() + _EDGE * spread
    scale = _STEEPNESS / spread
    fitted = _distribution(states).model_copy(
        update={
            "distance_weight": float(scale * weights[0]),
            "rarity_weight": float(scale * weights[1]),
            "bias": float(-scale * edge),
        }
    )
    return fitted, _familiar(fitted, distances, rarity)


def familiarity(fitted: Familiarity | None, states: np.ndarray, rarity: np.ndarray) -> np.ndarray:
    """From 0 to 1, for each source."""
    if fitted is None:
        return np.ones(len(states))
    return _familiar(fitted, _distance(fitted, states), rarity)


def _distribution(states: np.ndarray) -> Familiarity:
    (rows, width), centre = states.shape, states.mean(0)
    variances, axes = np.linalg.eigh((states - centre).T @ (states - centre) / rows)  # ascending
    others = width - max(min(_MOST_AXES, rows // _ROWS_FOR_AN_AXIS, width // 4), 1)
    return Familiarity(
        centre=centre.round(6).tolist(),
        axes=axes.T[others:].round(6).tolist(),
        variances=np.maximum(variances[others:], _TINY).tolist(),
        other_variance=max(variances[:others].mean(), _TINY),
        distance_weight=0,
        rarity_weight=0,
        bias=0,
    )


def _distance(fitted: Familiarity, states: np.ndarray) -> np.ndarray:
    offsets, axes = states - fitted.centre, np.array(fitted.axes)
    along = offsets @ axes.T
    across = np.square(offsets - along @ axes).sum(1) / fitted.other_variance
    return np.log(1 + across + (np.square(along) / fitted.variances).sum(1))


def _familiar(fitted: Familiarity, distances: np.ndarray, rarity: np.ndarray) -> np.ndarray:
    strangeness = fitted.distance_weight * distances + fitted.rarity_weight * rarity + fitted.bias
    return np.exp(-np.logaddexp(0, strangeness))
