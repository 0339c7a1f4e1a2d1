"""Having a run's teacher label its unlabelled sources."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from beam_jobs.labelling.answers import Answer
from beam_jobs.prepare.stored_rows import EXAMPLES, read_split
from beam_jobs.prepare.unlabelled import stored_unlabelled
from beam_jobs.readers import Row
from keras_copy.settings import DecodeSettings
from keras_copy.tasks.text_task import task_of
from pipeline.console import say
from pipeline.run_folder.fingerprints import digest_file
from pipeline.run_folder.run import ANSWERS, MODEL, TEACHER, TRAINING, Run
from pipeline.tasks.text_records import vocabulary_of
from pipeline.teachers.checks import teacher_export
from pipeline.teachers.filtering import LabelledSource, filter_labels

if TYPE_CHECKING:
    from pipeline.teachers.asking import LocalTeacher


def label_sources(
    run: Run, deadline: float = math.inf, judged: Sequence[str] = ()
) -> tuple[list[LabelledSource], dict[str, Answer]]:
    """The unlabelled sources with their filtered answers, and the answers to the `judged` ones."""
    from pipeline.teachers.asking import RemoteTeacher

    config, kind = run.config, run.config.teacher_kind
    sources = list(stored_unlabelled(run.records))
    pairs = [(row.source, row.targets[0]) for row in example_rows(run)]
    task = task_of(config.text, targets := vocabulary_of(run.records).targets, config.decode)
    if kind == "url":
        remote = RemoteTeacher(config.teacher, pairs, targets.schema, run.may_send)
        answers = remote.ask(
            [*judged, *sources], (run.answers_folder or run.folder) / ANSWERS, deadline
        )
    else:
        if kind == "run":
            export = teacher_export(run)
            export.find_own_head()
            local = local_teacher(export.keras_file, DecodeSettings(**export.metadata["decode"]))
        else:
            local = local_teacher(run.folder / TEACHER / MODEL, config.decode)
        say(f"label: the teacher is writing targets for {len(sources):,} sources")
        answers = local.ask(judged, local_answers(run))
        answers |= local.ask(sources, local_answers(run), deadline, run.beam_options)
    labelled = {source: answers[source] for source in sources}
    return filter_labels(labelled, pairs, task, config.teacher.keep), answers


def local_teacher(file: Path, decode: DecodeSettings) -> "LocalTeacher":
    from pipeline.teachers.asking import LocalTeacher

    return LocalTeacher(file, digest_file(file), decode)


def local_answers(run: Run) -> Path:
    """A local teacher's answers are needed only to go on after a kill, like checkpoints."""
    return run.folder / TRAINING / "label" / ANSWERS


def example_rows(run: Run) -> list[Row]:
    return read_split(run.records, EXAMPLES)
