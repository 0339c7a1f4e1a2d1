"""How well confidences agree with what turned out to be right."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

BINS = 10


def reliability(confidences: ArrayLike, right: ArrayLike) -> dict[str, Any]:
    """The rows in ten bins of equal width, and the expected calibration error (Naeini et al. 2015).

    "noise" is the error that true probabilities would show by chance on so many rows.
    """
    confidences, right = np.asarray(confidences, float), np.asarray(right, float)
    place = np.minimum((confidences * BINS).astype(int), BINS - 1)
    rows, claimed, found, variance = (
        np.bincount(place, x, BINS)
        for x in (np.ones_like(right), confidences, right, confidences * (1 - confidences))
    )
    return {
        "rows": len(right),
        "error": float(np.abs(claimed - found).sum() / len(right)),
        # The mean distance of a normal variable from its mean.
        "noise": float(np.sqrt(2 / np.pi * variance).sum() / len(right)),
        "bins": [
            {"rows": int(n), "confidence": float(total / n), "right": float(hits / n)}
            for n, total, hits in zip(rows, claimed, found, strict=True)
            if n
        ],
    }


def answered_from(threshold: float, confidences: ArrayLike, right: ArrayLike) -> dict[str, float]:
    """The share of rows that `threshold` answers, and of those the share that is right.

    "at_least" is the latter's lower bound at 95% (Clopper and Pearson 1934).
    """
    kept = np.asarray(right, bool)[np.asarray(confidences) >= threshold]
    hits, misses = int(kept.sum()), int((~kept).sum())
    return {
        "min_confidence": threshold,
        "answered": len(kept) / np.size(right),
        "right": hits / max(len(kept), 1),
        "at_least": float(betaincinv(hits, misses + 1, 0.05)) if hits else 0.0,
    }
