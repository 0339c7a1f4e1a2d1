"""CSV and TSV: the separator, and quoting that may be absent or broken."""

import csv
import itertools
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator

from beam_jobs.readers.decoding import Text
from beam_jobs.readers.rows import MAX_ROW_CHARACTERS, ReadSettings, Reject, reject
from beam_jobs.readers.tables.grids import TITLE_ROWS, Cells, count_names, grid_table
from beam_jobs.readers.tables.table import SAMPLE_ROWS, Table
from keras_copy.errors import InputError

_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
_SAMPLE_LINES = 1000

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))


def find_separator(text: Text, settings: ReadSettings, expected: bool) -> str | None:
    """The separator, or None for one column. Unless a table is `expected`, commas are text."""
    lines = [line for line in text.head_lines if line.strip()][:_SAMPLE_LINES] or [""]
    if settings.separator:
        return settings.separator
    if declared := _DECLARED.fullmatch(text.head_lines[0]):
        return declared[1]
    # Two tabs are one separator, unless they explain fewer lines than empty fields do.
    even = max(Counter(line.count("\t") for line in lines).values())
    tab = "\t\t" if sum(map(_has_double_tabs, lines)) >= even else "\t"
    if settings.format == "tsv":
        return tab
    names, alike = {}, {}
    for separator in (tab, "|||", ",", ";", "|"):
        rows = list(itertools.islice(_split(text.file, lines, separator), SAMPLE_ROWS))
        split = [row[1] for row in rows if not isinstance(row, Reject) and any(row[1][1:])]
        alike[separator] = max(Counter(map(len, split)).values()) / len(rows) if split else 0
        heads = split[:TITLE_ROWS] if expected or separator == tab else [lines[0].split(separator)]
        named = [count_names(cells, settings) for cells in heads] or [0]
        names[separator] = max(named) if max(named) > 1 else named[0] * expected
    best = max(alike, key=lambda separator: (names[separator], alike[separator]))
    if names[best]:
        return best
    if not expected:
        return tab if alike[tab] == 1 or all(tab in line.strip() for line in lines) else None
    if alike[tab] >= 0.5:
        return tab
    if alike[best] <= 0.5 or count_names(lines[:1], settings):
        return None
    if best == "," and alike[";"] == alike[","]:
        raise InputError(
            f"{text.file}: both ',' and ';' split every line alike, and no header tells which is "
            "the separator. Choose with --set read.separator=';'."
        )
    return best


def _has_double_tabs(line: str) -> bool:
    return set(re.findall("\t+", line.strip())) == {"\t\t"}


def delimited_table(
    text: Text, separator: str | None, settings: ReadSettings, keep_empty: bool
) -> Table:
    lines = text.lines()
    if _DECLARED.fullmatch(text.head_lines[0]):
        lines = itertools.chain([""], itertools.islice(lines, 1, None))
    facts = {"format": "tsv" if "\t" in (separator or "") else "csv"}
    if separator:
        facts["separator"] = repr(separator)
    separator = separator or "\x1f"
    quoting = separator == "," or not _has_bare_quotes(text.head_lines, separator)
    rows = _split(text.file, lines, separator, quoting, keep_empty)
    return grid_table(text.file, rows, settings, facts, keep_empty)


def _has_bare_quotes(lines: list[str], separator: str) -> bool:
    """Whether the file was written by joining fields, so that its quotes are part of the text."""
    rows = [line.split(separator) for line in lines if line.strip()]
    if len({len(row) for row in rows}) > 1 or separator in (";", "\x1f"):
        return False
    return any('"' in cell and not _QUOTED.fullmatch(cell.strip()) for row in rows for cell in row)


def _split(
    file: str, lines: Iterable[str], separator: str, quoting: bool = True, keep_empty: bool = False
) -> Iterator[Cells | Reject]:
    """The rows. After broken quoting, reading goes on at the next line.

    A blank line is an empty row only in a table of one column.
    """
    numbered = enumerate(lines, 1)
    ahead: deque[tuple[int, str]] = deque()
    width = 0

    def take() -> tuple[int, str] | None:
        return ahead.popleft() if ahead else next(numbered, None)

    def feed(taken: list[tuple[int, str]]) -> Iterator[str]:
        first = taken[0][1]  # spaces may follow a closing quote
        yield (first if first.count('"') % 2 else first.rstrip(" ")) + "\n"
        size = len(first)
        for entry in iter(take, None):
            taken.append(entry)
            if (size := size + len(entry[1]) + 1) > MAX_ROW_CHARACTERS:
                return  # as if the quote were never closed
            yield entry[1] + "\n"

    for number, line in iter(take, None):
        cells = line.split(separator)
        if quoting and len(separator) == 1 and '"' in line:
            taken = [(number, line)]
            reader = csv.reader(
                feed(taken), delimiter=separator, strict=True, skipinitialspace=separator != " "
            )
            try:
                parsed, cause = next(reader), ""
            except csv.Error as error:
                parsed, cause = [], str(error)
            # Tabs seldom occur in text: lines that are whole rows as they stand are not joined.
            bare = separator == "\t" and len(cells) == (width or len(cells)) > 1
            joined = len(taken) > 1 and all(t.count("\t") == len(cells) - 1 for _, t in taken)
            if cause or (bare and joined):
                ahead.extendleft(reversed(taken[1:]))
                if not bare:
                    closed = "expected after" in cause and len(taken) == 1
                    detail = "text follows a closing quote" if closed else "a quote is not closed"
                    yield reject(file, number, "broken quoting", line, detail)
                    continue
            else:
                cells = parsed
        cells = [cell.strip() for cell in cells]
        if any(cells):
            width = max(width, len(cells)) if number < 20 or not width else width
            yield number, cells
        elif keep_empty and (line or width == 1):
            yield number, cells
