"""Having a run's teacher label its unlabelled sources."""

import math
from collections.abc import Sequence

from beam_jobs.labelling.answers import Answer
from beam_jobs.prepare.stored_rows import EXAMPLES, read_split
from beam_jobs.prepare.unlabelled import stored_unlabelled
from keras_copy.settings import DecodeSettings
from keras_copy.tasks.text_task import task_of
from pipeline.console import say
from pipeline.run_folder.run import ANSWERS, MODEL, TEACHER, Run
from pipeline.tasks.text_records import vocabulary_of
from pipeline.teachers.checks import teacher_export
from pipeline.teachers.filtering import LabelledSource, filter_labels

_MOST_PAIRS = 2000


def label_sources(
    run: Run, deadline: float = math.inf, judged: Sequence[str] = ()
) -> tuple[list[LabelledSource], dict[str, Answer]]:
    """The unlabelled sources with their filtered answers, and the answers to the `judged` ones."""
    from pipeline.teachers.asking import RemoteTeacher, ask_model

    config, kind = run.config, run.config.teacher_kind
    sources = list(stored_unlabelled(run.records))
    pairs = [
        (row.source, row.targets[0]) for row in read_split(run.records, EXAMPLES)[:_MOST_PAIRS]
    ]
    task = task_of(config.text, targets := vocabulary_of(run.records).targets, config.decode)
    if kind == "url":
        remote = RemoteTeacher(config.teacher, pairs, targets.schema, run.may_send)
        answers = remote.ask(
            [*judged, *sources], (run.answers_folder or run.folder) / ANSWERS, deadline
        )
    else:
        file, decode = run.folder / TEACHER / MODEL, config.decode
        if kind == "run":
            export = teacher_export(run)
            export.find_own_head()
            file, decode = export.keras_file, DecodeSettings(**export.metadata["decode"])
        say(f"label: the teacher is writing targets for {len(sources):,} sources")
        answers = ask_model(file, decode, judged, run)
        answers |= ask_model(file, decode, sources, run, deadline, run.beam_options)
    labelled = {source: answers[source] for source in sources}
    return filter_labels(labelled, pairs, task, config.teacher.keep), answers
