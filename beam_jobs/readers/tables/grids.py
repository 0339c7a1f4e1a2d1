"""Rows of cells, as CSV files and worksheets have them: finding the header under any title."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import TypeGuard

from beam_jobs.readers.rows import ReadSettings, Reject, reject
from beam_jobs.readers.tables.columns import KNOWN, fold
from beam_jobs.readers.tables.table import SAMPLE_ROWS, Record, Table, numbered

Cells = tuple[int, list[str]]
"""A line number and the fields there."""

TITLE_ROWS = 20
_LABEL = re.compile(r"|[A-Za-z_][\w.-]{0,23}( \w{1,12})?(?<!\.)|[\u4e00-\u9fff]{1,4}", re.ASCII)


def count_names(cells: Sequence[str], settings: ReadSettings) -> int:
    """How many of a row's cells are usual column names, or ones that the user gave."""
    asked = {
        fold(name)
        for entry in (*settings.source, *settings.target, *settings.fields)
        for name in (entry, *entry.split(","))
        if not name.strip().isdigit()
    }
    names = {fold(cell.strip('"')) for cell in cells if 0 < len(cell) < 200}
    return sum(name in asked or name.rstrip("_0123456789") in KNOWN for name in names)


def find_header(rows: Sequence[list[str]], settings: ReadSettings) -> int | None:
    """The index of the header among a table's first rows."""
    if settings.header is False or not rows:
        return None
    filled = [sum(map(bool, row)) for row in rows]
    first = next((i for i, count in enumerate(filled[:TITLE_ROWS]) if count > 1), 0)
    for index, row in enumerate(rows[:TITLE_ROWS]):
        # Rows as full as the header above it are data, unless there are just a few.
        if count_names(row, settings) > 1 and index - first < 5:
            return index
    if settings.header:
        return first
    labels = [all(_LABEL.fullmatch(cell) for cell in row) for row in rows]
    if count_names(rows[first], settings) and all(len(cell) <= 40 for cell in rows[first]):
        return first
    # Unknown names stand out as bare words above rows of text.
    below = labels[first + 1 :]
    if filled[first] > 1 and labels[first] and len(below) > 1 and sum(below) <= len(below) / 20:
        return first
    return None


def grid_table(
    file: str,
    rows: Iterator[Cells | Reject],
    settings: ReadSettings,
    facts: dict[str, str],
    aligned: bool,
) -> Table:
    """Name the cells of `rows`. Empty ones count only between the first and the last filled.

    A repeat of the header, as files that were concatenated have, is left out unless outputs must
    stay `aligned` with the rows.
    """
    rows = itertools.dropwhile(_is_empty, rows)
    sample = list(itertools.islice(rows, SAMPLE_ROWS))
    whole = [row for row in sample if not isinstance(row, Reject) and any(row[1])]
    index = find_header([cells for _, cells in whole], settings)
    if index is None:
        header, start = None, 0
        widths = [len(_trimmed(cells)) for _, cells in whole]
        names = numbered(max(sorted(set(widths), reverse=True), key=widths.count, default=0))
    else:
        line, header = whole[index]
        start = sample.index(whole[index]) + 1
        names = _unique(header if facts["format"] == "xlsx" else _trimmed(header))
    facts["header"] = "none" if header is None else f"line {line}"

    def records() -> Iterator[Record | Reject]:
        empty: list[int] = []
        for row in itertools.chain(sample[start:], rows):
            if _is_empty(row):
                empty.append(row[0])
                continue
            if empty:
                yield from (Record(line, dict.fromkeys(names, "")) for line in empty)
                empty = []
            if isinstance(row, Reject):
                yield row
            elif any(row[1][len(names) :]):
                detail = f"{len(_trimmed(row[1]))} where the table has {len(names)}"
                yield reject(file, row[0], "too many fields", " | ".join(row[1]), detail)
            elif aligned or row[1] != header:
                yield Record(row[0], dict(zip(names, row[1], strict=False)))

    return Table(file, names, records(), facts)


def _is_empty(row: Cells | Reject) -> TypeGuard[Cells]:
    return not isinstance(row, Reject) and not any(row[1])


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]


def _unique(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        names[f"{name} ({number})".strip() if name in names or not name else name] = None
    return list(names)
