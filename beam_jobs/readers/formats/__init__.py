"""One module for each file format, and recognising which of them a file needs.

To add a format, write a module here that makes a `Table` of a file, recognise it below, and add
its name to `rows.Format`. Libraries that only one format needs are imported when it is met.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from io import BufferedReader

from beam_jobs.readers import files
from beam_jobs.readers.decoding import DECOMPRESSION_ERRORS, Text, damaged
from beam_jobs.readers.formats import conll
from beam_jobs.readers.formats.delimited import delimited_table, find_separator
from beam_jobs.readers.formats.json_rows import json_format, json_lines_table, json_table
from beam_jobs.readers.formats.lines import lines_table, parallel_table
from beam_jobs.readers.formats.m2 import SENTENCE_WITH_EDIT, m2_table
from beam_jobs.readers.formats.story import HIGHLIGHT, story_table
from beam_jobs.readers.rows import ReadSettings
from beam_jobs.readers.tables.table import Table
from keras_copy.errors import InputError

TABLE_EXTENSIONS = ("csv", "tsv", "tab")
JSON_EXTENSIONS = ("json", "jsonl", "ndjson")
YAML_EXTENSIONS = ("yml", "yaml")
PAIR_EXTENSIONS = (
    *TABLE_EXTENSIONS, *JSON_EXTENSIONS, *YAML_EXTENSIONS, *conll.EXTENSIONS,
    "parquet", "xlsx", "story", "m2",
)  # fmt: skip
"""Files that hold both sides of a pair, and so are never one of two line-aligned files."""

_TEXT_FORMATS = {
    "conll": conll.conll_table,
    "json": json_table,
    "jsonl": json_lines_table,
    "lines": lines_table,
    "m2": m2_table,
    "story": story_table,
}

_RASA = re.compile(r"^nlu: *(#.*)?$", re.MULTILINE)
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office file. Save it as xlsx or CSV",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it, or use gzip",
    b"%PDF-": "a PDF document. Give a table of sources and targets",
    b"version https://git-lfs": "a Git LFS pointer. Fetch the data with `git lfs pull`",
}


@contextmanager
def open_table(paths: Sequence[str], settings: ReadSettings, pairs: bool) -> Iterator[Table]:
    """Open one file, or several line-aligned ones. Files of `pairs` must have columns."""
    with ExitStack() as stack:
        streams = [stack.enter_context(files.open_bytes(path)) for path in paths]
        format = _binary_format(paths[0], streams[0]) or settings.format
        if format == "parquet":
            from beam_jobs.readers.formats.parquet import ParquetTable

            yield ParquetTable(paths[0], stack.enter_context(files.seekable(paths[0], streams[0])))
        elif format == "xlsx":
            from beam_jobs.readers.formats.xlsx import xlsx_table

            stream = stack.enter_context(files.seekable(paths[0], streams[0]))
            yield xlsx_table(paths[0], stream, settings, keep_empty=not pairs)
        else:
            texts = [Text(p, s, settings.encoding) for p, s in zip(paths, streams, strict=True)]
            table = parallel_table(texts) if texts[1:] else _text_table(texts[0], settings, pairs)
            table.facts["encoding"] = texts[0].encoding or "utf-8"
            yield table


def _binary_format(file: str, stream: BufferedReader) -> str | None:
    try:
        start = stream.peek(512)
    except DECOMPRESSION_ERRORS as error:
        raise damaged(file, error) from None
    for magic, what in _UNREADABLE.items():
        if start.startswith(magic):
            raise InputError(f"{file} is {what}.")
    if start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257]:
        raise InputError(f"{file} is a tar archive. Unpack it, and give the files or the folder.")
    if start.startswith((b"PAR1\x15", b"PAR1\x19", b"PAR1\x26")):
        return "parquet"
    return "xlsx" if start.startswith(b"PK\x03\x04") else None


def _text_format(text: Text, extension: str, convert: bool) -> str:
    """The format's name, or "auto" if it is left to the separator."""
    if extension in ("story", "m2"):
        return extension
    if extension not in TABLE_EXTENSIONS and HIGHLIGHT.search(text.head):
        return "story"
    if text.head.lstrip().startswith("S ") and SENTENCE_WITH_EDIT.search(text.head):
        return "m2"
    if found := json_format(text, extension in JSON_EXTENSIONS):
        return found
    if extension in YAML_EXTENSIONS or _RASA.search(text.head):
        return "rasa"
    return (
        "conll" if extension in conll.EXTENSIONS or (convert and conll.is_conll(text)) else "auto"
    )


def _text_table(text: Text, settings: ReadSettings, pairs: bool) -> Table:
    extension = files.extension(text.file)
    format: str = settings.format
    if format == "auto":
        format = _text_format(text, extension, settings.convert)
    if format == "rasa":
        from beam_jobs.readers.formats.rasa import rasa_table

        return rasa_table(text)
    if format in _TEXT_FORMATS:
        return _TEXT_FORMATS[format](text)
    named_table = format != "auto" or extension in TABLE_EXTENSIONS or bool(settings.header)
    # Without pairs to find, commas in a TSV file or in plain lines are punctuation.
    expected = pairs or bool(settings.source) or "csv" in (format, extension)
    separator = find_separator(text, settings, expected)
    if separator is None and extension in JSON_EXTENSIONS and format == "auto":
        return json_lines_table(text)  # so that each line's fault is named
    if separator is None and not named_table:
        return lines_table(text)
    return delimited_table(text, separator, settings, keep_empty=not pairs)
