"""What the stages and the commands do for each task, under the names that `keras_copy` has."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from keras_copy.errors import InputError
from pipeline.tasks.task import Task

if TYPE_CHECKING:
    from pipeline.config import RunConfig

TASKS = {
    "free_text": "free_text:FreeText",
    "extraction": "extraction.task:Extraction",
    "editing": "editing:Editing",
    "points": "points.task:Points",
}


def task_for_records(config: "RunConfig", records: Path) -> Task:
    """That of a run, whose `records` may not be there yet."""
    if config.task != "text":
        return _task("points", config.task)
    from beam_jobs.prepare.report import PrepareReport
    from keras_copy.tasks.text_task import task_of
    from keras_copy.text.vocabulary.targets import Targets

    is_prepared = (records / "vocabulary.json").exists()
    kind = PrepareReport.load(records).target_kind if is_prepared else None
    return _task(task_of(config.text, Targets(kind), config.decode).name, kind)


def task_for_export(metadata: Mapping[str, Any]) -> Task:
    return _task(metadata["task_name"], metadata["target_kind"], metadata)


def _task(name: str, kind: str | None, metadata: Mapping[str, Any] | None = None) -> Task:
    if name not in TASKS:
        raise InputError(f"This release knows no task {name!r}. Upgrade keras-copy.")
    return resolve_name(f"{__name__}.{TASKS[name]}")(kind, metadata)
