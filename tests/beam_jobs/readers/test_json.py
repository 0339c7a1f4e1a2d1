"""JSON Lines and JSON documents."""

import json

import pytest

from beam_jobs.readers import (
    Reject,
    read_pairs,
)
from beam_jobs.readers.rows import MAX_NESTING, MAX_ROW_CHARACTERS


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


@pytest.mark.parametrize("form", ["%s\n%s", "[%s, %s]", '{"rows": [%s, %s]}'])
def test_numbers_stay_as_written(write, pairs, form):
    rows = ('{"input": 1.50, "output": 1e3}', '{"input": -0, "output": %s}' % ("9" * 5000))
    assert pairs(write("a.json", form % rows)) == [("1.50", "1e3"), ("-0", "9" * 5000)]


def test_an_array_may_hold_what_python_writes(write, pairs):
    content = """[
        {"source": "a: NaN, 1,]", "target": "tab\there \\ud83d\\ude00", "weight": NaN},
        {"source": "b", "target": NaN},
        {"source": "half \\ud83d", "target": "c"},
    ]"""
    first, *rejects = pairs(write("a.json", content))
    assert first == ("a: NaN, 1,]", "tab\there \U0001f600")
    assert [row[1:3] for row in rejects] == [(3, "empty target"), (4, "invalid characters")]


def test_an_array_on_one_line_may_be_longer_than_a_row(write, pairs):
    row = {"source": 'x\\"y' + "z" * 100_000, "target": "t"}
    content = json.dumps([row] * (MAX_ROW_CHARACTERS // 100_000 + 5))
    assert pairs(write("a.json", content)) == [tuple(row.values())] * 165


@pytest.mark.parametrize("end", ["", ",\n"])
def test_objects_cut_from_an_array_need_no_brackets(write, pairs, end):
    rows = [json.dumps({"source": text, "target": "t"}, indent=1) for text in "ab"]
    assert pairs(write("a.json", ",\n".join(rows) + end)) == [("a", "t"), ("b", "t")]
