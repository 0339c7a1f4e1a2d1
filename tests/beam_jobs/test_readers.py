"""Files as people save them give the pairs of a clean one, and damage is named."""

import bz2
import csv
import datetime
import gzip
import io
import json
import subprocess
import sys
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
    Reject,
    Row,
    input_files,
    read_column,
    read_pairs,
    read_sources,
)
from beam_jobs.readers.datasets import source_columns
from beam_jobs.readers.dictionary import read_dictionary
from beam_jobs.readers.rows import MAX_NESTING, MAX_ROW_CHARACTERS
from keras_copy.errors import InputError

PAIRS = [
    ("Le café ferme à 18 h, désolé.", "Café fermé"),
    ('She said "no"; he left', "NA"),
    ("007", "null"),
    ("two\nlines, and\ta tab", "3.50"),
    ("L’hôtel coûte 80 € la nuit", "Hôtel à 80 €"),
]
SIMPLIFIED = [
    ("请问明天北京的天气怎么样", "北京明天的天气"),
    ("我想订两张去上海的火车票", "订火车票去上海"),
    ("会议改到星期三下午三点开始", "会议改期了"),
]
TRADITIONAL = [
    ("請問明天台北的天氣怎麼樣", "台北明天的天氣"),
    ("我想訂兩張到高雄的車票", "訂車票到高雄"),
    ("會議改到星期三下午三點開始", "會議改期了"),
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


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


def pairs(path, **options):
    rows = read_pairs(path, ReadSettings(**options))
    return [(row.source, *row.targets) if isinstance(row, Row) else row for row in rows]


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
    "concatenated.csv": "\ufeff".join(["", table([HEADER, PAIRS[0]]), table([HEADER, *PAIRS[1:]])]),
    "reordered.csv": table([["", " TGT", "Src "], *[(n, t, s) for n, (s, t) in enumerate(PAIRS)]]),
    "data [1] (copy).CSV": CSV,
    "csv named.xlsx": CSV,
    "csv named.jsonl": CSV,
    "plain named.csv.gz": CSV,
    "gzip named.csv": gzip.compress(CSV.encode()),
    "two members.gz": gzip.compress(CSV[:30].encode()) + gzip.compress(CSV[30:].encode()),
    "rows.jsonl.bz2": bz2.compress(jsonl(DICTS).encode()),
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
    "book.xlsx": workbook(notes=[["Read me"]], data=[["A title"], [], HEADER, *PAIRS]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_saved_gives_the_clean_pairs(write, name):
    path = write(name, SAVED[name])
    assert pairs(path) == PAIRS
    inputs = filter(None, (row.source for row in read_sources(path)))
    assert [unicodedata.normalize("NFC", source) for source in inputs] == [
        source for source, _ in PAIRS
    ]


@pytest.mark.parametrize(
    ("encoding", "rows"), [("gbk", SIMPLIFIED), ("gb18030", SIMPLIFIED), ("big5", TRADITIONAL)]
)
def test_chinese_encodings(write, encoding, rows):
    assert pairs(write("a.csv", table(rows).encode(encoding))) == rows


def test_an_encoding_that_shows_late(write):
    rows = [("plain words here", "and there")] * 30_000 + PAIRS
    assert pairs(write("a.csv", table([HEADER, *rows]).encode("cp1252"))) == rows


def test_long_files_are_read_across_blocks(write):
    rows = [(f"{n} 字 " * (n % 50 + 1) + "x", str(n)) for n in range(8000)]
    dicts = [dict(zip(HEADER, row, strict=True)) for row in rows]
    assert pairs(write("a.json", json.dumps({"rows": dicts}, indent=1))) == rows
    lines = [row.line for row in read_pairs(write("a.csv", table(rows, end="\r\n")))]
    assert lines == list(range(1, 8001))


CELL = st.text("ab \"',;|\t\né字\\", min_size=1, max_size=12).filter(lambda s: s == s.strip())


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=6), st.sampled_from(",;"))
def test_whatever_the_csv_module_writes_is_read_back(rows, delimiter):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.csv").write_text(table([HEADER, *rows], delimiter), encoding="utf-8")
        assert pairs(folder) == rows


@pytest.mark.parametrize("padding", [0, 20_000])
def test_quotes_in_a_tsv_without_quoting_are_text(write, padding):
    rows = [("some words", "more of them")] * padding
    rows += [('"Stop," he said', "stop"), ('"An open quote', "one"), ('a 5" nail"', "two")]
    assert pairs(write("a.tsv", "".join("\t".join(row) + "\n" for row in rows))) == rows


def test_numbers_stay_as_written(write):
    assert pairs(write("a.jsonl", '{"input": 1.50, "output": 1e3}')) == [("1.50", "1e3")]
    book = openpyxl.load_workbook(io.BytesIO(workbook(a=[HEADER, [7, datetime.date(2024, 1, 2)]])))
    book["a"]["A2"].number_format = "000"
    book.save(path := write("a.xlsx", b""))
    assert pairs(path) == [("007", "2024-01-02")]


@pytest.mark.parametrize(
    "names", ["SRC TGT", "Article Highlights", "document summary", "input output", "text title"]
)
def test_usual_names(write, names):
    source, target = names.split()
    [row] = read_pairs(write("a.jsonl", jsonl([{"ID": 5, target: "b", "n": 1, source: "a"}])))
    assert row[:3] == ("a", ("b",), "5")


def test_several_columns(write):
    row = {"turns": ["hi", "yes"], "last": "why", "a": "one", "b": "two", "references": ["x"]}
    path = write("a.jsonl", jsonl([row]))
    chosen = ReadSettings(source=["turns", 2], target="a,B", joiner=" / ")
    [found] = read_pairs(path, chosen)
    assert chosen.pairs(found) == [("hi / yes / why", "one"), ("hi / yes / why", "two")]
    # A model's inputs are joined as its training data was, and plain lines need no columns.
    chosen = chosen.model_copy(update={"source": tuple(source_columns(path, chosen))})
    assert [r.source for r in read_sources(path, trained=chosen)] == ["hi / yes / why"]
    with pytest.raises(InputError, match="joins the columns turns, last"):
        list(read_sources(write("b.csv", "id,last\n1,why not\n"), trained=chosen))
    assert [r.source for r in read_sources(write("a.txt", "c, d\n"), trained=chosen)] == ["c, d"]


@pytest.mark.parametrize(
    "row",
    [
        {"source": "s", "references": ["b", "a", "c"], "target": "a"},
        {"dialogue": "s", "summary1": "a", "topic1": "t", "summary2": "b", "summary3": "c"},
    ],
)
def test_references_follow_the_target_and_are_not_trained_on(write, row):
    [found] = read_pairs(write("a.jsonl", jsonl([row])))
    assert found.targets == ("a", "b", "c")
    assert ReadSettings().pairs(found) == [("s", "a")]


@pytest.mark.parametrize(
    "content",
    ['source\na b\n""\nc d\n\n', "source\na b\n\nc d\n", "id,source\n1,a b\n,\n\n2,c d\n,\n"],
)
def test_an_empty_input_row_keeps_its_place(write, content):
    assert [row.source for row in read_sources(write("a.csv", content))] == ["a b", "", "c d"]


def test_plain_lines_are_not_cut_in_silence(write, caplog):
    lines = ["Hello there", "text, summary", "and more"]
    assert [row.source for row in read_sources(write("a.txt", "\n".join(lines)))] == lines
    assert [row.source for row in read_sources(write("b.txt", "Name:\tBob\n"))] == ["Name:"]
    assert "read.format=lines" in caplog.text


def test_two_tables_are_not_taken_for_aligned_files(write):
    with pytest.raises(InputError, match="each is a table"):
        list(read_pairs(write("a.txt", "a a\tA\n") + "," + write("b.txt", "c c\tC\n")))


def test_a_folders_notes_are_left_out_and_nothing_else(write, tmp_path):
    write("set/LICENSE.txt", "Free, as air.")
    path = write("set/licenses.csv", "source,target\na,b\n")
    assert input_files(str(tmp_path / "set")) == [path]


def test_a_list_can_be_the_lines_of_one_target(write):
    path = write("a.jsonl", jsonl([{"article": "s", "highlights": ["One.", "Two."]}]))
    assert next(read_pairs(path, ReadSettings(join_targets=True))).targets == ("One.\nTwo.",)


def test_double_tabs(write):
    path = write("a.tsv", "a b c\t\td e f\t\tg h i\n" * 3)
    assert pairs(path, source=[1, 2], target=3) == [("a b c | d e f", "g h i")] * 3


def test_line_aligned_files(write):
    source = write("src-train.txt", "one, two\rthree\n\n[four]\nfive\n")
    target = write("tgt-train.txt", "1\r\n\r\n4\r\n5\r\n\r\n")
    expected = [("one, two three", "1"), ("[four]", "4"), ("five", "5")]
    assert pairs(source) == pairs(f"{source},{target}") == expected
    assert pairs(str(Path(source).parent)) == expected
    assert input_files(source) == [source, target]
    with pytest.raises(InputError, match=r"src-train.txt has 4 and .*short has 1, so line 3"):
        pairs(f"{source},{write('short', '1')}")


def test_stories_and_globs(write, tmp_path):
    write("s [1]/b.story", "It rained.\n\nAll day.\n\n@highlight\n\nRain\n\n@highlight\n\nWet!")
    write("s [1]/a.story", "Nothing marks this one.")
    for pattern in ("s [1]", "s [1]/*.story"):
        empty, row = read_pairs(str(tmp_path / pattern))
        assert empty.reason == "empty target"
        assert row[:3] == ("It rained. All day.", ("Rain.\nWet!",), "b")


def test_plain_lines_keep_one_row_each(write):
    lines = ["Hello, world", "", '"Quoted," she said; twice', "{not json}", " text ", "a, b"]
    path = write("a.txt", "\n".join(lines) + "\n")
    assert [row.source for row in read_sources(path)] == lines
    assert list(read_column(path)) == [(line,) for line in lines]


def test_read_column(write):
    path = write("a:b.jsonl", jsonl([{"text": "x", "score": -1}, {"text": "", "score": -2}]))
    assert list(read_column(path)) == [("x",), ("",)]
    assert list(read_column(f"{path}:score")) == [("-1",), ("-2",)]


def test_bad_rows_are_rejected_by_line(write):
    deep = '{"source": %s, "target": "b"}'
    lines = [
        '{"source": "é à ü", "target": "b"}',
        '{"source": "a", "target": ',
        '{"source": "a"}',
        '{"source": " ", "target": "b"}',
        '{"source": "\\ud83d", "target": "b"}',
        deep % ("[" * MAX_NESTING + "]" * MAX_NESTING),
        deep % ("[" * 100_000),
        deep % ("[" * (MAX_NESTING - 1) + '"a"' + "]" * (MAX_NESTING - 1)),
    ]
    content = "\n".join(lines).encode() + b'\n{"source": "\xff", "target": "b"}'
    rows = list(read_pairs(write("a.jsonl", content)))
    assert {row.line: row.reason for row in rows if isinstance(row, Reject)} == {
        2: "invalid JSON",
        3: "missing column",
        4: "empty source",
        5: "invalid characters",
        6: "nested too deeply",
        7: "nested too deeply",
        9: "invalid characters",
    }
    assert len(rows) == 9


def test_broken_quoting_costs_only_its_row(write):
    path = write("a.csv", 'source,target\n"open,a\nb,c\n"d,e",f\ng,h,i\n')
    assert [row[1:3] if isinstance(row, Reject) else row for row in pairs(path)] == [
        (2, "broken quoting"),
        ("b", "c"),
        ("d,e", "f"),
        (5, "too many fields"),
    ]
    with pytest.raises(InputError, match=r"a\.csv, line 2: broken quoting"):
        list(read_sources(path))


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
    "long.json": (f'[{{"source": "{LONG}"}}]', "line 1: a row is longer"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_ambiguous_and_damaged_files_are_refused_by_name(write, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=cause) as error:
        pairs(write(name, content))
    assert name in str(error.value)


def test_missing_things_are_named(write):
    with pytest.raises(InputError, match=r"(?s)no column 'body'.*1\. 'source'"):
        pairs(write("a.csv", CSV), source="body")
    with pytest.raises(InputError, match=r"No file matches nowhere\.csv"):
        pairs("nowhere.csv")


def test_dictionary(write):
    path = write("d.gz", gzip.compress("été\tsummer\nété\tbeen\nchat cat\n\n".encode()))
    assert read_dictionary(path) == {"été": ["summer", "been"], "chat": ["cat"]}
    with pytest.raises(InputError, match="line 2"):
        read_dictionary(write("e.tsv", "a\tb\nalone\n"))


def test_preview_is_light_and_prints_every_pair(write):
    script = (
        "import atexit, sys; from pipeline.cli import main\n"
        "heavy = {'tensorflow', 'apache_beam', 'numpy'}\n"
        "atexit.register(lambda: print(*heavy & set(sys.modules), end='', file=sys.stderr))\n"
        "main(sys.argv[1:])"
    )
    command = [sys.executable, "-c", script, "preview", write("a.csv", CSV), "--json"]
    done = subprocess.run(command, capture_output=True, check=True)
    assert [json.loads(line) for line in done.stdout.splitlines()] == DICTS
    assert done.stderr == b""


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
