"""Evaluate: score the exported candidate, bless it or not, and write the report."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice, starmap
from pathlib import Path
from typing import Any

from beam_jobs.prepare.unlabelled import stored_unlabelled
from beam_jobs.readers import Row
from keras_copy.storage import migrations
from keras_copy.storage.files import atomic_directory, read_json, write_json
from pipeline.console import native_logs_hidden, say
from pipeline.evaluation.next_steps import next_steps
from pipeline.evaluation.to_check import suspects, write_suspects
from pipeline.reports.examples import error_groups
from pipeline.reports.run_report import Parts, write_report
from pipeline.run_folder.fingerprints import digest_file, digest_value
from pipeline.run_folder.run import (
    METRICS,
    PREDICTIONS,
    REPORT,
    STAMPS,
    TO_CHECK,
    TO_LABEL,
    Run,
    Stamp,
)
from pipeline.stages.scoring import Scoring
from pipeline.stages.stage import Stage
from pipeline.tasks.task import Split
from pipeline.teachers.suggesting import CANDIDATES, write_suggestions
from serving.runtime.prediction import Prediction

FORMAT_VERSION = 1
_SERVED = "the served version"
_LEAST_JUDGED, _JUDGED_SHARE = 5000, 0.1  # rows, and of those that training went through
_MOST_PASSES = 8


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
        run, scoring, trained = self.run, Scoring(self.run), self.run.finished("train").result
        metrics = {"task": run.config.task, **{x: trained[x] for x in ("parameters", "steps")}}
        metrics |= scoring.metrics() | {"labels": None, "next_steps": []}
        if run.has_teacher:
            labelled = run.finished("label").result
            metrics["labels"] = {name: labelled[name] for name in ("kept", "dropped", "scores")}
        suspected = scoring.known.given and self._may_write(TO_CHECK)
        metrics["to_check"] = self._list_suspects(scoring) if suspected else None
        if suggests := run.config.data.unlabelled and self._may_write(TO_LABEL):
            self._suggest(scoring)
        if (pairs := run.task.count_pairs(run.records)) is not None:
            exact = metrics["dev"].get("json_match", metrics["dev"]["exact_match"])
            file = TO_LABEL if suggests else None
            metrics["next_steps"] = next_steps(run.config, pairs, trained, exact, file)
        with atomic_directory(run.folder / PREDICTIONS) as scratch:
            for split, rows in scoring.splits.items():
                found = zip(rows, scoring.predictions[split], strict=True)
                _write_lines(scratch / f"{split}.jsonl", starmap(_prediction_line, found))
            if scoring.changed is not None:
                _write_lines(scratch / "changed.jsonl", (x._asdict() for x in scoring.changed))
        write_report(run.folder / REPORT, run.config, self._parts(scoring), trained, metrics)
        write_json(run.folder / METRICS, metrics, FORMAT_VERSION)
        return {}

    def _parts(self, scoring: Scoring) -> Parts:
        run, examples, shown = self.run, scoring.examples(), self.run.config.evaluate.examples
        return Parts(
            checks=run.task.checks(run.config, run.records),
            own=run.task.report_part(examples),
            errors=error_groups(examples, shown, scoring.known.like),
            right=[example for example in examples[::-1] if not example.mistake][:shown],
            changed=scoring.changed or (),
        )

    def _may_write(self, name: str) -> bool:
        """A file for the user to work in is never written over their work."""
        path, noted, stamp = self.run.folder / name, self._note(name), self.run.stamp(self.name)
        ours = noted.read_text() if noted.exists() else stamp and stamp.result.get(name)
        if is_edited := path.exists() and digest_file(path) != ours:
            say(f"evaluate: {path} has been edited, so it stays. Move it away to get a new one.")
        return not is_edited

    @contextmanager
    def _writing(self, name: str) -> Iterator[Path]:
        with native_logs_hidden():
            yield self.run.folder / name
        self._note(name).write_text(digest_file(self.run.folder / name))

    def _note(self, name: str) -> Path:
        return self.run.folder / STAMPS / f"{name}.sha256"

    def _list_suspects(self, scoring: Scoring) -> int:
        """Returns how many there are."""
        config, steps = self.run.config, self.run.finished("train").result["steps"]
        most = max(_LEAST_JUDGED, round(_JUDGED_SHARE * steps * config.train.batch_size))
        rows = scoring.known.given[:most]
        with self._writing(TO_CHECK) as path:
            from keras_copy.tasks.judging import judge

            passes = min(_MOST_PASSES, max(2 * _LEAST_JUDGED // len(rows), 1))
            pairs = [(row.source, row.targets[0]) for row in rows]
            found = suspects(
                self.run.records, rows, judge(scoring.export.model, pairs, config.decode, passes)
            )
            write_suspects(path, found, scoring.predict([one.source for one in found]))
        return len(found)

    def _suggest(self, scoring: Scoring) -> None:
        sources = list(islice(stored_unlabelled(self.run.records), CANDIDATES))
        with self._writing(TO_LABEL) as path:
            write_suggestions(path, scoring.predictor, sources)


def read_metrics(run: Run) -> dict[str, Any]:
    return migrations.metrics(read_json(run.folder / METRICS, FORMAT_VERSION))


def read_outputs(run: Run, split: Split) -> list[str]:
    """The candidate's output for each of `scored_rows`."""
    with (run.folder / PREDICTIONS / f"{split}.jsonl").open(encoding="utf-8", newline="\n") as file:
        return [json.loads(line)["prediction"] for line in file]


def _prediction_line(row: Row, prediction: Prediction) -> dict[str, Any]:
    line = {"source": row.source, "target": row.targets[0], "prediction": prediction.text}
    own = {"score": prediction.score, "confidence": prediction.confidence}
    own["declined"] = prediction.declined or None
    return line | {key: value for key, value in own.items() if value is not None}


def _write_lines(path: Path, lines: Iterable[dict[str, Any]]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
