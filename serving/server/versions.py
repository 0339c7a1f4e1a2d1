"""Keeps the chosen versions of a repository loaded, and swaps them with no gap.

A new version answers only after its warm-up, and the old one until then. A retired version is
freed when the last request that holds it ends.
"""

import gc
import logging
import threading
import time
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from grpc import StatusCode

from keras_copy.errors import InputError
from keras_copy.storage.files import PathLike, local_path
from serving.loading import open_folder
from serving.repository import Repository, is_saved_model
from serving.runtime import EngineName
from serving.runtime.hybrid import HybridEngine
from serving.server.refusal import Refusal
from serving.server.settings import ModelChoice
from serving.server.target import Model

_RETRY_SECONDS = 60
_RETRIES = 5

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Status:
    state: Literal["LOADING", "AVAILABLE", "END"]
    code: StatusCode = StatusCode.OK
    message: str = ""


@dataclass(frozen=True)
class _Failure:
    files: Hashable
    time: float
    attempts: int


class Versions:
    """Loads what `choice` asks for from a run folder, a repository or a single SavedModel."""

    def __init__(self, path: PathLike, choice: ModelChoice, engine: EngineName = "auto") -> None:
        self._engine = engine
        self._path, self._choice = local_path(path, "The model to serve"), choice
        self._repository = None if is_saved_model(path) else Repository.find(path)
        # Only `refresh` writes these two, and it replaces them whole, so readers need no lock.
        self.loaded: dict[int, Model] = {}
        self.statuses: dict[int, Status] = {}
        self._failures: dict[int, _Failure] = {}
        self._retired = False
        if missing := sorted(set(choice.versions) - self._folders().keys()):
            raise InputError(f"{path} has no version {missing[0]}. See `keras-copy versions`.")
        self.refresh()
        if not self.loaded or set(choice.versions) - self.loaded.keys():
            problems = ((n, s.message.rstrip(".")) for n, s in self.statuses.items() if s.message)
            failed = "; ".join(f"{number}: {message}" for number, message in problems)
            raise InputError(f"{path} cannot be served (version {failed}). Export the model again.")

    def watch(self, seconds: float, stop: threading.Event) -> None:
        """Follow the repository until `stop` is set."""
        while not stop.wait(seconds):
            try:
                self.refresh()
            except OSError as error:
                logger.warning("Cannot read %s, so nothing changes: %s", self._path, error)

    def refresh(self) -> None:
        """Serve the newest of the chosen versions that work. If none does, change nothing."""
        if self._retired:
            gc.collect()  # A graph is full of cycles, and would otherwise linger.
            self._retired = False
        chosen = self._choice.versions
        wanted: list[int] = []
        for number, folder in reversed(self._folders().items()):
            due = number in chosen if chosen else len(wanted) < self._choice.latest
            if due and (number in self.loaded or self._load(number, folder)):
                wanted.append(number)
        if wanted and (retired := self.loaded.keys() - wanted):
            self.loaded = {number: self.loaded[number] for number in wanted}
            self.statuses = self.statuses | dict.fromkeys(retired, Status("END"))
            self._retired = True
            logger.info("Retired version %s.", ", ".join(map(str, sorted(retired))))

    def _folders(self) -> dict[int, Path]:
        if self._repository is not None:
            return self._repository.folders()
        name = self._path.resolve().name
        return {int(name) if name.isdecimal() else 1: self._path}

    def _load(self, number: int, folder: Path) -> bool:
        """Try `folder`, unless it has just failed and its files are still the same."""
        if number >= 2**63:  # No request could name it.
            return False
        files, attempts = _describe_files(folder), 0
        if (failure := self._failures.get(number)) and failure.files == files:
            if failure.attempts > _RETRIES or time.monotonic() < failure.time + _RETRY_SECONDS:
                return False
            attempts = failure.attempts
        self.statuses = self.statuses | {number: Status("LOADING")}
        try:
            model = _warmed_up(folder, self._engine)
        except Exception as error:  # Whatever is wrong with it, the others go on serving.
            refusal = Refusal.of(error)
            message = " ".join(str(refusal).split())
            self._failures[number] = _Failure(files, time.monotonic(), attempts + 1)
            self.statuses = self.statuses | {number: Status("END", refusal.code, message)}
            self._retired = True
            logger.warning("Version %d does not load: %s", number, message)
            return False
        self._failures.pop(number, None)
        self.loaded = self.loaded | {number: model}
        self.statuses = self.statuses | {number: Status("AVAILABLE")}
        engine = "LiteRT" if isinstance(model, HybridEngine) else "TensorFlow"
        logger.info("Serving version %d of %s with %s.", number, self._choice.name, engine)
        return True


def _warmed_up(folder: Path, engine: EngineName) -> Model:
    model = open_folder(folder, engine)
    if isinstance(model, HybridEngine):
        model.warm_up()
    else:
        from serving.export.warmup import replay_warmup

        replay_warmup(model, folder)
    return model


def _describe_files(folder: Path) -> Hashable:
    """Changes while someone copies into `folder`."""
    stats = ((path, path.lstat()) for path in folder.rglob("*"))
    return frozenset((path, stat.st_size, stat.st_mtime_ns) for path, stat in stats)
