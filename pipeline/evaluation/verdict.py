"""Whether a model is good enough, in a few sentences, from what `metrics.json` holds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from pipeline.evaluation.intervals import shown

PRECISION = 0.95
_FEWEST_ANSWERS = 20  # Among fewer, one wrong answer is already too many.

Figures = Mapping[str, Any]


def against(own: np.ndarray, rivals: Mapping[str, np.ndarray], lower: bool) -> Figures | None:
    """The best of the `rivals`, with by how much `own` differs. All are scores of the same rows."""
    from pipeline.metrics import paired_bootstrap

    if not rivals:
        return None
    name = (min if lower else max)(rivals, key=lambda name: rivals[name].mean())
    difference = paired_bootstrap(own, rivals[name])
    surely = None
    if difference.low > 0 or difference.high < 0:
        surely = "better" if (difference.mean < 0) == lower else "worse"
    score = float(rivals[name].mean())
    return {"name": name, "score": score, "difference": asdict(difference), "surely": surely}


def answerable(confidences: Sequence[float], right: Sequence[bool]) -> float:
    """The largest share of the rows, the surest first, of which `PRECISION` are right."""
    order = np.argsort(confidences)[::-1]
    counts = np.arange(1, len(order) + 1)
    ends_a_tie = np.diff(np.asarray(confidences)[order], append=-np.inf) < 0
    is_precise = np.cumsum(np.asarray(right)[order]) >= PRECISION * counts - 1e-9
    is_enough = counts >= min(_FEWEST_ANSWERS, len(order))
    return float(counts[ends_a_tie & is_precise & is_enough].max(initial=0) / len(order))


def verdict(metrics: Figures) -> Iterator[str]:
    """The sentences. A model that does not beat a baseline is told so first."""
    baseline = metrics["best_baseline"]
    if baseline and baseline["surely"] != "better":
        how = "worse than" if baseline["surely"] else "not surely better than"
        yield f"This model is {how} a baseline that needs no training."
    yield " ".join(_score(metrics, split) for split in metrics["rows"])
    if baseline:
        name = baseline["name"]
        score = metrics["baselines"]["dev"][name][metrics["metric"]]
        yield f'The best baseline, "{name}", has {score:.1f} on dev. {_difference(baseline)}.'
    if "edit_recall" in (dev := metrics["dev"]):
        yield _edits(dev)
    if metrics["answerable"] is not None:
        yield _answers(metrics["answerable"], metrics["confidence"].get("right_if"))
    if must_pass := metrics["must_pass"]:
        rows, failed = must_pass["rows"], len(must_pass["failed"])
        right = f"It gets {rows - failed:,} of the {rows:,} must-pass rows right"
        yield f"{right}, so it is not blessed." if failed else f"{right}."
    if earlier := metrics["earlier"]:
        yield (
            f"The earlier model, {earlier['name']}, has {earlier['score']:.1f} on dev. "
            f"{_difference(earlier)}. "
            f"Rows: {earlier['fixed']:,} fixed and {earlier['broken']:,} broken."
        )


def _score(metrics: Figures, split: str) -> str:
    metric = metrics["metric"]
    interval = metrics["intervals"][split].get(metric)
    within = f" (95% interval {shown(interval)})" if interval else ""
    rows = metrics["rows"][split]
    return f"On {rows:,} {split} rows, {metric} is {metrics[split][metric]:.1f}{within}."


def _difference(rival: Figures) -> str:
    figures = "{mean:+.1f} ({low:+.1f} to {high:+.1f})".format(**rival["difference"])
    if rival["surely"]:
        return f"This one is surely {rival['surely']}, with a difference of {figures}"
    return f"The difference of {figures} may be chance"


def _edits(dev: Figures) -> str:
    made = f"It makes {dev['edit_recall']:.0f}% of the wanted edits"
    if dev["edit_recall"] or dev["edit_precision"] < 100:
        made += f", and {dev['edit_precision']:.0f}% of its edits are right"
    if "unchanged" in dev:
        return f"{made}. It leaves {dev['unchanged']:.0f}% of the correct rows alone."
    return f"{made}."


def _answers(share: float, right_if: str | None) -> str:
    right = f"{PRECISION:.0%} right" + " (a ROUGE-L of 50 or more)" * (right_if == "rougeL")
    if not share:
        return f"Not even its surest answers are {right}."
    if share == 1:
        return f"It answers all of the dev rows at {right} or better."
    return (
        f"It can answer {share:.0%} of the dev rows at {right}, if it declines the rest "
        f"(--set decode.precision={PRECISION})."
    )
