"""Files as people save them give the pairs of a clean one, and damage is named."""

import bz2
import csv
import gzip
import io
import json
import lzma
import tempfile
import unicodedata
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beam_jobs.readers import (
    ReadSettings,
    Row,
    read_pairs,
    read_sources,
)
from beam_jobs.readers.rows import MAX_ROW_CHARACTERS
from keras_copy.errors import InputError

PAIRS = [
    ("Le café ferme à 18 h, désolé.", "Café fermé"),
    ('She said "no"; he left', "NA"),
    ("007", "null"),
    ("two\nlines, and\ta tab", "3.50"),
    ("L’hôtel coûte 80 € la nuit", "Hôtel à 80 €"),
]


DICTS = [{"source": source, "target": target} for source, target in PAIRS]


HEADER = ("source", "target")


def table(rows, delimiter=",", end="\n", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end, **options).writerows(rows)
    return text.getvalue()


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def parquet(rows):
    content = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), content)
    return content.getvalue()


CSV = table([HEADER, *PAIRS])


SAVED = {
    "plain.csv": CSV,
    "no header.csv": table(PAIRS),
    "tabs.tsv": table([HEADER, *PAIRS], "\t"),
    "tabs, no header.txt": table(PAIRS, "\t"),
    "semicolons.csv": table([HEADER, *PAIRS], ";"),
    "bars.csv": table([HEADER, *PAIRS], "|", quoting=csv.QUOTE_ALL),
    "declared.csv": "sep=~\n" + table([HEADER, *PAIRS], "~"),
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "cr cr lf.csv": CSV.replace("\n", "\r\r\n"),
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf-16.txt": table([HEADER, *PAIRS], "\t").encode("utf-16"),
    "utf-16 without a mark.csv": CSV.encode("utf-16-le"),
    "windows.csv": CSV.encode("cp1252"),
    "decomposed.csv": unicodedata.normalize("NFD", CSV),
    "title.csv": table([["Export of May"], ["By", "Ann"], [], HEADER, *PAIRS]),
    "empty rows.csv": table([[], HEADER, *PAIRS[:2], ["", ""], [], *PAIRS[2:], ["", ""]]),
    "reordered.csv": table([["", " TGT", "Src "], *[(n, t, s) for n, (s, t) in enumerate(PAIRS)]]),
    "data [1] (copy).CSV": CSV,
    "csv named.xlsx": CSV,
    "csv named.jsonl": CSV,
    "plain named.csv.gz": CSV,
    "gzip named.csv": gzip.compress(CSV.encode()),
    "two members.gz": gzip.compress(CSV[:30].encode()) + gzip.compress(CSV[30:].encode()),
    "rows.jsonl.bz2": bz2.compress(jsonl(DICTS).encode()),
    "fastest.jsonl.bz2": bz2.compress(jsonl(DICTS).encode(), 1),
    "rows.csv.xz": lzma.compress(CSV.encode()),
    "commas after lines.json": jsonl(DICTS).replace("\n", ",\n"),
    "blank lines first.txt": "\n" * 600_000 + jsonl(DICTS),
    "jsonl named.csv": jsonl(DICTS),
    "jsonl named.json": jsonl(DICTS),
    "lists.jsonl": jsonl(PAIRS),
    "nested.jsonl": jsonl({"pair": row} for row in DICTS),
    "array.json": json.dumps(DICTS, indent=2),
    "one line.txt": json.dumps(DICTS),
    "wrapped.json": json.dumps({"version": 1, "data": DICTS}, indent=2),
    "pretty objects.json": "\n".join(json.dumps(row, indent=2) for row in DICTS),
    "pandas.json": json.dumps({key: dict(enumerate(r[key] for r in DICTS)) for key in HEADER}),
    "rows.parquet": parquet(DICTS),
    "parquet named.csv.gz": gzip.compress(parquet(DICTS)),
    "book.xlsx.xz": lzma.compress(workbook(data=[HEADER, *PAIRS])),
    "book.xlsx": workbook(notes=[["Read me"]], data=[["A title"], [], HEADER, *PAIRS]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_saved_gives_the_clean_pairs(write, pairs, name):
    path = write(name, SAVED[name])
    assert pairs(path) == PAIRS
    inputs = filter(None, (row.source for row in read_sources(path)))
    assert [unicodedata.normalize("NFC", source) for source in inputs] == [
        source for source, _ in PAIRS
    ]


def test_an_encoding_that_shows_late(write, pairs):
    rows = [("plain words here", "and there")] * 30_000 + PAIRS
    assert pairs(write("a.csv", table([HEADER, *rows]).encode("cp1252"))) == rows


def test_long_files_are_read_across_blocks(write, pairs):
    rows = [(f"{n} 字 " * (n % 50 + 1) + "x", str(n)) for n in range(8000)]
    dicts = [dict(zip(HEADER, row, strict=True)) for row in rows]
    assert pairs(write("a.json", json.dumps({"rows": dicts}, indent=1))) == rows
    lines = [row.line for row in read_pairs(write("a.csv", table(rows, end="\r\n")))]
    assert lines == list(range(1, 8001))


CELL = st.text("ab \"',;|\t\né字\\", min_size=1, max_size=12).filter(lambda s: s == s.strip())


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=6), st.sampled_from(",;"))
def test_whatever_the_csv_module_writes_is_read_back(pairs, rows, delimiter):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.csv").write_text(table([HEADER, *rows], delimiter), encoding="utf-8")
        assert pairs(folder) == rows


LONG = "x" * (MAX_ROW_CHARACTERS + 1_000_000)


REFUSED = {
    "cut.jsonl.gz": (gzip.compress(jsonl(DICTS * 99).encode())[:-20], r"line \d+: .* cut short"),
    "cut.parquet": (parquet(DICTS)[:-20], "not a whole Parquet"),
    "cut.xlsx": (SAVED["book.xlsx"][:-200], "not a whole xlsx"),
    "cut.json": (json.dumps(DICTS, indent=1)[:-2], "line 21: invalid JSON"),
    "splits.json": (json.dumps({"train": DICTS, "test": DICTS}), "a second list"),
    "sheets.xlsx": (workbook(a=[HEADER, *PAIRS], b=[HEADER, *PAIRS]), "'a', 'b'.*read.sheet"),
    "three.tsv": ("a b c\td e f\tg h i\n", r"(?s)--source COL.*3\. 'g h i'"),
    "two targets.csv": ("text,title,summary\na,b,c\n", r"(?s)unclear.*3\. 'summary'"),
    "twice.csv": ("source,target,Target\na,b,c\n", "unclear"),
    "unknown names.csv": (table([("fr", "en"), *PAIRS]), r"(?s)unclear.*'fr'"),
    "sentences.txt": ("One line.\nAnother, and so on.\nA third.\n", "only one column"),
    "picture.csv": (bytes(range(256)) * 4 + bytes(300), "not text"),
    "long.jsonl": (f'{jsonl(DICTS)}{{"source": "{LONG}"}}', "line 6: a row is longer"),
    "long.story": (LONG.replace("xxxxxxxx", "xxxxxxx\n"), "line 1: a row is longer"),
    "deep.json": ("[\n" + "[" * 5000 + "]" * 5001, "line 2: .* nested deeper"),
    "long.json": (f'[{{"source": "{LONG}"}}]', "line 1: a row is longer"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_ambiguous_and_damaged_files_are_refused_by_name(write, pairs, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=cause) as error:
        pairs(write(name, content))
    assert name in str(error.value)


def test_missing_things_are_named(write, pairs):
    with pytest.raises(InputError, match=r"(?s)no column 'body'.*1\. 'source'"):
        pairs(write("a.csv", CSV), source="body")
    with pytest.raises(InputError, match=r"No file matches nowhere\.csv"):
        pairs("nowhere.csv")


@pytest.mark.parametrize(
    ("name", "options", "count"),
    [
        ("csl_prompt_column.tsv", {"source": 2, "target": 3}, 20),
        ("dialogsum_three_references.jsonl", {}, 20),
        ("e2e_multi_reference.csv", {}, 60),
        ("parallel.src", {}, 50),
        ("rewrite_double_tabs.tsv", {"source": "1,2,3", "target": 4}, 100),
        ("samsum_quoted_newlines.csv", {}, 20),
        ("stories", {}, 3),
    ],
)
def test_real_files(data_folder, name, options, count):
    rows = list(read_pairs(str(data_folder / "formats" / name), ReadSettings(**options)))
    assert [type(row) for row in rows] == [Row] * count
