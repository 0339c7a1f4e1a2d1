"""Digests of files and settings. Content decides, never a date."""

import gzip
import hashlib
import json
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from beam_jobs.readers import input_files, open_bytes
from beam_jobs.readers.storage import is_remote
from keras_copy.errors import InputError
from keras_copy.pretrained.description import FILES


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_tree(root: Path, names: Iterable[str]) -> dict[str, str]:
    """The digest of each file at or under `names`, by its path from `root`."""
    paths = (path for name in names for path in (root / name, *(root / name).rglob("*")))
    return {str(p.relative_to(root)): digest_file(p) for p in sorted(paths) if p.is_file()}


def digest_data(pattern: str) -> str:
    """One digest for all the files that reading `pattern` opens, wherever they now lie."""
    return digest_value([(Path(name).name, _digest_input(name)) for name in input_files(pattern)])


def digest_bert(name: str | None) -> str | None:
    """A folder's files decide. A model on the hub is known by its name."""
    if not name or not Path(name).is_absolute():
        return name
    if not Path(name).is_dir():
        raise InputError(f"model.pretrained: there is no folder {name}. Check the path.")
    return digest_value(digest_tree(Path(name), FILES))


def digest_value(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """The keys of `new` whose values differ in `old`."""
    return [key for key, value in new.items() if old.get(key) != value]


def _digest_input(name: str) -> str:
    if not is_remote(name):
        if not Path(name).is_file():
            raise InputError(f"{name} is a pipe or device, and a run reads twice. Give a file.")
        return digest_file(Path(name))
    digest = hashlib.sha256()
    # A damaged archive is left for the reader, whose message names the line.
    with open_bytes(name) as file, suppress(EOFError, gzip.BadGzipFile, zlib.error):
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
