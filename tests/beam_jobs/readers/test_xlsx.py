"""Workbooks: cells as the spreadsheet shows them, and limits that hold as they are unpacked."""

import datetime
import io
import zipfile

import openpyxl
import pytest

from beam_jobs.readers import (
    read_sources,
)
from beam_jobs.readers.rows import MAX_ROW_CHARACTERS
from keras_copy.errors import InputError

SHEET = "xl/worksheets/sheet1.xml"
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
STRINGS = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"


def workbook(rows, number_format="General"):
    """The parts of a workbook with a header, whose first cell below it has `number_format`."""
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in [("source", "target"), *rows]:
        book.active.append(row)
    book.active["A2"].number_format = "0.000" if isinstance(number_format, int) else number_format
    book.save(content)
    with zipfile.ZipFile(content) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    if isinstance(number_format, int):  # a built-in format, which a file gives only by number
        styles = parts["xl/styles.xml"]
        parts["xl/styles.xml"] = styles.replace(
            '<xf numFmtId="164"', f'<xf numFmtId="{number_format}"'
        )
    return parts


def sharing(texts, cells):
    """The parts of a workbook whose one row has these `cells`, as indices of shared `texts`."""
    parts = workbook([])
    row = "".join(f'<c t="s"><v>{index}</v></c>' for index in cells)
    parts[SHEET] = f'<worksheet xmlns="{MAIN}"><sheetData><row>{row}</row></sheetData></worksheet>'
    items = "".join(f"<si><t>{text}</t></si>" for text in texts)
    parts["xl/sharedStrings.xml"] = f'<sst xmlns="{MAIN}">{items}</sst>'
    entry = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{STRINGS}"/></Types>'
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("</Types>", entry)
    return parts


def zipped(parts):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (7, "000", "007"),
        (datetime.date(2024, 3, 9), "dd.mm.yyyy", "09.03.2024"),
        (datetime.date(2024, 3, 9), 'd. mmm\\. "a.D." yy.', "9. Mar. a.D. 24."),
        (datetime.time(7, 5, 3, 250_000), "h.mm.ss.00", "7.05.03.25"),
        (datetime.date(2024, 3, 9), "yyyy.m.d aaaa", "2024.3.9 星期六"),
        (datetime.date(2024, 3, 10), '[$-804]"周"aaa;@', "周日"),
        (0.5, "0", "1"),
        (1.005, "0.00", "1.01"),
        (0.125, "0%", "13%"),
        (-1234.5, "#,##0.00_);(#,##0.00)", "(1,234.50)"),
        (19.9, "[$¥-804]#,##0.00", "¥19.90"),
        (12, "[$-409]0", "12"),
        (1.5, "# ?/?", "1 1/2"),
        (0.1 + 0.2, "General", "0.3"),
        (8613812345678, "General", "8613812345678"),
        (True, "General", "TRUE"),
        (datetime.date(2024, 1, 2), "d mmm yyyy", "2 Jan 2024"),
        (datetime.timedelta(hours=26, minutes=5), "[h]:mm", "26:05"),
        (45293, 14, "2024-01-02"),
        (45293, 31, "2024年1月2日"),
        (45293, 57, "2024年1月"),
        (45293, 58, "1月2日"),
        (0.75, 55, "下午6时00分"),
    ],
)
def test_a_cell_reads_as_it_is_shown(write, pairs, value, number_format, shown):
    path = write("a.xlsx", zipped(workbook([(value, "t")], number_format)))
    assert pairs(path) == [(shown, "t")]


def test_an_error_costs_its_row_only_in_a_chosen_column(write, pairs):
    parts = workbook([("a", "b", "#REF!"), ("c", "#DIV/0!"), ("#VALUE!", "d")])
    note = '<c r="C1" t="inlineStr"><is><t>note</t></is></c></row>'
    parts[SHEET] = parts[SHEET].replace("</row>", note, 1)
    path = write("a.xlsx", zipped(parts))
    sound, *rejects = pairs(path)
    assert sound == ("a", "b")
    assert [(row.line, row.detail.split()[-1]) for row in rejects] == [
        (3, "#DIV/0!"),
        (4, "#VALUE!"),
    ]
    with pytest.raises(InputError, match=r"line 4: .*#VALUE!"):
        list(read_sources(path))


def test_texts_are_limited_as_they_are_unpacked(write, pairs, monkeypatch):
    assert pairs(write("a.xlsx", zipped(sharing(["a b", "c d"], [1, 0])))) == [("c d", "a b")]
    with pytest.raises(InputError, match=r"a\.xlsx: a row is longer"):
        pairs(write("a.xlsx", zipped(sharing(["a" * (MAX_ROW_CHARACTERS + 99_999)], [0]))))
    with pytest.raises(InputError, match="line 1: a row is longer"):
        pairs(write("a.xlsx", zipped(sharing(["a" * 1_000_000], [0] * 17))))
    monkeypatch.setattr("beam_jobs.readers.formats.xlsx_archive.MAX_SHARED_BYTES", 5000)
    with pytest.raises(InputError, match="the texts of all cells are larger"):
        pairs(write("a.xlsx", zipped(sharing(["a" * 1000] * 6, [0, 1]))))


@pytest.mark.parametrize(
    ("part", "before", "padding", "count", "cause"),
    [
        (SHEET, "</row>", "<c/>", 500_000, "a row is longer"),
        (SHEET, "</sheetData>", '<row r="2000000000"/>', 1, "more than 1,048,576 rows"),
        (SHEET, "<worksheet", '<!DOCTYPE a [<!ENTITY b "c">]>', 1, "DOCTYPE"),
        ("xl/styles.xml", "</styleSheet>", " ", MAX_ROW_CHARACTERS, r"styles\.xml is larger"),
    ],
)
def test_a_padded_workbook_is_refused(write, pairs, part, before, padding, count, cause):
    parts = workbook([("a", "b")])
    parts[part] = parts[part].replace(before, padding * count + before, 1)
    with pytest.raises(InputError, match=cause):
        pairs(write("a.xlsx", zipped(parts)))
