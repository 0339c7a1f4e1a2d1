"""Writing artifacts whole or not at all, and reading them back by format version."""

import errno
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from keras_copy.errors import InputError

PathLike = str | os.PathLike[str]
PARTIAL_PREFIX = ".partial-"
_REPLACED_PREFIX = ".replaced-"
# `Path` turns "gs://bucket" into "gs:/bucket". One letter before the colon is a Windows drive.
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:[/\\]")


def is_url(value: PathLike) -> bool:
    """Whether `value` is a URL such as s3://bucket/key, or what `Path` makes of one."""
    return _URL.match(os.fspath(value)) is not None


def url_text(value: PathLike) -> str:
    """A URL as it was typed, also after `Path` has merged its two slashes."""
    return re.sub(r":[/\\]+", "://", os.fspath(value), count=1)


def local_path(value: PathLike, name: str) -> Path:
    """`value` as a path on this machine. A URL is refused, in a message that calls it `name`."""
    if is_url(value):
        raise InputError(
            f"{name} must be a path on this machine, and {url_text(value)} is a URL. "
            "Give a local path, and copy the files to or from the URL yourself."
        )
    return Path(value)


@contextmanager
def atomic_file(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same ending, which becomes `path` if the block succeeds."""
    path = local_path(path, "The file to write")
    scratch = _scratch_beside(path)
    try:
        yield scratch
        _flush(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_directory(path: PathLike) -> Iterator[Path]:
    """Yield an empty folder, which replaces `path` if the block succeeds.

    Replacing a folder takes two renames. After a kill between them, `recover` puts the old one
    back.
    """
    path = local_path(path, "The folder to write")
    scratch = _scratch_beside(path)
    replaced = path.with_name(_REPLACED_PREFIX + path.name)
    scratch.mkdir()
    try:
        yield scratch
        for file in scratch.rglob("*"):
            if file.is_file():
                _flush(file)
        if path.exists():
            shutil.rmtree(replaced, ignore_errors=True)
            path.rename(replaced)
        scratch.rename(path)
        shutil.rmtree(replaced, ignore_errors=True)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def recover(folder: PathLike) -> None:
    """Clear away what killed writers left in `folder`. No other writer may be at work there."""
    for path in Path(folder).glob(_REPLACED_PREFIX + "*"):
        original = path.with_name(path.name.removeprefix(_REPLACED_PREFIX))
        if original.exists():
            shutil.rmtree(path)
        else:
            path.rename(original)
    for path in Path(folder).glob(PARTIAL_PREFIX + "*"):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


@contextmanager
def disk_errors() -> Iterator[None]:
    """Raise a full disk as an OSError. TensorFlow, HDF5 and Beam each have their own exception."""
    try:
        yield
    except InputError:  # It may quote a user's text.
        raise
    except Exception as error:
        for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            if os.strerror(code) in str(error):
                raise OSError(code, os.strerror(code)) from error
        raise


def write_json(path: PathLike, content: Mapping[str, Any], version: int) -> None:
    """Write `content` with its format version."""
    with atomic_file(path) as scratch:
        scratch.write_bytes(dump_json(content, version))


def read_json(path: PathLike, version: int) -> dict[str, Any]:
    """Read what `write_json` wrote, less the version, refusing a newer format than `version`."""
    try:
        return parse_json(local_path(path, "The file to read").read_bytes(), version, str(path))
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Run the stage that writes it first.") from None


def dump_json(content: Mapping[str, Any], version: int) -> bytes:
    text = json.dumps({"format_version": version, **content}, ensure_ascii=False, indent=1)
    return f"{text}\n".encode()


def parse_json(data: bytes, version: int, name: str) -> dict[str, Any]:
    try:
        content = json.loads(data)
    except ValueError as error:
        raise InputError(f"{name} is damaged ({error}). Write it again.") from None
    if not isinstance(content, dict):
        raise InputError(f"{name} was not written by keras-copy.")
    check_version(content.pop("format_version", None), version, name)
    return content


def check_version(found: object, version: int, name: str) -> None:
    """Refuse the artifact `name` unless its format version is `version` or older."""
    if not isinstance(found, int):
        raise InputError(f"{name} has no format version, so keras-copy did not write it.")
    if found > version:
        raise InputError(
            f"{name} has format version {found}, and this release reads up to {version}. "
            "Upgrade keras-copy."
        )


def _scratch_beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f"{PARTIAL_PREFIX}{uuid.uuid4().hex[:8]}-{path.name}")


def _flush(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def read_lines(path: PathLike) -> list[str]:
    """The lines of a UTF-8 file. Only a line feed ends one."""
    try:
        text = local_path(path, "The file to read").read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text in UTF-8. Save it so.") from None
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]
