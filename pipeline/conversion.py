"""Converting a served model to TFLite, and measuring the file against the SavedModel."""

import sys
import time
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import keras_copy
import serving
from beam_jobs.prepare.stored_rows import read_split
from keras_copy.settings import DecodeSettings
from keras_copy.storage.files import atomic_file
from pipeline.console import say
from pipeline.exported_model import ExportedModel
from pipeline.run_folder.run import RECORDS
from pipeline.stages.evaluate import spread
from pipeline.tasks import task_for_export
from pipeline.tasks.task import Task


@dataclass(frozen=True)
class Figures:
    """What was measured of a TFLite file."""

    bytes: int
    rows: int = 0
    median_ms: float | None = None
    p95_ms: float | None = None
    agreement: float | None = None
    """Percent of rows with the SavedModel's text."""
    scores: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The SavedModel's and the file's, where the rows have targets."""

    def to_json(self) -> dict[str, Any]:
        scores = {k: {"saved_model": a, "tflite": b} for k, (a, b) in self.scores.items()}
        return asdict(self) | {"scores": scores}


def convert_and_measure(
    folder: Path, out: Path, quantize: str, input: str | None, reading: Mapping[str, Any], most: int
) -> Figures:
    """Write `out`, and measure it on the file `input`, or else on the dev rows in `folder`."""
    export = ExportedModel.find(folder)
    task = task_for_export(export.metadata)
    rows = []
    if input:
        sources = list(islice(task.read_inputs(None, input, reading), most))
    else:
        if (folder / RECORDS).is_dir():
            rows = spread(read_split(folder / RECORDS, "dev"), most)
        sources = [row.source for row in rows]

    if (confidence := export.metadata["confidence"]) and not confidence["rows"]:
        say(
            "This model's confidence was fitted on no dev rows, so the file's is only a guess. "
            "To fit it, delete the run's folder `export`, and run again."
        )
    export.find_own_head()
    with atomic_file(out) as scratch, redirect_stdout(sys.stderr):
        model, about = keras_copy.load_model(export.keras_file), export.metadata
        serving.convert_to_tflite(
            model, scratch, DecodeSettings(**about["decode"]), quantize, about
        )
        outputs, times = _run_one_by_one(task, scratch, sources)
    if not sources:
        return Figures(out.stat().st_size)

    expected = [
        p.text for p in task.predict(serving.load(export.folder, engine="tensorflow"), sources)
    ]
    scores = {}
    if rows:
        before, after = (task.row_scores(texts, rows) for texts in (expected, outputs))
        scores = {k: (float(before[k].mean()), float(after[k].mean())) for k in before}
    same = [a == b for a, b in zip(expected, outputs, strict=True)]
    median, p95 = map(float, np.percentile(times, [50, 95]))
    return Figures(out.stat().st_size, len(same), median, p95, 100 * sum(same) / len(same), scores)


def _run_one_by_one(task: Task, path: Path, sources: list[str]) -> tuple[list[str], list[float]]:
    """Each source's output and milliseconds."""
    device = serving.load(path)
    list(task.predict(device, sources[:1]))  # The first call allocates and packs weights.
    outputs, times = [], []
    for source in sources:
        started = time.perf_counter()
        (prediction,) = task.predict(device, [source])
        times.append(1000 * (time.perf_counter() - started))
        outputs.append(prediction.text)
    return outputs, times
