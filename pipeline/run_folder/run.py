"""A run: its config, the layout of its folder, and the lock on it."""

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from keras_copy.errors import InputError
from keras_copy.storage import migrations
from keras_copy.storage.files import atomic_file, local_path, read_json, recover, write_json
from pipeline.config import RunConfig, dump_config
from pipeline.config.schema import default_settings
from pipeline.exported_model import ExportedModel
from pipeline.tasks import task_for_records
from pipeline.tasks.task import Task
from serving.repository import Repository

FORMAT_VERSION = 1
ANSWERS = "answers.sqlite"
CONFIG = "config.yaml"
EXPORT = "export"
LABELS = "labels"
METRICS = "metrics.json"
MODEL = "model.keras"
PAIRS_ALONE_MODEL = "pairs-alone.keras"
PREDICTIONS = "predictions"
PREVIOUS = "previous"
RECORDS = "records"
REPORT = "report.html"
SERVING = "serving"
STAMPS = "stages"
TEACHER = "teacher"
TFLITE = "model.tflite"
TO_CHECK = "to-check.csv"
TO_LABEL = "to-label.csv"
TRAINING = "training"
_OURS = (CONFIG, EXPORT, METRICS, MODEL, PREDICTIONS, PREVIOUS, RECORDS, REPORT, SERVING, TFLITE)


@dataclass(frozen=True)
class Stamp:
    """What a finished stage read and wrote. It is written last, so it proves the stage whole."""

    inputs: dict[str, Any]
    """Settings by name, and digests of what was read. Once read, it has every setting."""
    outputs: dict[str, str]
    """The digest of each file, by its path in the run folder."""
    result: dict[str, Any]
    seconds: float


@dataclass(frozen=True)
class Run:
    """A config at work in a folder."""

    folder: Path
    config: RunConfig
    beam_options: Sequence[str] = ()
    may_send: bool = True
    """Whether the user has named the teacher's URL. A saved config may be someone else's."""
    answers_folder: Path | None = None
    """Where a server's answers are cached, if several runs share them."""

    def check_paths(self, stages: Sequence[str]) -> None:
        """Refuse URLs where only files will do, and files where the workers need URLs."""
        local_path(self.folder, "--out")
        for name in self.task.local_files:
            if path := getattr(self.config.data, name):
                local_path(path, f"data.{name}")
        if pretrained := self.config.model.pretrained:
            local_path(pretrained, "model.pretrained")
        if self.beam_options:
            from beam_jobs.runners.options import use_options

            options = use_options(self.beam_options)
            if "prepare" in stages and "train" not in self.task.local_files:
                options.check_reachable(self.config.data.train)

    @property
    def task(self) -> Task:
        """Until prepare has told what the targets are, as far as the config alone tells."""
        return task_for_records(self.config, self.records)

    def settled(self) -> "Run":
        """With the architecture that suits its records. It is saved so, and then stays."""
        return replace(self, config=self.task.settled(self.config))

    @cached_property
    def start(self) -> ExportedModel | None:
        """The model that training starts from."""
        return ExportedModel.find(self.config.init_from) if self.config.init_from else None

    @property
    def records(self) -> Path:
        return self.folder / RECORDS

    @property
    def has_teacher(self) -> bool:
        return self.config.teacher_kind != "none"

    @property
    def candidate(self) -> ExportedModel:
        return ExportedModel(self.folder / EXPORT)

    @property
    def repository(self) -> Repository:
        return Repository(self.folder / SERVING)

    @property
    def shared_repository(self) -> Repository | None:
        path = self.config.release.repository
        return Repository(path) if path else None

    def served(self) -> ExportedModel | None:
        """The version that a candidate must match: the shared repository's, or else the run's."""
        shared = self.shared_repository
        folder = (shared and shared.current()) or self.repository.current()
        return ExportedModel(folder) if folder else None

    def stamp(self, stage: str) -> Stamp | None:
        path = self.folder / STAMPS / f"{stage}.json"
        if not path.exists():
            return None
        return Stamp(**migrations.stamp(stage, read_json(path, FORMAT_VERSION), default_settings()))

    def finished(self, stage: str) -> Stamp:
        """The stamp of a stage that must have run."""
        if stamp := self.stamp(stage):
            return stamp
        raise InputError(f"Run `keras-copy {stage}` in {self.folder} first, or `keras-copy run`.")

    def write_stamp(self, stage: str, stamp: Stamp) -> None:
        write_json(self.folder / STAMPS / f"{stage}.json", asdict(stamp), FORMAT_VERSION)

    def write_config(self) -> None:
        with atomic_file(self.folder / CONFIG) as scratch:
            scratch.write_text(dump_config(self.config), encoding="utf-8")


def records_beside(model: Path) -> Path | None:
    """Those of the run folder that is `model`, or that holds that export or TFLite file."""
    model = model.absolute()
    runs = (x for x in (model, *model.parents[:2]) if (x / STAMPS).is_dir())
    return next((run / RECORDS for run in runs), None)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only writer in a run folder, and clear away what killed writers left there."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out {folder} is a file. Give a folder.")
    if not (folder / STAMPS / "lock").exists():
        for name in (*_OURS, LABELS, STAMPS, TEACHER, TRAINING):
            if _has_content(folder / name):
                raise InputError(
                    f"{folder} is not a run folder, and a run would overwrite {name} in it. "
                    "Give --out a new or empty folder."
                )
    (folder / STAMPS).mkdir(parents=True, exist_ok=True)
    with (folder / STAMPS / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # Freed when its holder dies.
        except BlockingIOError:
            raise InputError(
                f"Another run is at work in {folder}. Wait for it, or give another --out."
            ) from None
        for place in (folder, folder / STAMPS, folder / PREVIOUS):
            recover(place)
        yield


def _has_content(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists()
