"""Scoring a run's candidate, beside the baselines and the earlier models."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track

import serving
from beam_jobs.prepare.stored_rows import read_split
from beam_jobs.readers import Row
from keras_copy.data.sampling import spread
from keras_copy.errors import InputError
from pipeline.console import native_logs_hidden
from pipeline.evaluation import blessing, must_pass, verdict
from pipeline.evaluation.changes import CHANGES, Answers, Change, changes
from pipeline.evaluation.confidence import judge_confidence
from pipeline.evaluation.declining import quality_by_share
from pipeline.evaluation.intervals import small_dev_warning
from pipeline.evaluation.training_rows import TrainingRows
from pipeline.exported_model import ExportedModel
from pipeline.reports.examples import Example
from pipeline.run_folder.run import Run
from pipeline.tasks.task import Scores, Split
from serving.runtime.prediction import Prediction

_MOST_SHOWN = 4


def release_metric(run: Run) -> str:
    """The score that versions are compared by: the config's, or else the one that prepare chose."""
    chosen = run.finished("prepare").result["metric"]
    return run.config.release.metric or chosen


def scored_rows(run: Run) -> dict[Split, list[Row]]:
    """The rows that evaluate scores, for the splits that have any."""
    settings = run.config.evaluate
    limits: dict[Split, int | None] = {"dev": settings.dev_rows, "test": settings.test_rows}
    splits = {s: spread(read_split(run.records, s), most) for s, most in limits.items()}
    if not splits["dev"]:
        raise InputError("There are no dev rows to score. Give --dev, or more training rows.")
    return {split: rows for split, rows in splits.items() if rows}


class Scoring:
    """Making it runs the candidate on all rows. Models are compared on the dev rows alone."""

    def __init__(self, run: Run) -> None:
        self.run, self.task, self.export = run, run.task, run.candidate
        self.splits, self.metric = scored_rows(run), release_metric(run)
        self.known, self.predictor = TrainingRows(run.records), serving.load(self.export.folder)
        self.predictions = {
            split: self._predict(self.predictor, [row.source for row in rows], split)
            for split, rows in self.splits.items()
        }
        self._dev, self._lower = self.splits["dev"], self.metric in self.task.lower_is_better
        self._own = self._answers([p.text for p in self.predictions["dev"]])
        self._by_row = self._row_scores(self._own.texts)
        self._of_rivals: dict[str, list[str]] = {}

    def predict(self, sources: Sequence[str]) -> list[Prediction]:
        return self._predict(self.predictor, sources, "training rows")

    def metrics(self) -> dict[str, Any]:
        """Their part of `metrics.json`."""
        metrics = self._of_each_split()
        shown = dict.fromkeys(
            x for x in (self.metric, *self.task.own_scores) if x in metrics["dev"]
        )
        interval = metrics["intervals"]["dev"].get(self.metric)
        metrics |= {
            "metric": self.metric,
            "shown": list(shown)[:_MOST_SHOWN],
            "warning": small_dev_warning(len(self._dev), self.metric, interval),
            "earlier": self._against_earlier(),
            **self._of_confidence(),
            **self._release(metrics["dev"]),
            **self.task.trade_offs(self.export, self._dev),
        }
        return metrics | {"verdict": [*verdict.verdict(metrics)]}

    def examples(self) -> list[Example]:
        """The dev rows, the worst first."""
        rows = zip(self._dev, self.predictions["dev"], self._by_row, self._own.right, strict=True)
        examples = [
            Example(
                source, target, p, score, None if right else self.task.mistake(source, target, p)
            )
            for (source, (target, *_), *_), p, score, right in rows
        ]
        return sorted(examples, key=lambda example: example.score, reverse=self._lower)

    @cached_property
    def changed(self) -> list[Change] | None:
        """None if there is no earlier model."""
        if not self._earlier:
            return None
        return list(changes(self._dev, self._answers(self._rival(self._earlier[1])), self._own))

    def _of_each_split(self) -> dict[str, Any]:
        run, task = self.run, self.task
        metrics: dict[str, Any] = {"rows": {}, "baselines": {}, "targets": {}, "intervals": {}}
        for split, rows in self.splits.items():
            outputs, targets = (
                [p.text for p in self.predictions[split]],
                [x.targets[0] for x in rows],
            )
            baselines = task.baselines(rows, self.known)
            metrics[split] = self._scores(outputs, rows)
            metrics["rows"][split] = len(rows)
            metrics["baselines"][split] = {k: self._scores(x, rows) for k, x in baselines.items()}
            metrics["targets"][split] = task.faults(targets, rows, run.config, run.records)
            metrics["intervals"][split] = self.task.intervals(
                metrics[split], outputs, rows, self.run.records
            )
            if split == "dev":
                rivals = {name: self._row_scores(x) for name, x in baselines.items()}
                metrics["best_baseline"] = verdict.against(self._by_row, rivals, self._lower)
        return metrics

    def _of_confidence(self) -> dict[str, Any]:
        dev, described = self.predictions["dev"], self.export.metadata["confidence"]
        targets = [row.targets[0] for row in self.splits.get("test", [])]
        confidences = [p.confidence or 0.0 for p in dev]
        return {
            "declining": quality_by_share([p.score for p in dev], self._by_row),
            "confidence": judge_confidence(described, self.predictions.get("test", []), targets),
            "answerable": described and verdict.answerable(confidences, self._own.right),
        }

    def _release(self, scores: Scores) -> dict[str, Any]:
        release, found = self.run.config.release, dict[str, Any](served=None, must_pass=None)
        checks = blessing.check_thresholds(scores, release.thresholds, self.task.lower_is_better)
        if rows := self.known.must_pass:
            failed = must_pass.failures(rows, self.predict([row.source for row in rows]))
            checks.append(must_pass.check_must_pass(len(rows), failed))
            found["must_pass"] = {"rows": len(rows), "failed": [x._asdict() for x in failed]}
        if served := self._served:
            outputs = self._rival(served)
            both = self._by_row, self._row_scores(outputs)
            checks.append(blessing.check_against_served(*both, self.metric, release, self._lower))
            scores = self._scores(outputs, self._dev)
            found["served"] = {"version": int(served.folder.name), "dev": scores}
        blessed = all(check.passed for check in checks)
        return found | {"blessed": blessed, "checks": [*map(asdict, checks)]}

    @cached_property
    def _served(self) -> ExportedModel | None:
        served = self.run.served()
        return served if served and served.id != self.export.id else None

    @cached_property
    def _earlier(self) -> tuple[str, ExportedModel] | None:
        """With its name: the model that training started from, or else the served one."""
        start, own = self.run.start, self.export.metadata
        is_alike = start and all(
            start.metadata.get(x) == own.get(x) for x in ("task", "max_points")
        )
        if start and is_alike and start.id != self.export.id:
            return "that of --init-from", start
        return (
            (f"served version {self._served.folder.name}", self._served) if self._served else None
        )

    def _against_earlier(self) -> dict[str, Any] | None:
        if not self._earlier:
            return None
        name, model = self._earlier
        rival = {name: self._row_scores(self._rival(model))}
        counts = Counter(row.change for row in self.changed or ())
        compared = verdict.against(self._by_row, rival, self._lower) or {}
        return {**compared, **{change: counts[change] for change in CHANGES}}

    def _rival(self, model: ExportedModel) -> list[str]:
        """Its outputs for the dev rows."""
        if model.metadata["task"] != (task := self.run.config.task):
            raise InputError(
                f"{model.folder} is a model for the task {model.metadata['task']}, which one for "
                f"{task} cannot replace. Give another --out or release.repository."
            )
        if model.id not in self._of_rivals:
            sources = [row.source for row in self._dev]
            found = self._predict(serving.load(model.folder), sources, "earlier model")
            self._of_rivals[model.id] = [p.text for p in found]
        return self._of_rivals[model.id]

    def _answers(self, outputs: list[str]) -> Answers:
        right_if = (self.export.metadata["confidence"] or {}).get("right_if")
        return Answers(outputs, self.task.right(outputs, self._dev, right_if))

    def _row_scores(self, outputs: Sequence[str]) -> np.ndarray:
        return self.task.row_scores(outputs, self._dev)[self.metric]

    def _scores(self, outputs: Sequence[str], rows: list[Row]) -> Scores:
        run = self.run
        faults = self.task.faults(outputs, rows, run.config, run.records)
        return self.task.scores(outputs, rows, run.records) | faults

    @native_logs_hidden()
    def _predict(self, predictor: Any, sources: Sequence[str], label: str) -> list[Prediction]:
        console = Console(stderr=True)
        predictions, quiet = self.task.predict(predictor, sources), not console.is_terminal
        return list(
            track(predictions, label, len(sources), console=console, transient=True, disable=quiet)
        )
