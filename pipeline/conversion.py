"""Converting a served model to TFLite, and measuring the file against it."""

import statistics
import sys
import time
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import serving
from beam_jobs.prepare.stored_rows import MUST_PASS, read_split, unseen_dev
from beam_jobs.readers import Row
from keras_copy.data.sampling import spread
from keras_copy.settings import DecodeSettings
from keras_copy.storage.files import atomic_file
from pipeline.console import say
from pipeline.evaluation import must_pass
from pipeline.exported_model import ExportedModel
from pipeline.metrics import paired_bootstrap
from pipeline.run_folder.run import records_beside
from pipeline.tasks import task_for_export
from pipeline.tasks.task import Task

_TOLERATED = 1.0  # points


class Spoiled(Exception):
    """The file is worse than the model that it was made from, and so is not written."""


@dataclass(frozen=True)
class Figures:
    """What was measured of a TFLite file."""

    bytes: int
    rows: int = 0
    median_ms: float | None = None
    p95_ms: float | None = None
    agreement: float | None = None
    """Percent of rows with the served version's text."""
    scores: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The served version's and the file's, where the rows have targets."""
    shown: tuple[str, ...] = ()
    """The names of the task's own among them."""
    loss: str | None = None
    """In words, by how much a score is worse, if that is surely more than a little."""
    must_pass: tuple[int, int] | None = None
    """How many of the run's must-pass rows it gets right, and of how many."""

    def to_json(self) -> dict[str, Any]:
        scores = {k: {"saved_model": a, "tflite": b} for k, (a, b) in self.scores.items()}
        return asdict(self) | {"scores": scores}


def convert_and_measure(
    folder: Path, out: Path, quantize: str, input: str | None, reading: Mapping[str, Any], most: int
) -> Figures:
    """Write `out`, and measure it on the file `input`, or else on the dev rows of the run.

    Raises Spoiled if it fails a must-pass row that the served version gets right.
    """
    export, records = ExportedModel.find(folder), records_beside(folder)
    task, about = task_for_export(export.metadata), export.metadata
    rows = spread(unseen_dev(records), most) if records and not input else []
    sources = [row.source for row in rows]
    if input:
        sources = list(islice(task.read_inputs(None, input, reading), most))
    if (confidence := about["confidence"]) and not confidence["rows"]:
        say(
            "This model's confidence was fitted on no dev rows, so the file's is only a guess. "
            "To fit it, delete the run's folder `export`, and run again."
        )
    with atomic_file(out) as scratch, redirect_stdout(sys.stderr):
        decode = DecodeSettings(**about["decode"])
        serving.convert_to_tflite(export.model, scratch, decode, quantize, _for_devices(about))
        served, device = serving.load(export.folder), serving.load(scratch)
        passed = _check_must_pass(read_split(records, MUST_PASS) if records else [], served, device)
        outputs, times = _run_one_by_one(task, device, sources)
    figures = Figures(out.stat().st_size, must_pass=passed)
    if not sources:
        return figures
    expected = [p.text for p in task.predict(served, sources)]
    agreement = 100 * statistics.fmean(map(str.__eq__, expected, outputs))
    median, p95 = map(float, np.percentile(times, [50, 95]))
    figures = replace(figures, rows=len(sources), median_ms=median, p95_ms=p95, agreement=agreement)
    return _scored(figures, task, expected, outputs, rows) if rows else figures


def _for_devices(about: Mapping[str, Any]) -> dict[str, Any]:
    """A file goes to strangers, so it does not say where on this machine a BERT lay."""
    model = about.get("architecture", {}).get("model", {})
    if not Path(model.get("pretrained") or "").is_absolute():
        return dict(about)
    model = model | {"pretrained": Path(model["pretrained"]).name}
    return {**about, "architecture": about["architecture"] | {"model": model}}


def _scored(
    figures: Figures, task: Task, expected: list[str], outputs: list[str], rows: list[Row]
) -> Figures:
    before, after = (task.row_scores(texts, rows) for texts in (expected, outputs))
    scores = {name: (float(before[name].mean()), float(after[name].mean())) for name in before}
    shown = tuple(name for name in task.own_scores if name in scores)
    watched = (*shown, "cer") if "exact_text" in shown else shown  # Long texts are seldom exact.
    signs = {name: -1 if name in task.lower_is_better else 1 for name in watched}
    falls = {k: paired_bootstrap(sign * before[k], sign * after[k]) for k, sign in signs.items()}
    losses = (f"{k} is worse by {x.mean:.1f}" for k, x in falls.items() if x.low > _TOLERATED)
    return replace(figures, scores=scores, shown=shown, loss=next(losses, None))


def _check_must_pass(rows: list[Row], served: Any, device: Any) -> tuple[int, int] | None:
    if not rows:
        return None
    before, after = (
        must_pass.failures(rows, model.predict(row.source for row in rows))
        for model in (served, device)
    )
    wrong_before = {failure.source for failure in before}
    if broken := [failure for failure in after if failure.source not in wrong_before]:
        raise Spoiled(f"The conversion breaks these must-pass rows:{must_pass.named(broken)}")
    if after:
        say("These must-pass rows are wrong in the served version too:")
        for failure in after:
            say(f"  {failure}")
    return len(rows) - len(after), len(rows)


def _run_one_by_one(task: Task, device: Any, sources: list[str]) -> tuple[list[str], list[float]]:
    """Each source's output and milliseconds."""
    list(task.predict(device, sources[:1]))  # The first call allocates and packs weights.
    outputs, times = [], []
    for source in sources:
        started = time.perf_counter()
        (prediction,) = task.predict(device, [source])
        times.append(1000 * (time.perf_counter() - started))
        outputs.append(prediction.text)
    return outputs, times
