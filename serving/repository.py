"""A folder of numbered model versions, as TensorFlow Serving reads it. Imports no TensorFlow.

    3/  4/            versions; a server takes the highest
    withdrawn-5/      rolled back; servers ignore names that are not numbers
    history/5.json    a record of every number ever given out

Every change that a server can see is one rename, and writers take turns under a file lock.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from keras_copy import artifacts
from keras_copy.artifacts import PathLike
from keras_copy.errors import InputError

FORMAT_VERSION = 1
_WITHDRAWN = "withdrawn-"
_VERIFY_SECONDS = 600

State = Literal["served", "kept", "withdrawn", "removed"]


class Withdrawn(InputError):
    """The export was pushed before and rolled back, so it stays out."""


@dataclass(frozen=True)
class Version:
    """A line of a repository's history."""

    number: int
    state: State
    pushed: str | None
    """UTC in ISO 8601, or None for a folder that was put there by other means."""
    scores: Mapping[str, float]


class Repository:
    """The versions of one model. Several processes may read and write it at once."""

    def __init__(self, path: PathLike) -> None:
        if "://" in str(path):
            raise InputError(
                f"{path} is not a folder. Publishing needs an atomic rename, which object stores "
                "lack: push to a local or mounted folder, and copy from there."
            )
        self.path = Path(path)

    @classmethod
    def find(cls, path: PathLike) -> "Repository":
        """The repository at `path`, or that of the run folder `path`. It must hold a version."""
        for repository in (cls(Path(path) / "serving"), cls(path)):
            if repository.versions():
                return repository
        if not Path(path).exists():
            raise InputError(f"{path} does not exist. Give the folder that `keras-copy run` wrote.")
        raise InputError(
            f"{path} holds no model version. Give a run folder or a model repository, and finish "
            "`keras-copy run` there first."
        )

    def folders(self) -> dict[int, Path]:
        """The versions that a server can load, oldest first."""
        return _numbered(self.path)

    def versions(self) -> list[int]:
        return list(self.folders())

    def current(self) -> Path | None:
        """The version that a server takes by default."""
        return next(reversed(self.folders().values()), None)

    def history(self) -> list[Version]:
        """Every version that there has been, oldest first."""
        states: dict[int, State] = dict.fromkeys(self._record_files(), "removed")
        states |= dict.fromkeys(self._withdrawn(), "withdrawn")
        live = self.versions()
        for number in live:
            states[number] = "served" if number == live[-1] else "kept"
        records = {number: self._record(number) for number in sorted(states)}
        return [
            Version(number, states[number], record.get("pushed"), record.get("scores", {}))
            for number, record in records.items()
        ]

    def push(
        self, export: PathLike, keep: int | None = None, scores: Mapping[str, float] | None = None
    ) -> int:
        """Publish a copy of the SavedModel `export` once it has worked in a fresh process.

        Returns its number, and keeps the newest `keep` versions. Pushing the served model again
        adds nothing, so an interrupted push can be repeated.
        """
        if keep is not None and keep < 1:
            raise InputError(f"Cannot keep {keep} versions. Keep at least 1.")
        if not is_saved_model(export):
            raise InputError(f"{export} is not a SavedModel. Run `keras-copy export` first.")
        digest = _digest(Path(export))
        with self._writing():
            live = self.versions()
            if live and self._record(live[-1]).get("sha256") == digest:
                number = live[-1]
            else:
                self._refuse_withdrawn(digest)
                number = self._publish(Path(export), digest, scores or {})
            if keep is not None:
                self._prune(keep)
        return number

    def rollback(self, to: int | None = None) -> int:
        """Serve version `to`, by default the one before the current, and withdraw those above it.

        `to` may itself be a withdrawn version, which undoes a rollback.
        """
        with self._writing():
            live = self.folders()
            stored = self._withdrawn() | live
            if to is None:
                if len(live) < 2:
                    raise InputError(f"{self.path} has no earlier version to roll back to.")
                to = list(live)[-2]
            if to not in stored:
                choices = ", ".join(map(str, sorted(stored)))
                raise InputError(f"{self.path} has no version {to}. Choose one of: {choices}.")
            if self._record(to).get("sha256") not in (None, _digest(stored[to])):
                raise InputError(
                    f"{stored[to]} has changed since its push. Choose another version."
                )
            if to not in live:
                stored[to].rename(self.path / str(to))
            # The highest goes last, so that a server never takes a version in between.
            for number in (n for n in live if n > to):
                self._write_record(number, self._record(number) | {"withdrawn": True})
                live[number].rename(self.path / f"{_WITHDRAWN}{number}")
            self._write_record(to, self._record(to) | {"withdrawn": False})
        return to

    def _publish(self, export: Path, digest: str, scores: Mapping[str, float]) -> int:
        number = 1 + max([0, *self._record_files(), *self._withdrawn(), *self.folders()])
        with artifacts.atomic_directory(self.path / str(number)) as scratch:
            shutil.copytree(export, scratch, dirs_exist_ok=True)
            if problem := verify(scratch):
                raise InputError(f"{export} was not pushed, because it does not run: {problem}")
            # The record goes first: a kill may then waste a number, but cannot free one.
            pushed = datetime.now(UTC).isoformat(timespec="seconds")
            self._write_record(number, {"pushed": pushed, "sha256": digest, "scores": dict(scores)})
        return number

    def refuse_withdrawn(self, export: PathLike) -> None:
        """Raise `Withdrawn` if this export was rolled back here."""
        self._refuse_withdrawn(_digest(Path(export)))

    def _refuse_withdrawn(self, digest: str) -> None:
        for number in self._record_files():
            record = self._record(number)
            if record.get("withdrawn") and record.get("sha256") == digest:
                raise Withdrawn(
                    f"This model is version {number} of {self.path}, which was rolled back. Train "
                    f"a new one, or bring it back with `keras-copy rollback --to {number}`."
                )

    def _prune(self, keep: int) -> None:
        oldest = self.versions()[-keep:][0]
        for number, folder in (self._withdrawn() | self.folders()).items():
            if number < oldest:  # Renamed first, so that no server sees half a version.
                shutil.rmtree(folder.rename(self.path / f"{artifacts.PARTIAL_PREFIX}{number}"))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            (self.path / "history").mkdir(parents=True, exist_ok=True)
            lock = (self.path / ".lock").open("a")
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise InputError(
                f"Cannot write to {self.path} ({error.strerror}). Give a writable folder."
            ) from None
        with lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # The system frees it when its holder dies.
            artifacts.recover(self.path)
            artifacts.recover(self.path / "history")
            yield

    def _withdrawn(self) -> dict[int, Path]:
        return _numbered(self.path, prefix=_WITHDRAWN)

    def _record_files(self) -> dict[int, Path]:
        return _numbered(self.path / "history", suffix=".json")

    def _record(self, number: int) -> dict[str, Any]:
        path = self.path / "history" / f"{number}.json"
        return artifacts.read_json(path, FORMAT_VERSION) if path.exists() else {}

    def _write_record(self, number: int, record: Mapping[str, Any]) -> None:
        artifacts.write_json(self.path / "history" / f"{number}.json", record, FORMAT_VERSION)


def is_saved_model(path: PathLike) -> bool:
    return (Path(path) / "saved_model.pb").is_file()


def resolve(path: PathLike) -> Path:
    """The SavedModel that `path` means: itself, or a repository's or run folder's served one."""
    if is_saved_model(path):
        return Path(path)
    return list(Repository.find(path).folders().values())[-1]


def verify(folder: PathLike) -> str | None:
    """Load `folder` in a fresh process and replay its warm-up. Returns what went wrong, if any."""
    # -P: a run folder has a `serving` of its own, which must not shadow this package.
    command = [sys.executable, "-P", "-m", "serving.export.warmup", os.path.abspath(folder)]
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_VERIFY_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"it gave no answer in {_VERIFY_SECONDS} seconds"
    if done.returncode < 0:
        return f"the process that loaded it died of signal {-done.returncode}"
    if done.returncode > 0:
        return done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
    return None


def _numbered(folder: Path, prefix: str = "", suffix: str = "") -> dict[int, Path]:
    """The children of `folder` that are named prefix, number, suffix, in the numbers' order."""
    found = {}
    for path in folder.glob(f"{prefix}*{suffix}"):
        digits = path.name.removeprefix(prefix).removesuffix(suffix)
        if digits.isascii() and digits.isdigit():
            found[int(digits)] = path
    return dict(sorted(found.items()))


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(p for p in folder.rglob("*") if p.is_file()):
        with path.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").digest()
        digest.update(os.fsencode(path.relative_to(folder)) + b"\0" + content)
    return digest.hexdigest()
