"""Label: have the teacher write targets for the unlabelled sources, and make records of them."""

import math
import time
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_copy.artifacts import atomic_directory
from keras_copy.errors import InputError
from keras_copy.settings import DecodeSettings
from pipeline.config import teacher_kind
from pipeline.console import say
from pipeline.exported_model import ExportedModel
from pipeline.stages import time_shares
from pipeline.stages.evaluate import scored_rows
from pipeline.stages.fingerprints import digest_file, digest_value
from pipeline.stages.prepare import require_data_files
from pipeline.stages.run_folder import (
    ANSWERS,
    LABELS,
    MODEL,
    PAIRS_ALONE_MODEL,
    RECORDS,
    STAMPS,
    TEACHER,
    TRAINING,
    Run,
)
from pipeline.stages.stage import Stage
from pipeline.stages.train import student_start
from pipeline.tasks.text_records import prepare_records, vocabulary_of

if TYPE_CHECKING:
    from beam_jobs.labelling.answers import Answer
    from beam_jobs.readers import Row
    from pipeline.teaching.asking import LocalTeacher
    from pipeline.teaching.filtering import LabelledSource

_SCORED_PAIRS = 50


class Label(Stage):
    name = "label"
    outputs = (LABELS,)

    def inputs(self) -> dict[str, Any]:
        run = self.run
        inputs = run.settings("teacher")
        if teacher_kind(run.config) == "run":
            inputs["teacher.name"] = teacher_export(run).id
        return inputs | {
            "the teacher": digest_value(run.finished("teach").outputs),
            "the records": digest_value(run.finished("prepare").outputs),
        }

    def why_unusable(self) -> str | None:
        try:
            return super().why_unusable()
        except InputError:  # The labels outlive the run folder that wrote them.
            if (stamp := self.run.stamp(self.name)) is None:
                raise
            return self.why_stale(stamp.inputs)

    def execute(self, inputs: dict[str, Any]) -> dict[str, Any]:
        from beam_jobs.labelling.answers import FAILURES
        from pipeline.teaching.filtering import count_labels, describe_counts, write_labels

        require_data_files(self.run)
        run, is_self = self.run, teacher_kind(self.run.config) == "self"
        seconds = 60 * time_shares.minutes_left(run, time_shares.UNTIL_LABELLED, "teach")
        deadline = math.inf if run.config.train.steps else time.time() + seconds
        dev = scored_rows(run)["dev"]
        alone = _local(run.folder / TEACHER / PAIRS_ALONE_MODEL, run.config.decode)
        name = f"the pairs alone, {run.finished('teach').result['steps']['alone']:,} steps"
        scores = {name: self._scores(alone.ask(_sources(dev), _cache(run)), dev)}
        # No dev source is sent away, so a server is tried on training pairs that it is not shown.
        is_remote = teacher_kind(run.config) == "url"
        count = min(_SCORED_PAIRS, run.config.teacher.most_requests // 10)
        judged = _examples(run)[:count] if is_remote else dev
        labels, answers = label_sources(run, deadline, _sources(judged))
        if judged := [row for row in judged if answers[row.source].problem != "no time left"]:
            name = f"the teacher, on {len(judged)} training pairs" if is_remote else "the teacher"
            scores[name] = self._scores(answers, judged)

        counts, kept = count_labels(labels), [x for x in labels if not x.answer.problem]
        say(f"label: {describe_counts(counts)}")
        if counts["dropped"].keys() & FAILURES:
            stamp = run.folder / STAMPS / f"{self.name}.json"
            say(f"label: to ask again for the rows that failed, delete {stamp} and run again")
        start = student_start(run)
        with atomic_directory(run.folder / LABELS) as out:
            write_labels(out / "labelled.jsonl", kept)
            write_labels(out / "dropped.jsonl", [x for x in labels if x.answer.problem])
            pairs = [(label.source, label.answer.text) for label in kept]
            prepare_records(run.config, out / RECORDS, start, run.beam_options, pairs, not is_self)
        return counts | {"scores": scores}

    def _scores(self, answers: "Mapping[str, Answer]", rows: "list[Row]") -> dict[str, float]:
        outputs = [answers[row.source].text for row in rows]
        return self.run.task.scores(outputs, rows, self.run.records)


def label_sources(
    run: Run, deadline: float = math.inf, judged: Sequence[str] = ()
) -> "tuple[list[LabelledSource], dict[str, Answer]]":
    """The unlabelled sources with their filtered answers, and the answers to the `judged` ones."""
    from beam_jobs.prepare.unlabelled import stored_unlabelled
    from keras_copy.data.target_forms import TargetForm
    from pipeline.teaching.asking import RemoteTeacher
    from pipeline.teaching.filtering import filter_labels

    config, kind = run.config, teacher_kind(run.config)
    sources = list(stored_unlabelled(run.records))
    pairs = [(row.source, row.targets[0]) for row in _examples(run)]
    form = TargetForm(vocabulary_of(run.records).schema, config.decode.pattern)
    if kind == "url":
        remote = RemoteTeacher(config.teacher, pairs, form, run.may_send)
        answers = remote.ask(
            [*judged, *sources], (run.answers_folder or run.folder) / ANSWERS, deadline
        )
    else:
        if kind == "run":
            export = teacher_export(run)
            export.find_own_head()
            local = _local(export.keras_file, DecodeSettings(**export.metadata["decode"]))
        else:
            local = _local(run.folder / TEACHER / MODEL, config.decode)
        say(f"label: the teacher is writing targets for {len(sources):,} sources")
        answers = local.ask(judged, _cache(run))
        answers |= local.ask(sources, _cache(run), deadline, run.beam_options)
    labelled = {source: answers[source] for source in sources}
    return filter_labels(labelled, pairs, form, config.teacher.keep), answers


def check_teacher_works(run: Run) -> None:
    """Before any time is spent on training."""
    kind = teacher_kind(run.config)
    if kind == "run" and not run.stamp("label"):
        teacher_export(run)
    if kind == "url" and not find_spec("openai"):
        raise InputError("A teacher at a URL needs the extra teacher: pip install '.[teacher]'")


def teacher_export(run: Run) -> ExportedModel:
    """The served version of the run folder that is the teacher."""
    if Path(run.config.teacher.name) == run.folder.resolve():
        raise InputError("A run cannot be its own teacher. Leave out --teacher for self-training.")
    export = ExportedModel.find(run.config.teacher.name)
    if export.metadata["task"] != "text":
        raise InputError(f"{export.folder} is a model of point sets. Give a teacher of text.")
    return export


def _local(file: Path, decode: DecodeSettings) -> "LocalTeacher":
    from pipeline.teaching.asking import LocalTeacher

    return LocalTeacher(file, digest_file(file), decode)


def _cache(run: Run) -> Path:
    """A local teacher's answers are needed only to go on after a kill, like checkpoints."""
    return run.folder / TRAINING / "label" / ANSWERS


def _examples(run: Run) -> "list[Row]":
    from beam_jobs.prepare.data_checks import EXAMPLES, read_rows

    return read_rows(run.records, EXAMPLES)


def _sources(rows: "Sequence[Row]") -> list[str]:
    return [row.source for row in rows]
