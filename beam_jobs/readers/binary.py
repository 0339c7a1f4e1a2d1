"""Parquet files and Excel workbooks."""

import datetime
import io
import itertools
import re
import warnings
from collections.abc import Iterator
from typing import IO, Any

from beam_jobs.readers.grids import Cells, count_names, grid_table
from beam_jobs.readers.json_rows import nested_table
from beam_jobs.readers.rows import ReadSettings, Table
from keras_copy.errors import InputError


def parquet_table(file: str, stream: IO[bytes]) -> Table:
    import pyarrow
    import pyarrow.parquet

    def values() -> Iterator[tuple[int, Any]]:
        try:
            parquet = pyarrow.parquet.ParquetFile(_seekable(stream))
            batches = parquet.iter_batches(batch_size=1024, use_threads=False)
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)
        except (pyarrow.ArrowException, OSError, EOFError, UnicodeError) as error:
            raise InputError(
                f"{file} is not a whole Parquet file ({error}). Copy or write it again."
            ) from None

    return nested_table(file, values(), {"format": "parquet"})


def xlsx_table(file: str, stream: IO[bytes], settings: ReadSettings, keep_empty: bool) -> Table:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(_seekable(stream), read_only=True, data_only=True)
    except Exception as error:  # openpyxl has no error class of its own for damage
        raise InputError(
            f"{file} is not a whole xlsx workbook ({error}). If it is a zip archive, unpack it."
        ) from None
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if settings.sheet is not None:
        titles = [title for title in sheets if title.casefold() == settings.sheet.casefold()]
    else:
        tops = {
            title: [cells for _, cells in itertools.islice(_rows(file, sheet), 20)]
            for title, sheet in sheets.items()
            if sheet.sheet_state == "visible"
        }
        named = [t for t, top in tops.items() if any(count_names(r, settings) > 1 for r in top)]
        titles = named or [title for title, top in tops.items() if top] or list(sheets)[:1]
    if len(titles) != 1:
        raise InputError(
            f"{file} has the sheets {', '.join(map(repr, sheets))}. "
            "Choose one with --set read.sheet=NAME."
        )
    facts = {"format": "xlsx", "sheet": titles[0]}
    return grid_table(file, _rows(file, sheets[titles[0]], keep_empty), settings, facts)


def _seekable(stream: IO[bytes]) -> IO[bytes]:
    plain = isinstance(stream, io.BufferedReader) and stream.seekable()
    return stream if plain else io.BytesIO(stream.read())


def _rows(file: str, sheet: Any, keep_empty: bool = False) -> Iterator[Cells]:
    sheet.reset_dimensions()  # some writers state them wrongly
    number = 0
    try:
        for number, row in enumerate(sheet.iter_rows(), 1):
            if any(cells := [_shown(cell) for cell in row]) or keep_empty:
                yield number, cells
    except Exception as error:
        raise InputError(
            f"{file} is damaged after row {number} ({error}). Save it again."
        ) from None


def _shown(cell: Any) -> str:
    """A cell's text. What Excel made a number or a date of becomes text again."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        from openpyxl.utils.escape import unescape

        return re.sub("\r\n?", "\n", unescape(value)).strip()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, int | float):
        if digits := re.fullmatch(r"(0+)(?:\.(0+))?(%?)", cell.number_format):
            decimals = len(digits[2] or "")
            width = len(digits[1]) + (decimals and decimals + 1)
            return f"{value:0{width}.{decimals}{digits[3] or 'f'}}"
        return f"{value:.15g}" if isinstance(value, float) else str(value)
    return str(value)
