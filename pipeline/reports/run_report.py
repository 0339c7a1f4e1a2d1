"""report.html: a run's scores, data checks, learning curves and examples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.config import RunConfig, dump_config
from pipeline.evaluation.confidence import explain_confidence
from pipeline.reports.curves import declining_curve, learning_curves, reliability_curve
from pipeline.reports.data_checks import DataChecks
from pipeline.reports.pages import write_page
from pipeline.reports.score_table import THIS_MODEL, score_table
from serving.runtime.prediction import Prediction


@dataclass(frozen=True)
class Example:
    """A dev row with the model's output."""

    source: str
    target: str
    prediction: Prediction
    score: float


@dataclass(frozen=True)
class Parts:
    """What the task gives the report."""

    checks: DataChecks
    own: Mapping[str, Any]


def write_report(
    path: Path,
    config: RunConfig,
    parts: Parts,
    training: Mapping[str, Any],
    metrics: Mapping[str, Any],
    metric: str,
    examples: Sequence[Example],
) -> None:
    """`examples` are in order of `metric`, the best first."""
    count = config.evaluate.examples
    header, rows = score_table(metrics)
    confidence = metrics["confidence"] or {}
    judged = {split: confidence[split] for split in ("dev", "test") if confidence.get(split)}
    write_page(
        path,
        "run_report.html",
        name=path.resolve().parent.name,
        config=config,
        config_text=dump_config(config),
        checks=parts.checks,
        training=training,
        charts=learning_curves(training["history"]),
        metrics=metrics,
        metric=metric,
        own=parts.own,
        declining=declining_curve(metric, metrics["declining"]),
        confidence={"notes": explain_confidence(confidence), "splits": judged},
        reliability=reliability_curve(judged),
        table={"header": header, "rows": rows, "own": THIS_MODEL},
        groups={"Best": examples[:count], "Worst": examples[count:][::-1][:count]},
    )
