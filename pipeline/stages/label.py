"""Label: have the teacher write targets for the unlabelled sources, and make records of them."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

from beam_jobs.labelling.answers import FAILURES, Answer
from beam_jobs.prepare.stored_rows import EXAMPLES, read_split
from beam_jobs.readers import Row
from keras_copy.storage.files import atomic_directory
from pipeline.console import say
from pipeline.run_folder.fingerprints import digest_value
from pipeline.run_folder.run import LABELS, PAIRS_ALONE_MODEL, RECORDS, TEACHER
from pipeline.stages.prepare import require_data_files
from pipeline.stages.scoring import scored_rows
from pipeline.stages.stage import Stage
from pipeline.stages.train import student_start
from pipeline.tasks.text_records import prepare_records
from pipeline.teachers import time_shares
from pipeline.teachers.checks import teacher_export
from pipeline.teachers.filtering import count_labels, describe_counts, write_labels
from pipeline.teachers.labelling import label_sources

_SCORED_PAIRS = 50


class Label(Stage):
    name = "label"
    outputs = (LABELS,)

    def inputs(self) -> dict[str, Any]:
        run = self.run
        inputs = run.config.by_name("teacher")
        if run.config.teacher_kind == "run":
            inputs["teacher.name"] = teacher_export(run).id
        return inputs | {
            "the teacher": digest_value(run.finished("teach").outputs),
            "the records": digest_value(run.finished("prepare").outputs),
        }

    def lasting_inputs(self) -> dict[str, Any]:
        return {}  # The labels outlive the run folder that wrote them.

    def why_again(self) -> str | None:
        dropped = self.run.finished(self.name).result["dropped"]
        failed = sum(dropped.get(problem, 0) for problem in FAILURES)
        return f"{failed:,} rows got no answer" if failed and self.run.may_send else None

    def execute(self, inputs: dict[str, Any]) -> dict[str, Any]:
        from pipeline.teachers.asking import NO_TIME, ask_model

        require_data_files(self.run)
        run, is_self = self.run, self.run.config.teacher_kind == "self"
        seconds = 60 * time_shares.minutes_left(run, time_shares.UNTIL_LABELLED, "teach")
        deadline = math.inf if run.config.train.steps else time.time() + seconds
        dev = scored_rows(run)["dev"]
        alone = run.folder / TEACHER / PAIRS_ALONE_MODEL
        name = f"the pairs alone, {run.finished('teach').result['steps']['alone']:,} steps"
        scores = {name: self._scores(ask_model(alone, run.config.decode, _sources(dev), run), dev)}
        # No dev source is sent away, so a server is tried on training pairs that it is not shown.
        is_remote = run.config.teacher_kind == "url"
        count = min(_SCORED_PAIRS, run.config.teacher.most_requests // 10)
        judged = read_split(run.records, EXAMPLES)[:count] if is_remote else dev
        labels, answers = label_sources(run, deadline, _sources(judged))
        unanswered = (NO_TIME.problem, *FAILURES)
        if judged := [row for row in judged if answers[row.source].problem not in unanswered]:
            name = f"the teacher, on {len(judged)} training pairs" if is_remote else "the teacher"
            scores[name] = self._scores(answers, judged)

        counts, kept = count_labels(labels), [x for x in labels if not x.answer.problem]
        say(f"label: {describe_counts(counts)}")
        if counts["dropped"].keys() & FAILURES:
            say("label: the next run with --teacher asks again for the rows that failed")
        start = student_start(run)
        with atomic_directory(run.folder / LABELS) as out:
            write_labels(out / "labelled.jsonl", kept)
            write_labels(out / "dropped.jsonl", [x for x in labels if x.answer.problem])
            pairs = [(label.source, label.answer.text) for label in kept]
            prepare_records(run.config, out / RECORDS, start, run.beam_options, pairs, not is_self)
        return counts | {"scores": scores}

    def _scores(self, answers: Mapping[str, Answer], rows: list[Row]) -> dict[str, float]:
        outputs = [answers[row.source].text for row in rows]
        return self.run.task.scores(outputs, rows, self.run.records)


def _sources(rows: Sequence[Row]) -> list[str]:
    return [row.source for row in rows]
