"""The task's own scores as one table, for the terminal and the report."""

from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.evaluation.intervals import shown

THIS_MODEL = "this model"


def score_table(metrics: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each split and system: the model, the served one and the rest."""
    names = metrics["shown"] or list(metrics["dev"])
    rows = []
    for split, count in metrics["rows"].items():
        systems = {THIS_MODEL: metrics[split]}
        if intervals := metrics["intervals"].get(split):
            systems["its 95% interval"] = intervals
        if (served := metrics["served"]) and split in served:
            systems[f"served version {served['version']}"] = served[split]
        if split == "dev" and metrics["labels"]:
            systems |= metrics["labels"]["scores"]
        systems |= metrics["baselines"][split] | {"the targets": metrics["targets"][split]}
        for system, scores in systems.items():
            # That the targets are valid says nothing, but that they invent numbers does.
            if system != "the targets" or any("invented" in x for x in scores.keys() & names):
                cells = [_cell(scores[name]) if name in scores else "" for name in names]
                rows.append([f"{split} ({count:,})", system, *cells])
    return ["rows", "system", *names], rows


def _cell(value: float | Sequence[float]) -> str:
    return shown(value) if isinstance(value, Sequence) else f"{value:.2f}"
