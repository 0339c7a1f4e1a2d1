"""report.html: a run's verdict, scores and errors, with all else folded away."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.config import RunConfig, dump_config
from pipeline.evaluation.changes import Change
from pipeline.evaluation.confidence import explain_confidence
from pipeline.reports.curves import declining_curve, learning_curves, reliability_curve
from pipeline.reports.data_checks import DataChecks
from pipeline.reports.examples import Example, Group
from pipeline.reports.pages import write_page
from pipeline.reports.score_table import THIS_MODEL, score_table


@dataclass(frozen=True)
class Parts:
    """What the report shows besides `metrics.json`."""

    checks: DataChecks
    own: Mapping[str, Any]
    """The task's `report_part`."""
    errors: Sequence[Group]
    right: Sequence[Example]
    changed: Sequence[Change] = ()


def write_report(
    path: Path,
    config: RunConfig,
    parts: Parts,
    training: Mapping[str, Any],
    metrics: Mapping[str, Any],
) -> None:
    header, rows = score_table(metrics)
    confidence = metrics["confidence"] or {}
    judged = {split: confidence[split] for split in ("dev", "test") if confidence.get(split)}
    write_page(
        path,
        "run_report.html",
        name=path.resolve().parent.name,
        config=config,
        config_text=dump_config(config),
        training=training,
        charts=learning_curves(training["history"]),
        metrics=metrics,
        metric=metrics["metric"],
        declining=declining_curve(metrics["metric"], metrics["declining"]),
        confidence={"notes": explain_confidence(confidence), "splits": judged},
        reliability=reliability_curve(judged),
        table={"header": header, "rows": rows, "own": THIS_MODEL},
        **vars(parts),
    )
