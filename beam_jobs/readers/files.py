"""Finding and opening files: globs, folders and compression."""

import bz2
import glob
import gzip
import io
import lzma
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from beam_jobs.readers.decoding import DECOMPRESSION_ERRORS, damaged
from beam_jobs.readers.storage import is_remote, match_remote, open_raw
from keras_copy.errors import InputError

MAX_UNPACKED_BYTES = 500_000_000
"""Of a Parquet or xlsx file that is compressed once more, or comes through a pipe."""

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_NOTES = re.compile(r"~\$|(readme|licen[cs]e)(\.(md|txt|rst))?$", re.IGNORECASE)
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
        inside = glob.glob(os.path.join(glob.escape(pattern), "**"), recursive=True)
        return _data_files(pattern, inside)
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
            if re.match(magic, stream.peek(10)):
                stream = stack.enter_context(decompress(stream))
                break
        yield stream


@contextmanager
def seekable(path: str, stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """`stream` itself or, if it cannot jump about cheaply, a temporary copy."""
    if isinstance(stream, io.BufferedReader) and stream.seekable():
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        try:
            while copy.tell() <= MAX_UNPACKED_BYTES and (block := stream.read(1 << 20)):
                copy.write(block)
        except DECOMPRESSION_ERRORS as error:
            raise damaged(path, error) from None
        if copy.tell() > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path} unpacks to more than {MAX_UNPACKED_BYTES:,} bytes. Unpack it to a file."
            )
        copy.seek(0)
        yield copy


def _data_files(folder: str, paths: list[str]) -> list[str]:
    """A folder's stories, or else all but its notes. Tools keep their own under `_` or a dot."""
    files = sorted(
        path
        for path in paths
        if not os.path.isdir(path) and not re.search(r"(^|[/\\])[._]", path.removeprefix(folder))
    )
    stories = [path for path in files if extension(path) == "story"]
    return stories or [path for path in files if not _NOTES.match(os.path.basename(path))]


def _find_remote(pattern: str) -> list[str]:
    literal = pattern.replace("[", "[[]")
    inside = [] if "*" in pattern else match_remote(literal.rstrip("/") + "/**")
    return _data_files(pattern, inside) or match_remote(literal) or match_remote(pattern)
