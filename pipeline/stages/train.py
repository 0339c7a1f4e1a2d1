"""Train: from records to model.keras."""

import shutil
import time
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import keras_copy
from beam_jobs.prepare.stored_rows import MUST_PASS, read_split
from keras_copy.pretrained.piece_table import split_vectors
from keras_copy.storage.files import atomic_file
from keras_copy.training.allocator import keep_freed_memory
from keras_copy.training.strategy import strategy_scope
from pipeline.console import say
from pipeline.evaluation.must_pass import passes
from pipeline.own_heads import locate_head
from pipeline.run_folder.checkpoints import checkpoint_folder, list_inputs
from pipeline.run_folder.fingerprints import digest_data, digest_file, digest_value
from pipeline.run_folder.run import (
    LABELS,
    MODEL,
    PAIRS_ALONE_MODEL,
    PREVIOUS,
    RECORDS,
    TEACHER,
    Run,
)
from pipeline.stages.scoring import release_metric, scored_rows
from pipeline.stages.stage import Stage
from pipeline.tasks.trained_sources import note_sources
from pipeline.teachers.time_shares import minutes_left, with_minutes

_TRAINED_ON = ("*.tfrecord*", "vocabulary.json", "unlabelled.jsonl")
"""The files of the records whose content decides the weights."""


class Train(Stage):
    name = "train"
    outputs = (MODEL,)

    def inputs(self) -> dict[str, Any]:
        return self.inputs_on_pairs() | self._labels_input()

    def inputs_on_pairs(self) -> dict[str, Any]:
        """All but what a teacher adds."""
        _, file = split_vectors(self.run.config.data.vectors)  # Any other are in the records.
        return self.own_inputs() | {
            "data.vectors": file and digest_data(file),
            "the BERT": self.bert_input(),
        }

    def lasting_inputs(self) -> dict[str, Any]:
        """A trained model no longer needs the files that its first weights came from."""
        return self.own_inputs() | self._labels_input()

    def own_inputs(self) -> dict[str, Any]:
        run = self.run
        written = run.finished("prepare").outputs
        files = sorted(file for name in _TRAINED_ON for file in run.records.glob(name))
        head = locate_head(run.config.model.mechanism)
        inputs = run.config.by_name(*run.task.model_sections, "train") | self.start_input()
        inputs["model.decoder"] = run.config.model.search_decoder  # The records tell a tagger.
        if run.config.train.steps:
            del inputs["train.minutes"]
        return inputs | {
            "the records": digest_value([written[str(f.relative_to(run.folder))] for f in files]),
            "the head's code": head and digest_file(head),
        }

    def _labels_input(self) -> dict[str, Any]:
        run = self.run
        return {
            "the labels": digest_value(run.finished("label").outputs) if run.has_teacher else None
        }

    def execute(self, inputs: dict[str, Any]) -> dict[str, Any]:
        list_inputs(directory := checkpoint_folder(self.run, inputs), inputs)
        model, summary = self.fit(inputs)
        run, result = self.run, asdict(summary)
        if run.has_teacher and (alone := _better_alone(run, model, directory)):
            model, result["pairs_alone"] = alone, True
        self._keep_previous()
        keras_copy.save_model(model, run.folder / MODEL)
        note_sources(run.folder, run.records, digest_file(run.folder / MODEL))
        for other in directory.parent.iterdir():
            if other != directory:
                shutil.rmtree(other, ignore_errors=True)
        return result | {"parameters": model.count_params()}

    def fit(self, inputs: dict[str, Any]) -> tuple[Any, Any]:
        """The model and its summary. This is all that a worker other than the chief does."""
        started, run = time.monotonic(), self.run
        config, records = run.config, run.records
        if run.has_teacher:
            config = with_minutes(config, minutes_left(run, 1.0, "teach", "label"))
            records = run.folder / LABELS / RECORDS
        start = student_start(run)
        keep_freed_memory()
        with strategy_scope(run.config.train):
            return run.task.train(config, records, checkpoint_folder(run, inputs), start, started)

    def _keep_previous(self) -> None:
        """It may never have been served, and then this is its only copy."""
        current, folder = self.run.folder / MODEL, self.run.folder / PREVIOUS
        if not current.exists():
            return
        written = datetime.fromtimestamp(current.stat().st_mtime, UTC)
        kept = folder / f"{written:%Y%m%d-%H%M%S}-{digest_file(current)[:8]}.keras"
        with atomic_file(kept) as scratch:
            shutil.copy2(current, scratch)
        say(f"train: the previous model is kept as {kept}")
        if keep := self.run.config.release.keep:
            for old in sorted(folder.glob("*.keras"))[:-keep]:
                old.unlink()


def _better_alone(run: Run, student: Any, work: Path) -> Any:
    """The model of the pairs alone, if it beats the `student` on dev, and fails no more rows that
    must pass."""
    from pipeline.teachers.asking import ask_model

    keras_copy.save_model(student, work / MODEL)
    alone, dev = run.folder / TEACHER / PAIRS_ALONE_MODEL, scored_rows(run)["dev"]
    metric, sources = release_metric(run), [row.source for row in dev]

    def score(file: Path) -> float:
        answers = ask_model(file, run.config.decode, sources, run)
        return run.task.row_scores([answers[x].text for x in sources], dev)[metric].mean()

    def failures(file: Path) -> int:
        rows = read_split(run.records, MUST_PASS)
        answers = ask_model(file, run.config.decode, [row.source for row in rows], run)
        return sum(not passes(answers[row.source].text, row.targets[0]) for row in rows)

    if run.config.data.must_pass and failures(alone) > failures(work / MODEL):
        return None
    without, with_labels = score(alone), score(work / MODEL)
    if (with_labels - without) * (-1 if metric in run.task.lower_is_better else 1) >= 0:
        return None
    say(
        f"train: on dev, {metric} is {without:.1f} from the pairs alone and {with_labels:.1f} with "
        "the unlabelled sources, so the model of the pairs alone is kept"
    )
    return keras_copy.load_model(alone)


def student_start(run: Run) -> Path | None:
    """The model that the run's own starts from. In self-training, that is its teacher."""
    if run.config.teacher_kind == "self":
        return run.folder / TEACHER / MODEL
    return run.start.keras_file if run.start else None
