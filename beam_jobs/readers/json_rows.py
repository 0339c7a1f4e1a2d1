"""JSON Lines, and JSON documents read one row at a time."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from beam_jobs.readers.columns import SOURCES, fold
from beam_jobs.readers.decoding import Text, too_long
from beam_jobs.readers.rows import (
    MAX_NESTING,
    MAX_ROW_CHARACTERS,
    SAMPLE_ROWS,
    Record,
    Reject,
    Table,
    reject,
)
from keras_copy.errors import InputError

# Numbers stay as they were written, and control characters may stand unescaped.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_INVALID = (ValueError, RecursionError)
_ROWS_MEMBER = re.compile(r'"\s*:\s*(?=\[\s*\{)')
_SPACE = re.compile(r"\s*")


def json_format(text: Text, named_json: bool) -> str | None:
    """Whether `text` is "jsonl", "json" or neither, whatever its name."""
    lines = list(itertools.islice(filter(str.strip, text.head_lines), 20))
    values = [_parse(line) for line in lines]
    whole = [isinstance(value, dict | list) for value in values]
    head = text.head.lstrip()
    opens = re.match(r'\{\s*"|\[\s*[\[{"\]]', head) is not None
    if len(lines) > 1 and (whole[0] or (sum(whole) > len(lines) / 2 and head[0] != "[")):
        return "jsonl"
    if len(lines) == 1 and isinstance(values[0], list) and not named_json:
        return "json" if opens else None
    if opens:
        # Otherwise this is text that merely starts with a bracket, or a cell that holds JSON.
        spread = len(lines) == 1 or lines[0].rstrip()[-1] in "[{,"
        return "json" if named_json or (spread and "\t" not in lines[0]) else None
    if named_json and values and all(isinstance(value, str) for value in values):
        return "jsonl"
    return None


def json_table(text: Text, format: str) -> Table:
    values = _lines(text) if format == "jsonl" else _Document(text).values()
    return nested_table(text.file, values, {"format": format})


def nested_table(
    file: str, values: Iterator[tuple[int, Any] | Reject], facts: dict[str, str]
) -> Table:
    """Rows of nested values. An object in an object gives columns such as `translation.fr`."""
    records = (row if isinstance(row, Reject) else _record(file, *row) for row in values)
    sample = list(itertools.islice(records, SAMPLE_ROWS))
    columns = {name: None for row in sample if isinstance(row, Record) for name in row.cells}
    return Table(file, list(columns), itertools.chain(sample, records), facts)


def _record(file: str, line: int, value: Any) -> Record | Reject:
    if not isinstance(value, dict):
        cells = value if isinstance(value, list) else [value]
        value = {str(number): cell for number, cell in enumerate(cells, 1)}
    level = [cell for cell in value.values() if isinstance(cell, dict | list)]
    if not level:
        return Record(line, value)
    for _ in range(MAX_NESTING - 1):
        children = (item.values() if isinstance(item, dict) else item for item in level)
        if not (level := [c for cells in children for c in cells if isinstance(c, dict | list)]):
            return Record(line, dict(_flatten(value, "")))
    return _too_deep(file, line, "")


def _flatten(value: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, cell in value.items():
        if isinstance(cell, dict):
            yield from _flatten(cell, f"{prefix}{key}.")
        else:
            yield prefix + key, cell


def _too_deep(file: str, line: int, text: str) -> Reject:
    return reject(file, line, "nested too deeply", text, f"the limit is {MAX_NESTING} levels")


def _parse(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except _INVALID:
        return None


def _lines(text: Text) -> Iterator[tuple[int, Any] | Reject]:
    for number, line in enumerate(text.lines(aligned=True), 1):
        if line := line.strip():
            try:
                yield number, _DECODER.decode(line.removesuffix(","))
            except json.JSONDecodeError as error:
                detail = f"{error.msg.removesuffix(' at')} at column {error.colno}"
                yield reject(text.file, number, "invalid JSON", line, detail)
            except RecursionError:
                yield _too_deep(text.file, number, line)


class _Document:
    """An array of rows, an object around one, or objects one after another."""

    def __init__(self, text: Text) -> None:
        self._file, self._chunks = text.file, text.chunks()
        self._buffer, self._at, self._line = next(self._chunks), 0, 1

    def values(self) -> Iterator[tuple[int, Any]]:
        if self._peek() == "{" and (start := self._wrapped_rows()):
            self._advance(start)
            yield from self._array()
            while self._fill():
                pass
            if _ROWS_MEMBER.search(self._buffer, self._at):
                raise self._error("a second list of rows follows", "Give each a file of its own")
            if not self._buffer.rstrip().endswith("}"):
                raise self._error("the file ends inside an object")
            return
        while first := self._peek():
            if first == "[":
                yield from self._array()
            else:
                line = self._line
                yield from ((line, row) for row in _transposed(self._value()))
            if self._peek() == ",":
                self._advance(self._at + 1)

    def _wrapped_rows(self) -> int | None:
        """Where the rows of {"data": [{...}, ...]} begin, unless the object is a row itself."""
        member = _ROWS_MEMBER.search(self._buffer)
        try:
            outer = _DECODER.raw_decode(self._buffer, self._at)[0]
        except _INVALID:
            return member.end() if member else None
        named = {fold(key) for key, value in outer.items() if isinstance(value, str)}
        lists = [v for v in outer.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        inner = {fold(key) for rows in lists for key in rows[0]}
        is_row = not lists or (named & SOURCES and not inner & SOURCES)
        return member.end() if member and not is_row else None

    def _array(self) -> Iterator[tuple[int, Any]]:
        self._advance(self._at + 1)
        while self._peek() != "]":
            line = self._line
            yield line, self._value()
            if self._peek() == ",":
                self._advance(self._at + 1)
            elif self._peek() != "]":
                raise self._error("a comma is missing" if self._peek() else "the array is cut")
        self._advance(self._at + 1)

    def _value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except RecursionError:
                raise self._error(f"it is nested deeper than {MAX_NESTING} levels") from None
            except json.JSONDecodeError as error:
                cut = error.pos > len(self._buffer) - 16 or "Unterminated" in error.msg
                if not (cut and self._fill()):
                    self._advance(error.pos)
                    raise self._error(error.msg.removesuffix(" at").lower()) from None
            else:
                if end < len(self._buffer) or not self._fill():  # a number may go on
                    self._advance(end)
                    return value

    def _peek(self) -> str:
        while True:
            self._advance(_SPACE.match(self._buffer, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._buffer) or not self._fill():
                return self._buffer[self._at : self._at + 1]

    def _advance(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _fill(self) -> bool:
        if len(self._buffer) - self._at > MAX_ROW_CHARACTERS:
            raise too_long(self._file, self._line)
        chunk = next(filter(None, self._chunks), "")
        if chunk:
            self._buffer, self._at = self._buffer[self._at :] + chunk, 0
        return bool(chunk)

    def _error(self, cause: str, remedy: str = "Mend the file there") -> InputError:
        return InputError(f"{self._file}, line {self._line}: invalid JSON ({cause}). {remedy}.")


def _transposed(value: Any) -> list[Any]:
    """The rows of an object of whole columns, as pandas writes it; else the value as one row."""
    columns = list(value.values()) if isinstance(value, dict) else []
    if columns and all(isinstance(c, dict) and all(map(str.isdigit, c)) for c in columns):
        return [{name: column.get(key) for name, column in value.items()} for key in columns[0]]
    if columns and all(isinstance(c, list) and len(c) == len(columns[0]) for c in columns):
        return [dict(zip(value, cells, strict=True)) for cells in zip(*columns, strict=True)]
    return [value]
