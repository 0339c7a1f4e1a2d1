"""Excel workbooks, with each cell as the spreadsheet shows it."""

import itertools
import re
import warnings
from collections.abc import Iterator
from datetime import date, time, timedelta
from typing import IO, Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from openpyxl.utils.escape import unescape
from xlfmt import format_value

from beam_jobs.readers.formats.xlsx_archive import LimitedArchive
from beam_jobs.readers.rows import MAX_ROW_CHARACTERS, ReadSettings, too_long
from beam_jobs.readers.tables.grids import TITLE_ROWS, Cells, count_names, grid_table
from beam_jobs.readers.tables.table import BadCell, Table
from keras_copy.errors import InputError

MAX_SHEET_ROWS = 1_048_576
"""Excel's own limit."""

# Built-in formats that a file gives only by number, since they follow the viewer's language.
_LOCAL_FORMATS = {
    14: "yyyy-mm-dd",
    22: "yyyy-mm-dd hh:mm:ss",
    **dict.fromkeys([27, 36, 50, 52, 57], 'yyyy"年"m"月"'),
    **dict.fromkeys([28, 29, 51, 53, 54, 58], 'm"月"d"日"'),
    30: "m-d-yy",
    31: 'yyyy"年"m"月"d"日"',
    32: 'h"时"mm"分"',
    33: 'h"时"mm"分"ss"秒"',
    **dict.fromkeys([34, 55], '上午/下午h"时"mm"分"'),
    **dict.fromkeys([35, 56], '上午/下午h"时"mm"分"ss"秒"'),
}
_DATE_PART = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|(\.(?!0)|a{3,4})', re.IGNORECASE)
"""The group is what xlfmt gets wrong: a dot that begins no decimals, and a Chinese weekday."""
_WEEKDAY = re.compile(r'("[^"]*"|[^"])*?aaa', re.IGNORECASE)
"""openpyxl takes a format with nothing but a weekday for a number's."""
_LAST_DAY = 2_958_465
_LANGUAGE = re.compile(r"\[\$-[^\]]*\]")


def xlsx_table(file: str, stream: IO[bytes], settings: ReadSettings, keep_empty: bool) -> Table:
    sheets = {sheet.title: sheet for sheet in _workbook(file, stream).worksheets}
    if settings.sheet is not None:
        titles = [title for title in sheets if title.casefold() == settings.sheet.casefold()]
    else:
        visible = [title for title, sheet in sheets.items() if sheet.sheet_state == "visible"]
        names = {
            title: [count_names(cells, settings) for _, cells in top]
            for title in visible
            for top in [itertools.islice(_rows(file, sheets[title]), TITLE_ROWS)]
        }
        named = [title for title in visible if max(names[title], default=0) > 1]
        titles = named or [title for title in visible if names[title]] or list(sheets)[:1]
    if len(titles) != 1:
        raise InputError(
            f"{file} has the sheets {', '.join(map(repr, sheets))}. "
            "Choose one with --set read.sheet=NAME."
        )
    facts = {"format": "xlsx", "sheet": titles[0]}
    return grid_table(file, _rows(file, sheets[titles[0]], keep_empty), settings, facts, keep_empty)


def _workbook(file: str, stream: IO[bytes]) -> Any:
    try:
        reader = ExcelReader(stream, read_only=True, data_only=True, keep_links=False)
        reader.archive = LimitedArchive(file, stream)
        with warnings.catch_warnings(action="ignore"):  # about features that are not read
            reader.read()
    except Exception as error:  # openpyxl has no error class of its own for damage
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        raise InputError(
            f"{file} is not a whole xlsx workbook ({error}). If it is a zip archive, unpack it."
        ) from None
    return reader.wb


def _rows(file: str, sheet: Any, keep_empty: bool = False) -> Iterator[Cells]:
    sheet.reset_dimensions()  # some writers state them wrongly
    date1904 = sheet.parent.epoch == MAC_EPOCH
    number = 0
    try:
        for number, row in enumerate(sheet.iter_rows(), 1):
            if number > MAX_SHEET_ROWS:
                raise InputError(f"{file} has more than {MAX_SHEET_ROWS:,} rows. Save it as CSV.")
            # Many cells can share one long text.
            if sum(len(c.value) for c in row if isinstance(c.value, str)) > MAX_ROW_CHARACTERS:
                raise too_long(file, number)
            if any(cells := [_shown(cell, date1904) for cell in row]) or keep_empty:
                yield number, cells
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{file} is damaged after row {number} ({error}). Save it again."
        ) from None


def _shown(cell: Any, date1904: bool) -> str:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return BadCell(f"the spreadsheet shows the error {value}")
    if isinstance(value, str):
        return re.sub("\r\n?", "\n", unescape(value)).strip()
    code = _LOCAL_FORMATS.get(cell.style_array.numFmtId) or _LANGUAGE.sub("", cell.number_format)
    if type(value) in (int, float) and _WEEKDAY.match(code) and 1 <= value <= _LAST_DAY:
        value = from_excel(value, MAC_EPOCH if date1904 else WINDOWS_EPOCH)
    if isinstance(value, date | time | timedelta):
        code = _DATE_PART.sub(lambda part: _spelled_out(part, value), code)
    if isinstance(value, timedelta):
        value /= timedelta(days=1)
    if code.lower() in ("general", "@") and type(value) in (int, float):
        # Excel would round these to the column's width, and make 1.38E+11 of a telephone number.
        return f"{value:.15g}" if isinstance(value, float) else str(value)
    try:
        text = str(format_value(value, code.replace("上午/下午", "AM/PM"), date1904)).strip()
    except (ArithmeticError, ValueError):
        text = "##"
    if set(text) == {"#"}:
        return BadCell(f"the spreadsheet cannot show {value} as {code}")
    return text.replace("AM", "上午").replace("PM", "下午") if "上午/下午" in code else text


def _spelled_out(part: re.Match[str], value: date | time | timedelta) -> str:
    """A match of `_DATE_PART`, in a form that xlfmt shows rightly."""
    if part[1] == ".":
        return '"."'
    if part[1] and isinstance(value, date):
        return f'"{"星期" * (len(part[1]) == 4)}{"一二三四五六日"[value.weekday()]}"'
    return part[0]
