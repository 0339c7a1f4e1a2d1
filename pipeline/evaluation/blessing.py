"""Deciding whether a candidate may be served."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from keras_copy.errors import InputError
from pipeline.config.schema import ReleaseSettings

_CONFIDENCE = 0.9  # Of the two-sided interval: noise passes either end one time in twenty.


@dataclass(frozen=True)
class Check:
    """One condition of a blessing."""

    passed: bool
    text: str


def check_score_names(
    settings: ReleaseSettings, row_metrics: Sequence[str], metrics: Sequence[str]
) -> None:
    """Refuse names that the task has no score for."""
    if settings.metric not in (None, *row_metrics):
        raise InputError(
            f"release.metric={settings.metric!r}: choose a score that each row has, one of "
            f"{', '.join(row_metrics)}."
        )
    for name in settings.thresholds:
        if name not in metrics:
            raise InputError(
                f"release.thresholds.{name}: no such score. Choose from {', '.join(metrics)}."
            )


def check_thresholds(
    scores: Mapping[str, float], thresholds: Mapping[str, float], lower_is_better: Container[str]
) -> list[Check]:
    checks = []
    for name, limit in thresholds.items():
        if name not in scores:
            checks.append(Check(False, f"{name} cannot be measured on these dev rows"))
            continue
        lower = name in lower_is_better
        passed = scores[name] <= limit if lower else scores[name] >= limit
        bound = "at most" if lower else "at least"
        checks.append(Check(passed, f"{name} is {scores[name]:.2f}, and must be {bound} {limit:g}"))
    return checks


def check_against_served(
    candidate: np.ndarray, served: np.ndarray, name: str, settings: ReleaseSettings, lower: bool
) -> Check:
    """Compare the two models' scores for the same rows."""
    from pipeline.metrics import paired_bootstrap

    difference = paired_bootstrap(candidate, served, confidence=_CONFIDENCE)
    gain = -difference.mean if lower else difference.mean
    margin = (difference.high - difference.low) / 2 if settings.margin is None else settings.margin
    if settings.require == "better":
        passed, rule = gain > margin, f"must be better by more than {margin:.2f}"
    else:
        passed, rule = gain >= -margin, f"may be worse by {margin:.2f}"
    return Check(
        passed,
        f"{name} is {candidate.mean():.2f} against the served version's {served.mean():.2f}, "
        f"and {rule}",
    )
