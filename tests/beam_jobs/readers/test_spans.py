"""Spans that are given by offsets, and the offsets that their targets carry."""

import json

import pytest

from beam_jobs.readers import ReadSettings, read_column, read_pairs, read_sources
from keras_copy.data.aligned import Aligned

TEXT = "Ann met Bo in Rome"
SPANS = [[14, 18, "town"], [0, 3, "who"], [8, 10, "who"]]
RECORD = '{"who": ["Ann", "Bo"], "town": ["Rome"]}'
OFFSETS = {("who", 0): (0, 3), ("who", 1): (8, 10), ("town", 0): (14, 18)}


def objects(*keys):
    return [dict(zip(keys, span, strict=True)) for span in SPANS]


STUDIO = [{"start": a, "end": b, "text": TEXT[a:b], "labels": [x]} for a, b, x in SPANS]
RESULT = [{"type": "labels", "value": x} for x in STUDIO] + [{"type": "relation", "to_id": "1"}]
TOOLS = {
    "doccano": {"id": 1, "text": TEXT, "label": SPANS, "Comments": []},
    "doccano's relations": {
        "text": TEXT,
        "entities": objects("start_offset", "end_offset", "label"),
    },
    "spaCy": [TEXT, {"entities": SPANS}],
    "Prodigy": {
        "text": TEXT,
        "tokens": [{"text": "Ann", "start": 0, "end": 3, "id": 0}],
        "spans": objects("start", "end", "label"),
        "answer": "accept",
    },
    "Label Studio": {"id": 1, "data": {"text": TEXT}, "annotations": [{"result": RESULT}]},
    "Label Studio's short form": {"text": TEXT, "label": STUDIO, "annotation_id": 1},
    "other names": {"input": TEXT, "output": SPANS},
    "printed by pandas": {"text": TEXT, "entities": repr(list(map(tuple, SPANS)))},
}


@pytest.fixture
def read(write):
    def read(*rows, **options):
        path = write("a.jsonl", [{"text": text, "label": spans} for text, spans in rows])
        return list(read_pairs(path, ReadSettings(**options)))

    return read


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize(("name", "count"), [("a.jsonl", 2), ("a.json", 2)])
def test_each_tools_export(write, tool, name, count):
    path = write(name, [TOOLS[tool]] * count)
    rows = list(read_pairs(path))
    assert [(x.source, *x.targets, x.targets[0].spans) for x in rows] == [
        (TEXT, RECORD, OFFSETS)
    ] * count
    assert [row.source for row in read_sources(path)] == [TEXT] * count
    assert list(read_column(path)) == [(RECORD,)] * count


def test_an_intent_makes_a_call(write):
    row = {"text": TEXT, "intent": "meet", "entities": objects("start", "end", "entity")}
    [found] = read_pairs(write("a.jsonl", [row]))
    [target] = found.targets
    assert target == '{"name": "meet", "arguments": {"who": ["Ann", "Bo"], "town": "Rome"}}'
    assert target.spans == {
        ("arguments", "who", 0): (0, 3),
        ("arguments", "who", 1): (8, 10),
        ("arguments", "town"): (14, 18),
    }


@pytest.mark.parametrize("span", [[5, 8, "who"], [6, 9, "who"]])
def test_offsets_may_count_characters_or_utf16(read, span):
    [row] = read(("🎉 to Ann", [span]))
    assert row.targets == ('{"who": ["Ann"]}',) and row.targets[0].spans == {("who", 0): (5, 8)}


def test_offsets_that_fit_both_ways_need_evidence(read):
    either, in_utf16 = ("🎉去北京玩吧", [[3, 5, "城"]]), ("🎉去上海", [[3, 5, "城"]])
    assert read(either)[0].reason == "ambiguous offsets"
    assert read(either, in_utf16)[0].targets == ('{"城": ["北京"]}',)
    assert read(either, offsets="characters")[0].targets == ('{"城": ["京玩"]}',)


@pytest.mark.parametrize(
    ("span", "cause"),
    [
        ([14, 19, "town"], "14 to 19 is no part of its 18 characters"),
        ([-4, 18, "town"], "no part"),
        ([14, 17, "town"], "'Rom', which cuts a word"),
        ([3, 4, "town"], "blank"),
        ({"start": 0, "end": 3, "text": "Bo", "label": "who"}, "0 to 3 is 'Ann', not 'Bo'"),
        ({"start": 0, "label": "who"}, "a start, an end and a label"),
    ],
)
def test_a_span_that_misses_costs_its_row(read, span, cause):
    *sound, empty, bad = read((TEXT, SPANS), (TEXT, SPANS), (TEXT, []), (TEXT, [span]))
    assert [row.targets for row in (*sound, empty)] == [(RECORD,), (RECORD,), ("{}",)]
    assert bad.line == 4 and cause in bad.detail


def test_offsets_follow_a_source_that_is_stripped_and_composed(read):
    [row] = read(("  cafe\u0301 in Rome ", [[10, 16, "town"]]))
    assert (row.source, row.targets[0].spans) == ("café in Rome", {("town", 0): (8, 12)})
    [row] = read(("cafe\u0301 in Rome", [[0, 4, "shop"]]))  # It ends before its accent.
    assert not isinstance(row.targets[0], Aligned)


def test_offsets_follow_a_source_that_is_joined(write):
    path = write("a.jsonl", [{"topic": " trips", "text": "to Rome", "label": [[3, 7, "town"]]}])
    [row] = read_pairs(path, ReadSettings(source=["topic", "text"]))
    assert (row.source, row.targets[0].spans) == ("trips | to Rome", {("town", 0): (11, 15)})


def test_rows_that_nobody_accepted(write, pairs):
    rows = [
        TOOLS["Prodigy"] | {"answer": "ignore"},
        {"text": "a", "answer": "accept"},
        {"text": "b"},
    ]
    ignored, seen, unseen = pairs(write("a.jsonl", rows))
    assert (ignored.reason, seen, unseen.reason) == ("not accepted", ("a", "{}"), "empty target")


def test_spans_can_be_left_as_they_are(read):
    assert read((TEXT, SPANS), convert=False)[0].targets == (json.dumps(SPANS),)
