"""A repository's storage in a folder. Every change that a server can see is one rename."""

import fcntl
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from keras_copy.errors import InputError
from keras_copy.storage import files as artifacts


class FolderStorage:
    def __init__(self, path: Path) -> None:
        self.path = path

    def names(self) -> list[str]:
        """Of the children, among which are the versions."""
        return [path.name for path in self.path.glob("*")]

    def fetch(self, names: Iterable[str]) -> list[Path]:
        """These versions as folders on this machine."""
        return [self.path / name for name in names]

    def adding(self, name: str) -> AbstractContextManager[Path]:
        """Yields an empty folder, which becomes the version `name` if the block succeeds."""
        return artifacts.atomic_directory(self.path / name)

    def rename(self, name: str, new_name: str) -> None:
        (self.path / name).rename(self.path / new_name)

    def remove(self, name: str) -> None:
        self.rename(name, hidden := artifacts.PARTIAL_PREFIX + name)
        shutil.rmtree(self.path / hidden)

    def record_names(self) -> list[str]:
        return [path.name for path in self.path.glob("history/*")]

    def read_record(self, name: str) -> bytes:
        return (self.path / "history" / name).read_bytes()

    def write_record(self, name: str, content: bytes, new: bool) -> None:
        """`new` says that the record must not exist yet, of which the lock makes sure."""
        with artifacts.atomic_file(self.path / "history" / name) as scratch:
            scratch.write_bytes(content)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the only writer, and clear away what killed writers left."""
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
