"""What a threshold on the model's own score would gain, and how many answers it would cost."""

import decimal
import math
from collections.abc import Sequence

import numpy as np

_POINTS = 20
_THREE_DIGITS_DOWN = decimal.Context(3, decimal.ROUND_FLOOR)


def quality_by_share(scores: Sequence[float], quality: np.ndarray) -> list[dict[str, float]]:
    """For thresholds that answer about 5%, 10% and so on of the rows, the quality of those rows.

    A threshold is rounded down to three digits, and is scored as it is written.
    """
    known = np.asarray(scores)
    ranked = np.sort(known)[::-1]
    places = [math.ceil(len(ranked) * point / _POINTS) - 1 for point in range(1, _POINTS + 1)]
    return [
        {
            "min_score": least,
            "answered": float(100 * np.mean(known >= least)),
            "quality": float(quality[known >= least].mean()),
        }
        for least in dict.fromkeys(_rounded_down(float(ranked[place])) for place in places)
    ]


def _rounded_down(score: float) -> float:
    return min(float(_THREE_DIGITS_DOWN.create_decimal(repr(score))), 0.0)
