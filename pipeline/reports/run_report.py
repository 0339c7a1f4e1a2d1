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


def write_report(
    path: Path,
    config: RunConfig,
    checks: DataChecks,
    training: Mapping[str, Any],
    metrics: Mapping[str, Any],
    metric: str,
    examples: Sequence[Example],
) -> None:
    """`examples` are in order of `metric`, the best first."""
    from pipeline.evaluation.json_breakdown import break_down
    from pipeline.metrics import TOKENIZATION  # Its scorers are slow to import.

    count = config.evaluate.examples
    header, rows = score_table(metrics)
    confidence = metrics.get("confidence") or {}
    judged = {split: confidence[split] for split in ("dev", "test") if confidence.get(split)}
    write_page(
        path,
        "run_report.html",
        name=path.resolve().parent.name,
        config=config,
        config_text=dump_config(config),
        checks=checks,
        training=training,
        charts=learning_curves(training["history"]),
        metrics=metrics,
        metric=metric,
        tokenization=TOKENIZATION,
        breakdown=break_down([(e.source, e.target, e.prediction.text) for e in examples]),
        declining=declining_curve(metric, metrics["declining"]),
        confidence={"notes": explain_confidence(confidence), "splits": judged},
        reliability=reliability_curve(judged),
        table={"header": header, "rows": rows, "own": THIS_MODEL},
        groups={"Best": examples[:count], "Worst": examples[count:][::-1][:count]},
    )
