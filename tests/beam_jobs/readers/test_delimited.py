"""CSV and TSV: separators, quotes, headers and empty rows."""

import pytest

from beam_jobs.readers import (
    Reject,
    read_column,
    read_sources,
)
from keras_copy.errors import InputError


@pytest.mark.parametrize("padding", [0, 20_000])
def test_quotes_in_a_tsv_without_quoting_are_text(write, pairs, padding):
    rows = [("some words", "more of them")] * padding
    rows += [('"Stop," he said', "stop"), ('"An open quote', "one"), ('a 5" nail"', "two")]
    assert pairs(write("a.tsv", "".join("\t".join(row) + "\n" for row in rows))) == rows


def test_double_tabs(write, pairs):
    path = write("a.tsv", "a b c\t\td e f\t\tg h i\n" * 3)
    assert pairs(path, source=[1, 2], target=3) == [("a b c | d e f", "g h i")] * 3


def test_broken_quoting_costs_only_its_row(write, pairs):
    path = write("a.csv", 'source,target\n"open,a\nb,c\n"d,e",f\ng,h,i\n')
    assert [row[1:3] if isinstance(row, Reject) else row for row in pairs(path)] == [
        (2, "broken quoting"),
        ("b", "c"),
        ("d,e", "f"),
        (5, "too many fields"),
    ]
    with pytest.raises(InputError, match=r"a\.csv, line 2: broken quoting"):
        list(read_sources(path))


@pytest.mark.parametrize(
    "content",
    ['source\na b\n""\nc d\n\n', "source\na b\n\nc d\n", "id,source\n1,a b\n,\n\n2,c d\n,\n"],
)
def test_an_empty_input_row_keeps_its_place(write, content):
    assert [row.source for row in read_sources(write("a.csv", content))] == ["a b", "", "c d"]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("Well, go\tgo\nSo, stay\tstay\n", ("Well, go", "go")),
        ("Well, go;go on\nSo, do stay;stay on\nRun off;run on\n", ("Well, go", "go on")),
        ("source;target\nWell, go;go\nSo, stay;stay\n", ("Well, go", "go")),
        ("a | b ||| c d\ne | f ||| g h\n", ("a | b", "c d")),
    ],
)
def test_a_separator_is_told_from_punctuation(write, pairs, content, first):
    assert pairs(write("a.csv", content))[0] == first


def test_a_column_that_is_mostly_empty_makes_no_double_tabs(write, pairs):
    path = write("a.tsv", "a b\t\tc d\n" * 30 + "e f\tnote\tg h\n")
    assert pairs(path, source=1, target=3) == [("a b", "c d")] * 30 + [("e f", "g h")]


def test_a_tie_between_comma_and_semicolon_is_not_guessed(write, pairs):
    path = write("a.csv", "Well, go;go on\nSo, stay;stay on\n")
    with pytest.raises(InputError, match=r"read\.separator"):
        pairs(path)
    assert pairs(path, separator=";")[1] == ("So, stay", "stay on")


def test_commas_under_a_single_name_are_text(write):
    path = write("a.csv", "text\nWell, go\nSo, stay\nNo, run\n")
    assert [row.source for row in read_sources(path)] == ["Well, go", "So, stay", "No, run"]


def test_a_repeated_header_is_no_pair_but_gets_its_output(write, pairs):
    path = write("a.csv", "\ufeffinput,output\na,b\n\ufeffinput,output\nc,d\n")
    assert pairs(path) == [("a", "b"), ("c", "d")]
    assert [row.source for row in read_sources(path)] == ["a", "input", "c"]
    assert list(read_column(path)) == [("b",), ("output",), ("d",)]
