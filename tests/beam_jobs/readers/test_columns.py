"""Choosing and joining columns."""

import pytest

from beam_jobs.readers import (
    ReadSettings,
    read_column,
    read_pairs,
    read_sources,
)
from beam_jobs.readers.datasets import source_columns
from keras_copy.errors import InputError


@pytest.mark.parametrize(
    "names", ["SRC TGT", "Article Highlights", "document summary", "input output", "text title"]
)
def test_usual_names(write, names):
    source, target = names.split()
    [row] = read_pairs(write("a.jsonl", [{"ID": 5, target: "b", "n": 1, source: "a"}]))
    assert row[:3] == ("a", ("b",), "5")


def test_several_columns(write):
    row = {"turns": ["hi", "yes"], "last": "why", "a": "one", "b": "two", "references": ["x"]}
    path = write("a.jsonl", [row])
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
    [found] = read_pairs(write("a.jsonl", [row]))
    assert found.targets == ("a", "b", "c")
    assert ReadSettings().pairs(found) == [("s", "a")]


def test_a_list_can_be_the_lines_of_one_target(write):
    path = write("a.jsonl", [{"article": "s", "highlights": ["One.", "Two."]}])
    assert next(read_pairs(path, ReadSettings(join_targets=True))).targets == ("One.\nTwo.",)


def test_read_column(write):
    path = write("a:b.jsonl", [{"text": "x", "score": -1}, {"text": "", "score": -2}])
    assert list(read_column(path)) == [("x",), ("",)]
    assert list(read_column(f"{path}:score")) == [("-1",), ("-2",)]
