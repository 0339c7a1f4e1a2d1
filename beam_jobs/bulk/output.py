"""The file that bulk prediction writes: JSON Lines, or a table for a spreadsheet."""

import codecs
import csv
import gzip
import json
import mimetypes
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import IO, Any, NamedTuple

from beam_jobs.readers.rows import FORMULA
from keras_copy.errors import InputError

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_JSON_LINES = (".jsonl", ".ndjson", ".json", ".txt")
# Formats for data that Python's own table of endings lacks.
_DATA_FORMATS = (
    ".arrow .avro .bz2 .db .docx .feather .gzip .lz4 .npy .npz .numbers .ods .orc .parquet .pickle "
    ".pkl .pq .sqlite .tfrecord .tfrecords .xlsb .xlsm .xlsx .xz .yaml .yml .zst .7z .tgz"
)
_LINE_ENDS = re.compile("[\x85\u2028\u2029]")


class OutputFormat(NamedTuple):
    separator: str | None
    """Of a table's cells, or None for JSON Lines."""
    gzipped: bool


def output_format(name: str) -> OutputFormat:
    """What a file's ending asks for. One that names no format at all gets JSON Lines."""
    ending = os.path.splitext(name.lower().removesuffix(".gz"))[1]
    formats = {*mimetypes.MimeTypes().types_map[True], *_DATA_FORMATS.split()}
    if ending in formats - {*_SEPARATORS, *_JSON_LINES}:
        raise InputError(
            f"--out {name}: keras-copy cannot write {ending} files. Give a name that ends in "
            ".jsonl, .csv or .tsv, with .gz after it to compress the file."
        )
    return OutputFormat(_SEPARATORS.get(ending), name.lower().endswith(".gz"))


def write_rows(
    file: IO[bytes], layout: OutputFormat, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]
) -> int:
    """Write the rows, and return their number. `file` stays open."""
    count = 0
    with ExitStack() as stack:
        # No name or time in the gzip header, so that equal rows give equal bytes.
        packed = layout.gzipped and stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        text = codecs.getwriter("utf-8")(packed or file, "backslashreplace")
        # All text is quoted, since a spreadsheet may split at semicolons whatever the file uses.
        table = csv.writer(text, delimiter=layout.separator or ",", quoting=csv.QUOTE_NONNUMERIC)
        if layout.separator:
            text.write("\ufeff")  # Without the byte order mark, Excel does not read UTF-8.
            table.writerow(map(_cell, columns))
        for row in rows:
            if layout.separator:
                table.writerow(_cell(row.get(name)) for name in columns)
            else:
                text.write(_json(row) + "\n")
            count += 1
    return count


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) else value
    return _json(value) if isinstance(value, bool | list | tuple | dict) else value


def _json(value: Any) -> str:
    """On one line, also for readers that end a line at Unicode's other separators."""
    text = json.dumps(value, ensure_ascii=False)
    return _LINE_ENDS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
