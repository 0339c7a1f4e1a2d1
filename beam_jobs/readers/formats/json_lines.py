"""JSON Lines: one value on each line, so that a damaged line costs only its row."""

import json
from collections.abc import Iterator
from typing import Any

from beam_jobs.readers.decoding import Text
from beam_jobs.readers.rows import Number, Reject, reject
from beam_jobs.readers.tables.nested import nested_table, too_deep
from beam_jobs.readers.tables.table import Table

DECODER = json.JSONDecoder(
    parse_int=Number, parse_float=Number, parse_constant=lambda _: None, strict=False
)
"""Numbers stay as they were written, and control characters may stand unescaped."""


def json_lines_table(text: Text) -> Table:
    return nested_table(text.file, _values(text), "jsonl")


def _values(text: Text) -> Iterator[tuple[int, Any] | Reject]:
    for number, line in enumerate(text.lines(aligned=True), 1):
        if line := line.strip():
            try:
                yield number, DECODER.decode(line.removesuffix(","))
            except json.JSONDecodeError as error:
                detail = f"{error.msg.removesuffix(' at')} at column {error.colno}"
                yield reject(text.file, number, "invalid JSON", line, detail)
            except RecursionError:
                yield too_deep(text.file, number, line)
