"""Rows of nested values, as JSON has them. An object in an object gives `outer.inner`."""

from collections.abc import Iterator
from typing import Any

from beam_jobs.readers.rows import MAX_NESTING, Reject, reject
from beam_jobs.readers.tables.chats import is_chat
from beam_jobs.readers.tables.table import Record, Table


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
    level = [cell for cell in value.values() if isinstance(cell, dict | list)]
    if not level:
        return Record(line, value)
    for _ in range(MAX_NESTING - 1):
        children = (item.values() if isinstance(item, dict) else item for item in level)
        if not (level := [c for cells in children for c in cells if isinstance(c, dict | list)]):
            return Record(line, dict(_flatten(value, "")))
    return too_deep(file, line, "")


def _flatten(value: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, cell in value.items():
        if isinstance(cell, dict):
            yield from _flatten(cell, f"{prefix}{key}.")
        else:
            yield prefix + key, cell
