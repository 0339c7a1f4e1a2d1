"""A repository's storage on S3, with the methods of `FolderStorage`.

S3 cannot rename a folder. A version therefore counts only while it has its saved_model.pb,
without which nothing can load it. That file is written last and deleted first.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from keras_copy.storage import files as artifacts
from keras_copy.storage import s3
from serving.repository.lease import Lease

_GRAPH = "saved_model.pb"


class BucketStorage:
    def __init__(self, url: str) -> None:
        self.path = url.rstrip("/")
        self._lease = Lease(self._url(".lock"))

    def names(self) -> list[str]:
        return [name for name, files in self._children().items() if _GRAPH in files]

    def fetch(self, names: Iterable[str]) -> list[Path]:
        children = self._children()
        return [self._download(name, children[name]) for name in names]

    @contextmanager
    def adding(self, name: str) -> Iterator[Path]:
        with TemporaryDirectory() as temporary:
            yield (folder := Path(temporary))
            files = [p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file()]
            for file in self._changing(_graph_last(files)):
                with s3.connect(self._url(name, file)) as (client, bucket, key):
                    client.upload_file(str(folder / file), bucket, key)

    def rename(self, name: str, new_name: str) -> None:
        for file in self._changing(_graph_last(self._children()[name])):
            with s3.connect(self._url(name, file)) as (client, bucket, key):
                new_key = key.removesuffix(f"{name}/{file}") + f"{new_name}/{file}"
                client.copy({"Bucket": bucket, "Key": key}, bucket, new_key)
        self.remove(name)

    def remove(self, name: str) -> None:
        for file in self._changing(reversed(_graph_last(self._children()[name]))):
            s3.delete(self._url(name, file))

    def record_names(self) -> list[str]:
        return [url.rpartition("/")[2] for url in s3.list_objects(self._url("history/"))]

    def read_record(self, name: str) -> bytes:
        return s3.read(self._url("history", name))

    def write_record(self, name: str, content: bytes, new: bool) -> None:
        """S3 itself refuses a second new record, so a number is safe even if the lock is lost."""
        self._lease.renew()
        s3.write(self._url("history", name), content, **({"IfNoneMatch": "*"} if new else {}))

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._lease.held():
            self._recover()
            try:
                yield
            except BaseException:
                with suppress(OSError):
                    self._recover()
                raise

    def _recover(self) -> None:
        """Remove unfinished versions. One that has no record is somebody else's upload."""
        children = self._children()
        records = children["history"]
        for name, files in children.items():
            number = re.fullmatch(r"(?:withdrawn-)?([0-9]+)", name)
            if number and f"{number[1]}.json" in records and _GRAPH not in files:
                self.remove(name)

    def _changing(self, files: Iterable[str]) -> Iterator[str]:
        """The files, each only once it is sure that the lock is still held."""
        for file in files:
            self._lease.renew()
            yield file

    def _children(self) -> dict[str, dict[str, str]]:
        """For each child folder, the ETags of its files by their paths in it."""
        children: dict[str, dict[str, str]] = defaultdict(dict)
        for url, etag in s3.list_objects(self._url("")).items():
            name, _, file = url.removeprefix(self._url("")).partition("/")
            children[name][file] = etag
        return children

    def _download(self, name: str, files: dict[str, str]) -> Path:
        content = hashlib.sha256(repr((self.path, sorted(files.items()))).encode()).hexdigest()
        folder = Path(_downloads().name, content, name)
        if folder.exists():
            return folder
        with artifacts.atomic_directory(folder) as scratch:
            # If the graph is still there at the end, no removal had begun before.
            for file in _graph_last({*files, _GRAPH}):
                if {"", ".."} & set(file.split("/")):
                    raise s3.StoreError(f"{self._url(name, file)} is no model's file. Remove it.")
                (scratch / file).parent.mkdir(parents=True, exist_ok=True)
                (scratch / file).write_bytes(s3.read(self._url(name, file)))
        return folder

    def _url(self, *names: str) -> str:
        return "/".join([self.path, *names])


def _graph_last(files: Iterable[str]) -> list[str]:
    return sorted(files, key=lambda file: (file == _GRAPH, file))


@cache
def _downloads() -> TemporaryDirectory[str]:
    """The folder for copies of versions, which is removed when the process ends."""
    return TemporaryDirectory(prefix="keras-copy-")
