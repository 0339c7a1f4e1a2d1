"""Evaluate: score the exported candidate, bless it or not, and write the report."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import track

import serving
from beam_jobs.prepare.stored_rows import read_split
from beam_jobs.prepare.unlabelled import stored_unlabelled
from beam_jobs.readers import Row
from keras_copy.errors import InputError
from keras_copy.storage import migrations
from keras_copy.storage.files import atomic_directory, read_json, write_json
from pipeline.console import native_logs_hidden, say
from pipeline.evaluation import blessing
from pipeline.evaluation.confidence import judge_confidence
from pipeline.evaluation.declining import quality_by_share
from pipeline.evaluation.intervals import Interval, intervals, small_dev_warning
from pipeline.evaluation.next_steps import next_steps
from pipeline.exported_model import ExportedModel
from pipeline.reports.run_report import Example, Parts, write_report
from pipeline.run_folder.fingerprints import digest_file, digest_value
from pipeline.run_folder.run import METRICS, PREDICTIONS, REPORT, TO_LABEL, Run, Stamp
from pipeline.stages.stage import Stage
from pipeline.tasks.task import Split
from pipeline.teachers.suggesting import CANDIDATES, write_suggestions
from serving.runtime.prediction import Prediction

FORMAT_VERSION = 1
_SERVED = "the served version"
T = TypeVar("T")


class Evaluate(Stage):
    name = "evaluate"
    outputs = (METRICS, REPORT, PREDICTIONS)

    def inputs(self) -> dict[str, Any]:
        run = self.run
        settings = run.config.by_name("evaluate", "release")
        del settings["release.keep"]
        served = run.served()
        return settings | {
            "the export": run.finished("export").result["id"],
            "the records": digest_value(run.finished("prepare").outputs),
            _SERVED: served and served.id,
        }

    def ignored_inputs(self, stamp: Stamp) -> set[str]:
        # Once pushed, the candidate is judged no more: not against itself, nor after a rollback.
        served, pushed = self.run.served(), self.run.stamp("push")
        released = (served and served.id, pushed and pushed.inputs["the export"])
        return {_SERVED} if stamp.inputs["the export"] in released else set()

    def execute(self, inputs: dict[str, Any]) -> dict[str, Any]:
        run, task = self.run, self.run.task
        splits = scored_rows(run)
        predictor = serving.load(run.candidate.folder)
        predictions = {
            split: self._predict(predictor, rows, split) for split, rows in splits.items()
        }
        outputs = {split: [p.text for p in predictions[split]] for split in splits}
        trained = run.finished("train").result
        metrics: dict[str, Any] = {
            "task": run.config.task,
            "parameters": trained["parameters"],
            "steps": trained["steps"],
            "rows": {split: len(rows) for split, rows in splits.items()},
            **{split: self._scores(outputs[split], rows) for split, rows in splits.items()},
            "baselines": {
                split: {name: self._scores(x, rows) for name, x in task.baselines(rows).items()}
                for split, rows in splits.items()
            },
            "targets": {
                split: task.faults([row.targets[0] for row in rows], rows, run.config, run.records)
                for split, rows in splits.items()
            },
        }
        metric = release_metric(run)
        by_row = task.row_scores(outputs["dev"], splits["dev"])[metric]
        metrics["declining"] = quality_by_share([p.score for p in predictions["dev"]], by_row)
        metrics["confidence"] = judge_confidence(
            run.candidate.metadata["confidence"],
            predictions.get("test", []),
            [row.targets[0] for row in splits.get("test", [])],
        )
        metrics |= self._judge(metrics["dev"], metric, by_row, splits["dev"])
        metrics["intervals"] = {
            split: self._intervals(metrics[split], outputs[split], rows)
            for split, rows in splits.items()
        }
        interval = metrics["intervals"]["dev"].get(metric)
        metrics["warning"] = small_dev_warning(len(splits["dev"]), metric, interval)
        metrics |= {"labels": None, "next_steps": []}
        if run.has_teacher:
            labelled = run.finished("label").result
            metrics["labels"] = {name: labelled[name] for name in ("kept", "dropped", "scores")}
        suggested = self._suggest(predictor) if run.config.data.unlabelled else None
        if (pairs := task.count_pairs(run.records)) is not None:
            exact, file = metrics["dev"]["exact_match"], suggested and TO_LABEL
            metrics["next_steps"] = next_steps(run.config, pairs, trained, exact, file)

        with atomic_directory(run.folder / PREDICTIONS) as scratch:
            for split, rows in splits.items():
                _write_predictions(scratch / f"{split}.jsonl", rows, predictions[split])
        examples = [
            Example(row.source, row.targets[0], prediction, float(score))
            for row, prediction, score in zip(
                splits["dev"], predictions["dev"], by_row, strict=True
            )
        ]
        examples.sort(key=lambda e: e.score, reverse=metric not in task.lower_is_better)
        parts = Parts(task.checks(run.config, run.records), task.report_part(examples))
        write_report(run.folder / REPORT, run.config, parts, trained, metrics, metric, examples)
        write_json(run.folder / METRICS, metrics, FORMAT_VERSION)
        return {TO_LABEL: suggested} if suggested else {}

    def _suggest(self, predictor: Any) -> str | None:
        """Write the sources to label next, and return the file's digest."""
        path, earlier = self.run.folder / TO_LABEL, self.run.stamp(self.name)
        if path.exists() and digest_file(path) != (earlier and earlier.result.get(TO_LABEL)):
            say(f"evaluate: {path} has been edited, so it stays. Move it away to get a new one.")
            return None
        with native_logs_hidden():
            sources = list(islice(stored_unlabelled(self.run.records), CANDIDATES))
            write_suggestions(path, predictor, sources)
        return digest_file(path)

    def _intervals(
        self, scores: dict[str, float], outputs: Sequence[str], rows: list[Row]
    ) -> dict[str, Interval]:
        def score(indices: Sequence[int]) -> dict[str, float]:
            chosen = [outputs[i] for i in indices], [rows[i] for i in indices]
            return self.run.task.scores(*chosen, self.run.records)

        return intervals(scores, score, len(rows))

    def _scores(self, outputs: Sequence[str], rows: list[Row]) -> dict[str, float]:
        run = self.run
        faults = run.task.faults(outputs, rows, run.config, run.records)
        return run.task.scores(outputs, rows, run.records) | faults

    def _judge(
        self, scores: dict[str, float], metric: str, by_row: Any, rows: list[Row]
    ) -> dict[str, Any]:
        run, task, release = self.run, self.run.task, self.run.config.release
        checks = blessing.check_thresholds(scores, release.thresholds, task.lower_is_better)
        verdict: dict[str, Any] = {"served": None}
        served = run.served()
        if served and served.id != run.candidate.id:
            outputs = self._served_outputs(served, rows)
            rival = task.row_scores(outputs, rows)[metric]
            lower = metric in task.lower_is_better
            checks.append(blessing.check_against_served(by_row, rival, metric, release, lower))
            verdict["served"] = {
                "version": int(served.folder.name),
                "dev": self._scores(outputs, rows),
            }
        blessed = all(check.passed for check in checks)
        return verdict | {"blessed": blessed, "checks": [asdict(check) for check in checks]}

    def _served_outputs(self, served: ExportedModel, rows: list[Row]) -> list[str]:
        if served.metadata["task"] != self.run.config.task:
            raise InputError(
                f"{served.folder} is a model for the task {served.metadata['task']}, which one for "
                f"{self.run.config.task} cannot replace. Give another --out or release.repository."
            )
        return [p.text for p in self._predict(serving.load(served.folder), rows, "served version")]

    @native_logs_hidden()
    def _predict(self, predictor: Any, rows: list[Row], label: str) -> list[Prediction]:
        console = Console(stderr=True)
        predictions = self.run.task.predict(predictor, (row.source for row in rows))
        quiet = not console.is_terminal
        return list(
            track(predictions, label, len(rows), console=console, transient=True, disable=quiet)
        )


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


def spread(rows: Sequence[T], most: int | None) -> list[T]:
    """At most `most` rows, evenly spaced, since files are often sorted by something."""
    count = min(len(rows), most or len(rows))
    return [rows[i * len(rows) // count] for i in range(count)]


def read_metrics(run: Run) -> dict[str, Any]:
    return migrations.metrics(read_json(run.folder / METRICS, FORMAT_VERSION))


def read_outputs(run: Run, split: Split) -> list[str]:
    """The candidate's output for each of `scored_rows`."""
    with (run.folder / PREDICTIONS / f"{split}.jsonl").open(encoding="utf-8", newline="\n") as file:
        return [json.loads(line)["prediction"] for line in file]


def _write_predictions(path: Path, rows: list[Row], predictions: list[Prediction]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for row, prediction in zip(rows, predictions, strict=True):
            line = {
                "source": row.source,
                "target": row.targets[0],
                "prediction": prediction.text,
                "score": prediction.score,
            }
            if prediction.confidence is not None:
                line["confidence"] = prediction.confidence
            if prediction.declined:
                line["declined"] = True
            file.write(json.dumps(line, ensure_ascii=False) + "\n")
