"""The scores of metrics.json as one table, for the terminal and the report."""

from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.evaluation.intervals import shown

THIS_MODEL = "this model"


def score_table(metrics: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each split and system: the model, the served one and the rest."""
    names = list(dict.fromkeys(name for split in metrics["rows"] for name in metrics[split]))
    rows = []
    for split, count in metrics["rows"].items():
        systems = {THIS_MODEL: metrics[split]}
        if intervals := metrics["intervals"].get(split):
            systems["its 95% interval"] = intervals
        if (served := metrics["served"]) and split in served:
            systems[f"served version {served['version']}"] = served[split]
        if split == "dev" and metrics["labels"]:
            systems |= metrics["labels"]["scores"]
        systems |= metrics["baselines"][split]
        if targets := metrics["targets"][split]:
            systems["the targets"] = targets
        for system, scores in systems.items():
            cells = [_cell(scores[name]) if name in scores else "" for name in names]
            rows.append([f"{split} ({count:,})", system, *cells])
    return ["rows", "system", *names], rows


def _cell(value: float | Sequence[float]) -> str:
    return shown(value) if isinstance(value, Sequence) else f"{value:.2f}"
