"""The sources that a command is asked about: its arguments, a file, or standard input."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from keras_copy.errors import InputError

if TYPE_CHECKING:
    from pipeline.tasks.points.files import Instance


def read_texts(
    texts: Sequence[str] | None,
    input: str | None,
    source: Sequence[str] | None = None,
    joining: Mapping[str, Any] | None = None,
    reading: Mapping[str, Any] | None = None,
) -> Iterator[str]:
    """Stream one text for each argument, row of the file `input`, or line of standard input.

    `joining` is the model's record of how its training file was read (`metadata["read"]`), so that
    several columns are joined as they were then. `source` names other columns, and `reading`
    holds valid `read` settings for this file.
    """
    if texts and input:
        raise InputError("Both TEXT and --input were given. Give one of them.")
    if source and input in (None, "-"):
        raise InputError("--source chooses columns of a file. Name the file with --input.")
    if texts:
        return (_decode(text.encode(errors="surrogateescape")) for text in texts)
    if input and input != "-":
        columns = {"source": source} if source else {}
        return _file_texts(input, {**(reading or {}), **columns}, joining)
    if sys.stdin.isatty():
        print("Type one text a line, and Ctrl-D to end.", file=sys.stderr)
    return (_decode(line).removeprefix("\ufeff").rstrip("\r\n") for line in sys.stdin.buffer)


def _decode(text: bytes) -> str:
    return text.decode(errors="replace")


def _file_texts(
    pattern: str, reading: Mapping[str, Any], joining: Mapping[str, Any] | None
) -> Iterator[str]:
    from beam_jobs.readers import ReadSettings, read_sources

    trained = ReadSettings(**joining) if joining else None
    return (row.source for row in read_sources(pattern, ReadSettings(**reading), trained))


def read_point_sets(lines: Sequence[str] | None, input: str | None) -> "Iterator[Instance]":
    """The same for a model of point sets."""
    from pipeline.tasks.points.files import parse_lines, read_instances

    if input and input != "-" and not lines:
        return read_instances(input)
    return parse_lines(read_texts(lines, input), "the input")
