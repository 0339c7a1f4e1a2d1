"""Learning curves, as coordinates for inline SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_NOT_MEASURES = ("step", "seconds", "coverage")
_DEV = "dev_"


@dataclass(frozen=True)
class Chart:
    """One measure over training. Points run from 0 to 1, with the origin at the lower left."""

    name: str
    lines: dict[str, list[tuple[float, float]]]
    """By split."""
    low: float
    high: float
    last_step: int


def learning_curves(history: Sequence[Mapping[str, Any]]) -> list[Chart]:
    """A chart for each measure in the validations' history, with train and dev together."""
    series: dict[str, dict[str, list[tuple[int, float]]]] = {}
    for entry in history:
        for key, value in entry.items():
            if key not in _NOT_MEASURES and isinstance(value, int | float) and math.isfinite(value):
                lines = series.setdefault(key.removeprefix(_DEV), {})
                split = "dev" if key.startswith(_DEV) else "train"
                lines.setdefault(split, []).append((entry["step"], value))
    return [_chart(name, lines) for name, lines in series.items()]


def _chart(name: str, lines: Mapping[str, list[tuple[int, float]]]) -> Chart:
    steps, values = zip(*(point for line in lines.values() for point in line), strict=True)
    low, high, last = min(0, *values), max(values), max(steps)
    scaled = {
        split: [(step / (last or 1), (value - low) / (high - low or 1)) for step, value in line]
        for split, line in lines.items()
    }
    return Chart(name, scaled, low, high, last)
