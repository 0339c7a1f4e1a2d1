"""Finding and opening files: globs, folders and compression."""

import bz2
import glob
import gzip
import io
import lzma
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from beam_jobs.readers.storage import is_remote, match_remote, open_raw
from keras_copy.errors import InputError

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_PARTNERS = {"src": ("tgt", "trg"), "source": ("target",)}


def extension(path: str) -> str:
    """The lower-cased ending that names a format, compression aside."""
    return os.path.splitext(re.sub(r"\.(gz|gzip|bz2|xz)$", "", path.lower()))[1].lstrip(".")


def find(pattern: str) -> list[str]:
    """The files that a path, a folder or a glob names, in a fixed order. There may be none."""
    if is_remote(pattern):
        return _find_remote(pattern)
    pattern = os.path.expanduser(pattern)
    if os.path.isdir(pattern):
        return _data_files(glob.glob(os.path.join(glob.escape(pattern), "**"), recursive=True))
    if os.path.exists(pattern):
        return [pattern]
    # Brackets are more often part of a name than a character class.
    found = glob.glob(pattern.replace("[", "[[]"), recursive=True)
    return sorted(filter(os.path.isfile, found or glob.glob(pattern, recursive=True)))


def partner(path: str) -> str | None:
    """The target file beside a line-aligned source file: train.src, src-train.txt and the like."""
    name = os.path.basename(path)
    for word in re.finditer(r"(?<![a-z])(src|source)(?![a-z])", name):
        for other in _PARTNERS[word[0]]:
            candidate = path.removesuffix(name) + name[: word.start()] + other + name[word.end() :]
            if find(candidate) == [candidate]:
                return candidate
    return None


@contextmanager
def open_bytes(path: str) -> Iterator[io.BufferedReader]:
    """Open a file, decompressing it if its content, not its name, says so."""
    with ExitStack() as stack:
        try:
            stream = stack.enter_context(open_raw(path))
        except OSError as error:
            raise InputError(f"{path} cannot be opened: {error.strerror or error}.") from None
        for magic, decompress in _DECOMPRESSORS.items():
            if stream.peek(len(magic)).startswith(magic):
                stream = stack.enter_context(decompress(stream))
                break
        yield stream


def _data_files(paths: list[str]) -> list[str]:
    """A folder's stories, or else all but its notes and the markers that tools leave."""
    files = sorted(path for path in paths if not os.path.isdir(path))
    stories = [path for path in files if extension(path) == "story"]
    ignored = re.compile(r"[._]|~\$|(readme|licen[cs]e)(\.(md|txt|rst))?$", re.IGNORECASE)
    return stories or [path for path in files if not ignored.match(os.path.basename(path))]


def _find_remote(pattern: str) -> list[str]:
    literal = pattern.replace("[", "[[]")
    folder = [] if "*" in pattern else _data_files(match_remote(literal.rstrip("/") + "/**"))
    return folder or match_remote(literal) or match_remote(pattern)
