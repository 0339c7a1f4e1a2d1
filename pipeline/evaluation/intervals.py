"""How far a score may be from what many more rows would give: its 95% interval."""

import random
from collections.abc import Callable, Mapping, Sequence

Interval = tuple[float, float]

_SHARES = (
    "exact_match",
    "exact_text",
    "json_match",
    "json_valid",
    "invented_names",
    "invented_numbers",
)
"""Scores that are the percentage of all rows with some property."""
_UNBOUNDED = ("cer", "gap", "length")
_GROUPS = 20
_WIDEST = 10.0  # points
_FEWEST_ROWS, _ENOUGH_ROWS = 100, 400


def intervals(
    scores: Mapping[str, float], score: Callable[[Sequence[int]], Mapping[str, float]], rows: int
) -> dict[str, Interval]:
    """For the `scores` of all `rows`, given a function that scores the rows of some indices.

    A share gets Wilson's interval. Any other score gets Student's, from its spread over random
    groups of the rows, which also serves those that are no mean over rows, such as BLEU.
    """
    from scipy import stats

    order = random.Random(0).sample(range(rows), rows)
    parts = [score(order[start::_GROUPS]) for start in range(min(rows, _GROUPS))]
    found = {}
    for name, value in scores.items():
        values = [part[name] for part in parts if name in part]
        if name in _SHARES:
            share = stats.binomtest(round(value * rows / 100), rows).proportion_ci(method="wilson")
            found[name] = 100 * float(share.low), 100 * float(share.high)
        elif len(values) > 1:
            reach = float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))
            high = value + reach if name in _UNBOUNDED else min(value + reach, 100.0)
            found[name] = min(value, max(value - reach, 0.0)), high
    return found


def shown(interval: Sequence[float]) -> str:
    return "{:.1f}–{:.1f}".format(*interval)


def small_dev_warning(rows: int, metric: str, interval: Sequence[float] | None) -> str | None:
    """A warning if the dev rows cannot tell a good model from a poor one."""
    is_narrow = interval and interval[1] - interval[0] <= _WIDEST
    if rows >= (_FEWEST_ROWS if is_narrow else _ENOUGH_ROWS):
        return None
    truth = "anywhere from {:.0f} to {:.0f}".format(*interval) if interval else "anything"
    return (
        f"The dev set is too small to trust: with {rows:,} rows, {metric} on new text may be "
        f"{truth}. Give a few hundred rows with --dev."
    )
