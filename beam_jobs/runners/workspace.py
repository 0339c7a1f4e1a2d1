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
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from beam_jobs.readers.files import is_remote, open_raw

_OFFSET = struct.Struct("<Q")


@contextmanager
def create(path: str) -> Iterator[IO[bytes]]:
    """Write a local or remote file by rename, so that a step can be killed, or run twice."""
    folder, name = os.path.split(path)
    scratch = os.path.join(folder, f".partial-{uuid.uuid4().hex[:8]}-{name}")
    if is_remote(path):
        from apache_beam.io.filesystem import CompressionTypes
        from apache_beam.io.filesystems import FileSystems

        with FileSystems.create(scratch, compression_type=CompressionTypes.UNCOMPRESSED) as file:
            yield file
        FileSystems.rename([scratch], [path])
        return
    try:
        with open(scratch, "wb") as file:
            yield file
        os.replace(scratch, path)
    finally:
        Path(scratch).unlink(missing_ok=True)


@dataclass(frozen=True)
class Workspace:
    """Files by name. They are pickles, so only the job's own user may be able to write there."""

    root: str

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def write(self, name: str, content: bytes) -> str:
        with create(self.path(name)) as file:
            file.write(content)
        return name

    def read(self, name: str) -> bytes:
        with open_raw(self.path(name)) as file:
            return file.read()

    def save(self, name: str, value: Any) -> str:
        return self.save_parts(name, [value])

    def load(self, name: str) -> Any:
        return self.load_parts(name, 0, 1)[0]

    def save_parts(self, name: str, parts: Sequence[Any]) -> str:
        """Store values behind an index, so that any range of them can be read alone."""
        blobs = [pickle.dumps(part, pickle.HIGHEST_PROTOCOL) for part in parts]
        offsets = itertools.accumulate(map(len, blobs), initial=_OFFSET.size * (len(blobs) + 1))
        return self.write(name, b"".join([*map(_OFFSET.pack, offsets), *blobs]))

    def load_parts(self, name: str, start: int, stop: int) -> list[Any]:
        with open_raw(self.path(name)) as file:
            file.seek(_OFFSET.size * start)
            index = file.read(_OFFSET.size * (stop - start + 1))
            offsets = [offset for (offset,) in _OFFSET.iter_unpack(index)]
            file.seek(offsets[0])
            return [pickle.loads(file.read(b - a)) for a, b in itertools.pairwise(offsets)]

    def copy_into(self, name: str, target: IO[bytes]) -> None:
        with open_raw(self.path(name)) as file:
            shutil.copyfileobj(file, target)

    def move(self, name: str, folder: Path) -> None:
        if is_remote(self.root):
            with (folder / name).open("wb") as target:
                self.copy_into(name, target)
        else:
            shutil.move(self.path(name), folder / name)


@contextmanager
def temporary_workspace(parent: str) -> Iterator[Workspace]:
    name = f".partial-{uuid.uuid4().hex}-work"
    remote = is_remote(parent)
    root = f"{parent.rstrip('/')}/{name}" if remote else os.path.abspath(os.path.join(parent, name))
    if not remote:
        os.makedirs(root)
    try:
        yield Workspace(root)
    finally:
        if remote:
            from apache_beam.io.filesystems import FileSystems

            with suppress(OSError):
                FileSystems.delete([root + "/"])
        else:
            shutil.rmtree(root, ignore_errors=True)
