"""Rows of nested values, as JSON has them. An object in an object gives `outer.inner`."""

from collections.abc import Iterator
from typing import Any

from beam_jobs.readers.rows import MAX_NESTING, Reject, reject
from beam_jobs.readers.tables.chats import is_chat
from beam_jobs.readers.tables.table import Record, Table

_CONTAINERS = (dict, list, tuple)


def nested_table(file: str, values: Iterator[tuple[int, Any] | Reject], format: str) -> Table:
    """A table of `values`, each of which comes with its line."""
    records = (row if isinstance(row, Reject) else _record(file, *row) for row in values)
    return Table(file, None, records, {"format": format})


def too_deep(file: str, line: int, text: str) -> Reject:
    return reject(file, line, "nested too deeply", text, f"the limit is {MAX_NESTING} levels")


def _record(file: str, line: int, value: Any) -> Record | Reject:
    if is_chat(value):
        value = {"messages": value}
    elif not isinstance(value, dict):
        cells = value if isinstance(value, list) else [value]
        value = {str(number): cell for number, cell in enumerate(cells, 1)}
    if not any(isinstance(cell, dict | list) for cell in value.values()):
        return Record(line, value)
    return too_deep(file, line, "") if is_too_deep(value) else Record(line, dict(_flatten(value)))


def is_too_deep(value: dict | list) -> bool:
    level: list[Any] = [value]
    for _ in range(MAX_NESTING):
        children = (item.values() if isinstance(item, dict) else item for item in level)
        if not (level := [c for cells in children for c in cells if isinstance(c, _CONTAINERS)]):
            return False
    return True


def _flatten(value: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """An object's members are cells, and so is the whole of it."""
    for key, cell in value.items():
        yield prefix + key, cell
        if isinstance(cell, dict):
            yield from _flatten(cell, f"{prefix}{key}.")
