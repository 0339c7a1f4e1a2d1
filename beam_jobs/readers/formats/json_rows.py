"""JSON Lines and JSON documents, read one row at a time, and telling the two apart."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

import ijson

from beam_jobs.readers.decoding import UNDECODED, Text
from beam_jobs.readers.labels.spans import are_spans
from beam_jobs.readers.labels.tags import TOKEN_NAMES
from beam_jobs.readers.rows import MAX_NESTING, MAX_ROW_CHARACTERS, Number, Reject, reject, too_long
from beam_jobs.readers.tables.chats import holds_chat
from beam_jobs.readers.tables.columns import SOURCES, fold
from beam_jobs.readers.tables.nested import nested_table, too_deep
from beam_jobs.readers.tables.table import Table
from keras_copy.errors import InputError

_DECODER = json.JSONDecoder(
    parse_int=Number, parse_float=Number, parse_constant=lambda _: None, strict=False
)
"""Numbers stay as they were written, and control characters may stand unescaped."""
_INVALID = (ValueError, RecursionError)
_ROWS_MEMBER = re.compile(r'"\s*:\s*(?=\[\s*\{)')
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_WHOLE_STRINGS = re.compile(rf'(?:[^"]*+{_STRING})*+', re.DOTALL)
_LEXEME = re.compile(rf"{_STRING}?|NaN|-?Infinity|-?\d[\d.eE+-]*|,(?=\s*\])", re.DOTALL)
_NUMBER = "\ufffe"
"""Marks a number that passes ijson as a string, to stay as it was written."""
_LAX_STRING = re.compile(r"[\0-\x1f]|\\u[dD]")

Event = tuple[int, str, Any]
"""A line, and the name and value of what ijson found there."""


def json_format(text: Text, named_json: bool) -> str | None:
    """Whether `text` is "jsonl", "json" or neither, whatever its name."""
    lines = list(itertools.islice(filter(str.strip, text.head_lines), 20))
    values = [
        _parse(line if n else line.rstrip().removesuffix(",")) for n, line in enumerate(lines)
    ]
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


def json_table(text: Text) -> Table:
    return nested_table(text.file, _document(text), "json")


def json_lines_table(text: Text) -> Table:
    return nested_table(text.file, _lines(text), "jsonl")


def _lines(text: Text) -> Iterator[tuple[int, Any] | Reject]:
    """One value on each line, so that a damaged line costs only its row."""
    for number, line in enumerate(text.lines(aligned=True), 1):
        if line := line.strip():
            try:
                yield number, _DECODER.decode(line.removesuffix(","))
            except json.JSONDecodeError as error:
                detail = f"{error.msg.removesuffix(' at')} at column {error.colno}"
                yield reject(text.file, number, "invalid JSON", line, detail)
            except RecursionError:
                yield too_deep(text.file, number, line)


def _parse(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except _INVALID:
        return None


def _document(text: Text) -> Iterator[tuple[int, Any]]:
    """The rows of an array, of an object around one, or of objects one after another."""
    events, wrapped, found = _events(text), _is_wrapped(text.head), False
    for event in events:
        line, name, _ = event
        if name == "start_array":
            first = next(events)
            if wrapped and first[1] != "start_map":
                continue
            if wrapped and found:
                raise _invalid(text, line, "a second list of rows follows", "Give each a file")
            found = True
            while first[1] != "end_array":
                yield first[0], _value(text, first, events)
                first = next(events)
        elif not wrapped:
            yield from ((line, row) for row in _transposed(_value(text, event, events)))


def _is_wrapped(head: str) -> bool:
    """Whether the rows are a list inside an object, as in {"data": [{...}, ...]}."""
    if not head.lstrip().startswith("{"):
        return False
    try:
        outer = _DECODER.raw_decode(head.lstrip())[0]
    except _INVALID:  # it goes on past the head
        return _ROWS_MEMBER.search(head) is not None
    if _is_one_row(outer):
        return False
    named = {fold(key) for key, value in outer.items() if isinstance(value, str)}
    lists = [v for v in outer.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    inner = {fold(key) for rows in lists for key in rows[0]}
    return bool(lists and (inner & SOURCES or not named & SOURCES))


def _is_one_row(value: dict[str, Any]) -> bool:
    """Whether an object's lists are its own turns, spans, tags or calls, and no rows of a table."""
    lists = [cell for cell in value.values() if isinstance(cell, list)]
    has_tokens = any(isinstance(x, str) for name in TOKEN_NAMES for x in _head(value.get(name)))
    has_query = isinstance(value.get("query"), str) and "answers" in value
    has_spans = any(isinstance(x, str) for x in value.values()) and any(
        are_spans([x]) for x in lists
    )
    return holds_chat(value) or has_tokens or has_query or has_spans


def _head(value: Any) -> list[Any]:
    return value[:1] if isinstance(value, list) else []


def _value(text: Text, first: Event, events: Iterator[Event]) -> Any:
    builder, depth, size = ijson.ObjectBuilder(), 0, 0
    for _, name, value in itertools.chain([first], events):
        if name == "string" and value.startswith(_NUMBER):
            value = Number(value[1:])
        depth += name.startswith("start") - name.startswith("end")
        size += len(value) + 2 if isinstance(value, str) else 2
        if size > MAX_ROW_CHARACTERS:
            raise too_long(text.file, first[0])
        if depth > MAX_NESTING:
            raise _invalid(text, first[0], f"it is nested deeper than {MAX_NESTING} levels")
        builder.event(name, value)
        if not depth:
            return builder.value


def _events(text: Text) -> Iterator[Event]:
    found = ijson.sendable_list()
    parser = ijson.basic_parse_coro(found, multiple_values=True)
    line, rest = 1, ""
    try:
        for chunk in itertools.chain(_bracketed(text), [None]):
            rest += chunk or ""
            end = _WHOLE_STRINGS.match(rest).end() if chunk is not None else len(rest)  # type: ignore[union-attr]
            whole, rest = _LEXEME.sub(_strict, rest[:end]), rest[end:]
            for piece in whole.encode().splitlines(keepends=True):  # ijson counts no lines
                parser.send(piece)
                yield from ((line, name, value) for name, value in found)
                found.clear()
                line += piece.endswith(b"\n")
            if len(rest) > MAX_ROW_CHARACTERS:
                raise too_long(text.file, line)
        parser.close()
    except (ijson.JSONError, json.JSONDecodeError) as error:
        raise _invalid(text, line, str(error).partition("\n")[0]) from None


def _bracketed(text: Text) -> Iterator[str]:
    """The text, in brackets if it is objects with commas between them, as cut from an array."""
    head = text.head.lstrip()
    try:
        bare = head[0] == "{" and head[_DECODER.raw_decode(head)[1] :].lstrip().startswith(",")
    except _INVALID:
        bare = False
    return itertools.chain("[", text.chunks(), "]") if bare else text.chunks()


def _strict(match: re.Match[str]) -> str:
    """Standard JSON for what Python's json module writes and reads, and for a last comma."""
    lexeme = match[0]
    if lexeme.removeprefix("-")[0].isdigit():
        return f'"{_NUMBER}{lexeme}"'
    if _LAX_STRING.search(lexeme):
        return json.dumps(UNDECODED.sub("\uffff", _DECODER.decode(lexeme)))
    return {",": "", "NaN": "null", "Infinity": "null", "-Infinity": "null"}.get(lexeme, lexeme)


def _invalid(text: Text, line: int, cause: str, remedy: str = "Mend the file there") -> InputError:
    return InputError(f"{text.file}, line {line}: invalid JSON ({cause}). {remedy}.")


def _transposed(value: Any) -> list[Any]:
    """The rows of an object of whole columns, as pandas writes it; else the value as one row."""
    columns = list(value.values()) if isinstance(value, dict) and not _is_one_row(value) else []
    if columns and all(isinstance(c, dict) and all(map(str.isdigit, c)) for c in columns):
        return [{name: column.get(key) for name, column in value.items()} for key in columns[0]]
    if columns and all(isinstance(c, list) and len(c) == len(columns[0]) for c in columns):
        return [dict(zip(value, cells, strict=True)) for cells in zip(*columns, strict=True)]
    return [value]
