"""A scratch folder that all workers of a job can reach.

Rows travel between steps through it, and Beam carries their names. Both the embedded runner and
Dask hold whole collections in memory, which a corpus would not fit.
"""

import itertools
import os
import pickle
import shutil
import struct
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from beam_jobs.readers import storage
from keras_copy.storage.files import PARTIAL_PREFIX

_OFFSET = struct.Struct("<Q")


@dataclass(frozen=True)
class Workspace:
    """Files by name. They are pickles, so only the job's own user may be able to write there."""

    root: str
    storage_flags: tuple[str, ...] = ()
    """The Beam options that say how URLs are reached."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Every step holds a workspace, so this is how the options reach each worker process.
        self.__dict__.update(state)
        storage.use_beam_options(self.storage_flags)

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def write(self, name: str, content: bytes) -> str:
        with storage.create(self.path(name)) as file:
            file.write(content)
        return name

    def read(self, name: str) -> bytes:
        with storage.open_raw(self.path(name)) as file:
            return file.read()

    def save(self, name: str, value: Any) -> str:
        return self.write(name, pickle.dumps(value, pickle.HIGHEST_PROTOCOL))

    def load(self, name: str) -> Any:
        return pickle.loads(self.read(name))

    def save_parts(self, name: str, parts: Sequence[Any]) -> str:
        """Store values behind an index, so that any range of them can be read alone."""
        blobs = [pickle.dumps(part, pickle.HIGHEST_PROTOCOL) for part in parts]
        offsets = itertools.accumulate(map(len, blobs), initial=_OFFSET.size * (len(blobs) + 1))
        return self.write(name, b"".join([*map(_OFFSET.pack, offsets), *blobs]))

    def load_parts(self, name: str, start: int, stop: int) -> list[Any]:
        """Fetches only these values, since every shard takes its slice of every such file."""
        path = self.path(name)
        index = storage.read_range(path, _OFFSET.size * start, _OFFSET.size * (stop + 1))
        offsets = [offset for (offset,) in _OFFSET.iter_unpack(index)]
        first = offsets[0]
        blobs = storage.read_range(path, first, offsets[-1])
        return [pickle.loads(blobs[a - first : b - first]) for a, b in itertools.pairwise(offsets)]

    def copy_into(self, name: str, target: IO[bytes]) -> None:
        with storage.open_raw(self.path(name)) as file:
            shutil.copyfileobj(file, target)

    def move(self, name: str, folder: Path) -> None:
        if storage.is_remote(self.root):
            with (folder / name).open("wb") as target:
                self.copy_into(name, target)
        else:
            shutil.move(self.path(name), folder / name)


@contextmanager
def temporary_workspace(parent: str, storage_flags: Sequence[str]) -> Iterator[Workspace]:
    root = os.path.join(parent, f"{PARTIAL_PREFIX}{uuid.uuid4().hex}-work")
    if storage.is_remote(root):
        storage.check_writable(root)
    else:
        root = os.path.abspath(root)
        os.makedirs(root)
    try:
        yield Workspace(root, tuple(storage_flags))
    finally:
        storage.remove_tree(root)
