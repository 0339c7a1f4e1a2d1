"""Numbered model versions, as TensorFlow Serving reads them. Imports no TensorFlow.

    3/  4/            versions; a server takes the highest
    withdrawn-5/      rolled back; servers ignore names that are not numbers
    history/5.json    a record of every number ever given out

They lie in a folder or on S3. Writers take turns under a lock, and readers need none.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from keras_copy.errors import InputError
from keras_copy.storage import files as artifacts
from keras_copy.storage import s3
from keras_copy.storage.files import PathLike
from serving.repository.bucket import BucketStorage
from serving.repository.folder import FolderStorage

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
        self._storage: FolderStorage | BucketStorage
        if not artifacts.is_url(path):
            self._storage = FolderStorage(Path(path))
        elif s3.is_s3(url := artifacts.url_text(path)):
            self._storage = BucketStorage(url)
        else:
            raise InputError(
                f"{url} is not a folder or an s3:// URL, and models are kept nowhere else. Use a "
                "local or mounted folder, and copy to or from there."
            )
        self.path: Any = self._storage.path
        """The folder as a `Path`, or the URL as a string."""

    @classmethod
    def find(cls, path: PathLike) -> "Repository":
        """The repository at `path`, or that of the run folder `path`. It must hold a version."""
        given = cls(path)
        for repository in (cls(os.path.join(given.path, "serving")), given):
            if repository.versions():
                return repository
        if isinstance(given.path, Path) and not given.path.exists():
            raise InputError(f"{path} does not exist. Give the folder that `keras-copy run` wrote.")
        raise InputError(
            f"{given.path} holds no model version. Give a run folder or a model repository, and "
            "finish `keras-copy run` there first."
        )

    def folders(self) -> dict[int, Path]:
        """The versions that a server can load, oldest first. Those on S3 are downloaded."""
        live = self._live()
        return dict(zip(live, self._storage.fetch(live.values()), strict=True))

    def versions(self) -> list[int]:
        return list(self._live())

    def current(self) -> Path | None:
        """The version that a server takes by default. One on S3 is downloaded."""
        return next(iter(self._storage.fetch(list(self._live().values())[-1:])), None)

    def history(self) -> list[Version]:
        """Every version that there has been, oldest first."""
        states: dict[int, State] = dict.fromkeys(self._recorded(), "removed")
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
        if not is_saved_model(artifacts.local_path(export, "The export")):
            raise InputError(f"{export} is not a SavedModel. Run `keras-copy export` first.")
        digest = _digest(Path(export))
        with self._storage.writing():
            live = self.versions()
            if live and self._record(live[-1]).get("sha256") == digest:
                number = live[-1]
            else:
                self.refuse_withdrawn(export)
                number = self._publish(Path(export), digest, scores or {})
            if keep is not None:
                self._prune(keep)
        return number

    def rollback(self, to: int | None = None) -> int:
        """Serve version `to`, by default the one before the current, and withdraw those above it.

        `to` may itself be a withdrawn version, which undoes a rollback.
        """
        with self._storage.writing():
            live = self._live()
            stored = self._withdrawn() | live
            if to is None:
                if len(live) < 2:
                    raise InputError(f"{self.path} has no earlier version to roll back to.")
                to = list(live)[-2]
            if to not in stored:
                choices = ", ".join(map(str, sorted(stored)))
                raise InputError(f"{self.path} has no version {to}. Choose one of: {choices}.")
            [folder] = self._storage.fetch([stored[to]])
            if self._record(to).get("sha256") not in (None, _digest(folder)):
                raise InputError(
                    f"{self.path}/{stored[to]} has changed since its push. Choose another version."
                )
            if to not in live:
                self._storage.rename(stored[to], str(to))
            # The highest goes last, so that a server never takes a version in between.
            for number in (n for n in live if n > to):
                self._write_record(number, self._record(number) | {"withdrawn": True})
                self._storage.rename(live[number], f"{_WITHDRAWN}{number}")
            self._write_record(to, self._record(to) | {"withdrawn": False})
        return to

    def _publish(self, export: Path, digest: str, scores: Mapping[str, float]) -> int:
        number = 1 + max([0, *self._recorded(), *self._withdrawn(), *self._live()])
        with self._storage.adding(str(number)) as scratch:
            shutil.copytree(export, scratch, dirs_exist_ok=True)
            if problem := verify(scratch):
                raise InputError(f"{export} was not pushed, because it does not run: {problem}")
            # The record goes first: a kill may then waste a number, but cannot free one.
            pushed = datetime.now(UTC).isoformat(timespec="seconds")
            record = {"pushed": pushed, "sha256": digest, "scores": dict(scores)}
            self._write_record(number, record, new=True)
        return number

    def refuse_withdrawn(self, export: PathLike) -> None:
        """Raise `Withdrawn` if this export was rolled back here."""
        digest = _digest(artifacts.local_path(export, "The export"))
        for number in self._recorded():
            record = self._record(number)
            if record.get("withdrawn") and record.get("sha256") == digest:
                raise Withdrawn(
                    f"This model is version {number} of {self.path}, which was rolled back. Train "
                    f"a new one, or bring it back with `keras-copy rollback --to {number}`."
                )

    def _prune(self, keep: int) -> None:
        oldest = self.versions()[-keep:][0]
        for number, name in [*self._withdrawn().items(), *self._live().items()]:
            if number < oldest:
                self._storage.remove(name)

    def _live(self) -> dict[int, str]:
        return _numbered(self._storage.names())

    def _withdrawn(self) -> dict[int, str]:
        return _numbered(self._storage.names(), prefix=_WITHDRAWN)

    def _recorded(self) -> dict[int, str]:
        return _numbered(self._storage.record_names(), suffix=".json")

    def _record(self, number: int) -> dict[str, Any]:
        try:
            content = self._storage.read_record(f"{number}.json")
        except FileNotFoundError:
            return {}
        return artifacts.parse_json(content, FORMAT_VERSION, f"{self.path}/history/{number}.json")

    def _write_record(self, number: int, record: Mapping[str, Any], new: bool = False) -> None:
        content = artifacts.dump_json(record, FORMAT_VERSION)
        self._storage.write_record(f"{number}.json", content, new)


def is_saved_model(path: PathLike) -> bool:
    return (Path(path) / "saved_model.pb").is_file()


def resolve(path: PathLike) -> Path:
    """The SavedModel that `path` means: itself, or a repository's or run folder's served one."""
    if is_saved_model(path):
        return Path(path)
    current = Repository.find(path).current()
    assert current  # Neither a rollback nor a push removes the last version.
    return current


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


def _numbered(names: Iterable[str], prefix: str = "", suffix: str = "") -> dict[int, str]:
    """The names that are prefix, number, suffix, in the numbers' order."""
    pattern = re.compile(f"{prefix}([0-9]+){re.escape(suffix)}")
    return dict(sorted((int(m[1]), name) for name in names if (m := pattern.fullmatch(name))))


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(p for p in folder.rglob("*") if p.is_file()):
        with path.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").digest()
        digest.update(os.fsencode(path.relative_to(folder)) + b"\0" + content)
    return digest.hexdigest()
