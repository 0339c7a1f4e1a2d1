"""A made pair must be one that the rule behind the given pairs could have given."""

import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_copy.settings import DecodeSettings, TextSettings
from keras_copy.tasks.free_text.denoising import MOST_ADDED, damaged_pairs
from keras_copy.tasks.text_task import task_of
from keras_copy.text.tokens.patterns import tokenize
from keras_copy.text.vocabulary.targets import Targets, target_kind

DRAW = random.Random(0)


def make_pairs(pairs, seed, **decode):
    targets = Targets(target_kind(pairs) if pairs else None)
    return task_of(TextSettings(), targets, DecodeSettings(**decode)).made_pairs(
        pairs, len(pairs), seed
    )


def name():
    return " ".join("".join(DRAW.choices("bcdfg", k=6)).title() for _ in range(DRAW.randint(1, 2)))


def call(song, room=None, volume=None):
    source = f"play {song}" + f" in {room}" * bool(room) + f" at {volume}" * bool(volume)
    arguments = {"song": song, "room": room, "volume": volume}
    return source, json.dumps(
        {"name": "play", "arguments": {k: x for k, x in arguments.items() if x}}
    )


CALLS = [call(name(), room=DRAW.choice(["hall", "attic"])) for _ in range(15)]
CALLS += [call(name(), volume=DRAW.randint(10, 99)) for _ in range(15)]


def test_fields_get_new_values_on_both_sides():
    made = make_pairs(CALLS, 0)
    assert len(made) > 10 * len(CALLS)
    songs = set()
    for source, target in made:
        song, room, volume = re.fullmatch(
            r"play (.+?)(?: in (\w+))?(?: at (\d+))?", source
        ).groups()
        assert room in (None, "hall", "attic")  # A closed set gains no values.
        assert json.loads(target) == json.loads(call(song, room, volume and int(volume))[1])
        songs.add(song)
    assert songs - {json.loads(target)["arguments"]["song"] for _, target in CALLS}
    assert not {source for source, _ in made} & {source for source, _ in CALLS}


def test_calls_are_spliced_into_sets_of_fields_that_no_row_has():
    pairs = [call(name(), room="hall") for _ in range(9)]
    pairs += [
        (
            f"in attic at {n}",
            json.dumps({"name": "play", "arguments": {"room": "attic", "volume": n}}),
        )
        for n in range(10, 19)
    ]
    keys = {tuple(json.loads(target)["arguments"]) for _, target in make_pairs(pairs, 0)}
    assert keys == {("song", "room"), ("room", "volume"), ("song", "room", "volume"), ("room",)}


def test_pairs_with_a_problem_are_left_out_and_a_seed_repeats():
    arguments = {"song": {"type": "string"}, "room": {"enum": ["hall"]}, "volume": {}}
    tools = [{"name": "play", "parameters": {"properties": arguments}}]
    made = make_pairs(CALLS, 1, schema=tools)
    assert made == make_pairs(CALLS, 1, schema=tools)
    assert any("attic" in target for _, target in make_pairs(CALLS, 1))
    assert made and not any("attic" in target for _, target in made)


@pytest.mark.parametrize(
    ("source", "target", "value"),
    [
        ("so {0} owes us {1} now", "{0} OWES {1}", name),
        (
            "请让{0}付{1}元",
            "{0}付{1}",
            lambda: "".join(chr(DRAW.randrange(0x5000, 0x9000)) for _ in "ab"),
        ),
    ],
)
def test_names_and_numbers_change_alike_and_keep_each_sides_case(source, target, value):
    rows = [(value(), DRAW.randint(100, 999)) for _ in range(40)]
    made = make_pairs([(source.format(*x), target.format(*x).upper()) for x in rows], 0)
    found = [re.fullmatch(source.format("(.+)", r"(\d+)"), text).groups() for text, _ in made]
    assert [text for _, text in made] == [target.format(*x).upper() for x in found]
    assert len({number for _, number in found}) > 2 * len(rows)


def test_nothing_is_made_of_targets_that_copy_nothing():
    assert make_pairs([("un chat", "a cat"), ("un chien", "a dog")], 0) == []


TEXTS = st.text(' \t"{}:aAb1你é\u0301İ', max_size=20)
VALUES = st.recursive(TEXTS | st.integers(0, 11), lambda x: st.lists(x) | st.dictionaries(TEXTS, x))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(TEXTS, TEXTS | VALUES.map(json.dumps)), max_size=6))
def test_any_pairs_give_only_new_sources(pairs):
    made = [source for source, _ in make_pairs(pairs, 0)]
    assert len({*made} - {source for source, _ in pairs}) == len(made)


def test_a_damaged_text_holds_every_word_of_its_target():
    texts = [f"{name()} met {name()} in the hall, in the hall." for _ in range(50)]
    texts += ["今天天气很好，今天天气不错" * 5] * 50
    pairs = damaged_pairs([*texts, " "], 0, longest=12)
    assert len(pairs) == len(texts)
    for text, (source, target) in zip(texts, pairs, strict=True):
        assert target in text and len(tokenize(target)) <= 12
        assert set(tokenize(target)) <= set(tokenize(source))
        assert len(tokenize(source)) <= 12 + MOST_ADDED
    assert sum(source != target for source, target in pairs) > 0.9 * len(pairs)


@pytest.mark.parametrize("target", ['{{"count": {}, "size": "{}"}}', "{} makes it {}"])
def test_no_pair_is_made_false_where_the_answer_depends_on_a_value(target):
    def pair(count):
        return f"order {count} boxes", target.format(count, "large" if count > 50 else "small")

    made = make_pairs([pair(count) for count in range(10, 99, 2)], 0)
    assert made == [pair(int(source.split()[1])) for source, _ in made]


def test_the_search_is_shown_values_that_occur_twice():
    rows = [(name(), name()) for _ in range(100)]
    pairs = [(f"from {a} to {b}", json.dumps({"start": a, "end": b})) for a, b in rows]
    twins = task_of(TextSettings(), Targets("json")).mix(pairs, len(pairs), 0).made
    assert len(twins) == 5
    for source, target in twins:
        town = json.loads(target)["end"]
        assert (source, target) == (
            f"from {town} to {town}",
            json.dumps({"start": town, "end": town}),
        )


def test_records_whose_keys_differ_from_row_to_row_get_made_pairs():
    rows = [
        (f"{n} Oak{n}", {"number": str(n), ["road", "town"][n % 2]: f"Oak{n}"}) for n in range(20)
    ]
    pairs = [(source, json.dumps(record)) for source, record in rows]
    assert len(make_pairs(pairs, 0)) > 100
