"""Line charts, as coordinates for inline SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_NOT_MEASURES = ("step", "seconds", "coverage")
_DEV = "dev_"

Line = list[tuple[float, float]]


@dataclass(frozen=True)
class Chart:
    """Points run from 0 to 1, with the origin at the lower left."""

    name: str
    lines: dict[str, Line]
    """By split."""
    low: float
    high: float
    end: str
    """The label at the end of the x axis."""
    rows: dict[str, list[int]] | None = None
    """For a reliability curve: how many rows each point stands for."""


def learning_curves(history: Sequence[Mapping[str, Any]]) -> list[Chart]:
    """A chart for each measure in the validations' history, with train and dev together."""
    series: dict[str, dict[str, Line]] = {}
    for entry in history:
        for key, value in entry.items():
            if key not in _NOT_MEASURES and isinstance(value, int | float) and math.isfinite(value):
                lines = series.setdefault(key.removeprefix(_DEV), {})
                split = "dev" if key.startswith(_DEV) else "train"
                lines.setdefault(split, []).append((entry["step"], value))
    return [_chart(name, lines, "step {:,.0f}") for name, lines in series.items()]


def declining_curve(metric: str, points: Sequence[Mapping[str, float]]) -> Chart:
    line = [(point["answered"], point["quality"]) for point in points]
    return _chart(f"{metric} of the rows answered", {"dev": line}, "{:.0f}% answered")


def reliability_curve(splits: Mapping[str, Mapping[str, Any]]) -> Chart:
    """The share of right outputs in each bin of confidence, for each split."""
    bins = {split: figures["bins"] for split, figures in splits.items()}
    lines = {split: [(b["confidence"], b["right"]) for b in bins[split]] for split in bins}
    rows = {split: [b["rows"] for b in bins[split]] for split in bins}
    return Chart("share right, by confidence", lines, 0, 1, "confidence 1", rows)


def _chart(name: str, lines: Mapping[str, Line], end: str) -> Chart:
    steps, values = zip(*(point for line in lines.values() for point in line), strict=True)
    low, high, last = min(values), max(values), max(steps)
    scaled = {
        split: [(step / (last or 1), (value - low) / (high - low or 1)) for step, value in line]
        for split, line in lines.items()
    }
    return Chart(name, scaled, low, high, end.format(last))
