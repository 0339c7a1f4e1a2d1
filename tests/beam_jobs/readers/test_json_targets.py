"""Objects, arrays, Python literals and columns of fields as JSON targets."""

import csv
import io
import json

import pytest

from beam_jobs.readers import ReadSettings, describe, read_column, read_sources
from beam_jobs.readers.labels.literals import MAX_LITERAL_CHARACTERS
from keras_copy.errors import InputError
from pipeline.cli.config_options import RunOptions
from pipeline.cli.preview import preview
from pipeline.config import load_config

FORMS = ["a.jsonl", "a.json", "a.parquet"]
MOVE = {"name": "move", "arguments": {"source": "a.txt", "target": "桌面"}}
WAIT = {"name": "wait", "arguments": {"minutes": 5}}
MOVED = '{"name": "move", "arguments": {"source": "a.txt", "target": "桌面"}}'
WAITED = '{"name": "wait", "arguments": {"minutes": 5}}'


def table(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("chosen", [{}, {"target": "output"}, {"source": "input"}])
def test_an_object_is_the_target_whatever_its_keys(write, pairs, name, chosen):
    path = write(name, [{"input": "move", "output": MOVE}, {"input": "wait", "output": WAIT}])
    assert pairs(path, **chosen) == [("move", MOVED), ("wait", WAITED)]
    assert [row.source for row in read_sources(path)] == ["move", "wait"]
    assert list(read_column(path)) == list(read_column(f"{path}:output")) == [(MOVED,), (WAITED,)]


def test_a_member_can_still_be_chosen(write, pairs):
    path = write("a.jsonl", [{"text": "a", "book": {"title": "b", "year": None}}] * 2)
    assert pairs(path)[0] == ("a", '{"title": "b", "year": null}')
    assert pairs(path, target="title")[0] == ("a", "b")
    path = write("b.jsonl", [{"translation": {"en": "a", "fr": "b"}}] * 2)
    assert pairs(path, source="en")[0] == ("a", "b")


def test_numbers_in_an_object_stay_as_written(write, pairs):
    path = write("a.jsonl", '{"input": "a", "output": {"n": 1.50, "code": "07"}}\n' * 2)
    assert pairs(path)[0] == ("a", '{"n": 1.50, "code": "07"}')


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("stored", [list, lambda calls: json.dumps(calls, ensure_ascii=False)])
def test_a_list_of_calls_is_one_target_even_if_empty(write, pairs, name, stored):
    answers = [[]] * 100 + [[MOVE, WAIT]]
    path = write(name, [{"query": "a", "tools": "t", "answers": stored(x)} for x in answers])
    assert pairs(path) == [("a", "[]")] * 100 + [("a", f"[{MOVED}, {WAITED}]")]


def test_an_empty_list_of_references_is_no_target(write, pairs):
    sound, empty = pairs(write("a.jsonl", [{"input": "a", "output": x} for x in (["b", "c"], [])]))
    assert sound == ("a", "b", "c") and empty.reason == "empty target"


def test_beside_a_question_a_query_is_the_target(write, pairs):
    assert pairs(write("a.csv", "question,query\nwho,SELECT 1\n")) == [("who", "SELECT 1")]


def test_python_literals(write, pairs):
    printed = ["{'on': True, 'at': (1, 2.5), 'who': \"O'Neil\", 'x': None}", "[]", '{"a":1}']
    path = write("a.csv", table(["input", "output"], *(["a", text] for text in printed)))
    first = '{"on": true, "at": [1, 2.5], "who": "O\'Neil", "x": null}'
    assert [target for _, target in pairs(path)] == [first, "[]", '{"a":1}']
    assert [target for _, target in pairs(path, convert=False)] == printed
    assert describe(path)["read as"] == "Python literals, as JSON"


def test_a_literal_among_free_text_stays_text(write, pairs):
    rows = [("a", "['x']"), ("b", "print(1)"), ("c", "[sic] it")]
    assert pairs(write("a.csv", table(["input", "output"], *rows))) == rows


@pytest.mark.parametrize(
    ("literal", "cause"),
    [
        ("['a' 'b']", "no commas"),
        ("{'a': {1, 2}}", "such as a set"),
        ("{'a': print(1)}", "more than plain values"),
        ("{'a': 1", "never closed"),
        ("[" * 150 + "'a'" + "]" * 150, "100 levels"),
        ("[" * 5000 + "'a'" + "]" * 5000, "nested"),
        ("['a', " + "-" * 50_000 + "1]", "plain values"),
        ("['a'" + ", 1" * MAX_LITERAL_CHARACTERS + "]", "100,000 characters"),
    ],
    ids=range(8),
)
def test_a_bad_literal_costs_its_row(write, pairs, literal, cause):
    rows = [["input", "output"], ["a", "['b']"], ["a", "['b']"], ["a", literal]]
    *sound, bad = pairs(write("a.csv", table(*rows)))
    assert sound == [("a", '["b"]')] * 2 and bad.line == 4 and cause in bad.detail


def test_a_column_for_each_field(write, pairs):
    path = write("a.csv", "Orders\n\nnote,Who,zip\nto Ann at 007,Ann,007\nto Bo,Bo,\nhello,,\n")
    targets = ['{"who": "Ann", "zip": "007"}', '{"who": "Bo"}', "{}"]
    expected = list(zip(["to Ann at 007", "to Bo", "hello"], targets, strict=True))
    assert pairs(path, fields=["who", "zip"]) == pairs(path, source=1, fields="who,3") == expected
    assert [x for (x,) in read_column(path, ReadSettings(fields="who,zip"))] == targets
    with pytest.raises(InputError, match=r"no column 'town'\. Correct --field"):
        pairs(path, fields=["who", "town"])
    assert pairs(write("b.csv", "text,who\nto Bo,Bo\nThe end\n"), fields="who")[1].line == 3


def test_fields_keep_their_types(write, pairs):
    rows = [{"text": "a", "n": 0, "ok": False, "to": ["x"], "at": {"h": 1}, "no": None}] * 2
    expected = '{"n": 0, "ok": false, "to": ["x"], "at": {"h": 1}}'
    assert pairs(write("a.jsonl", rows), fields="n,ok,to,at,no")[0] == ("a", expected)
    path = write("a.csv", table(["text", "to"], ["a", "['x', 'y']"]))
    assert pairs(path, fields="to") == [("a", '{"to": ["x", "y"]}')]


def test_the_option_field(write, capsys):
    path = write("a.csv", "text,who\nring Ann,Ann\n")
    preview(path, fields=["who"], as_json=True)
    assert json.loads(capsys.readouterr().out)["target"] == '{"who": "Ann"}'
    given = {"train": path, "fields": ["who"]}
    assert load_config(*RunOptions(given).layers()).read.fields == ("who",)
    with pytest.raises(InputError, match="--field and --target"):
        preview(path, fields=["who"], target=["who"])
    with pytest.raises(InputError, match="--field and --target"):
        load_config(*RunOptions(given | {"target": ["who"]}).layers())
