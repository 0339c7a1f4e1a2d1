import json
import random
from functools import reduce

import jsonschema
import pytest

from keras_copy.tasks.extraction.schema.inference import NoSchema, Survey, find_tags
from keras_copy.tasks.extraction.schema.summary import summarise
from pipeline.synthetic import commands, generate

COPIED, TEXT = {"type": "string", "x-copied": True}, {"type": "string"}


def infer(pairs):
    pairs = [(source, x if isinstance(x, str) else json.dumps(x)) for source, x in pairs]
    return Survey(pairs, find_tags(pairs), min_rows=3).document()


def command_pairs(count, seed=0):
    return [(row["source"], row["target"]) for row in generate("commands", count, seed)]


def field_of(rows, count=120):
    """The schema of a field, from rows of (what the source says, its value) in turn."""
    pairs = [(f"{said} #{n}", {"x": value}) for n, (said, value) in enumerate(rows * count)]
    return infer(pairs[:count])["properties"]["x"]


def test_the_tools_that_made_the_commands_are_recovered():
    def plain(parameters):
        fields = {
            key: x | {"enum": sorted(x["enum"])} if "enum" in x else x
            for key, x in parameters["properties"].items()
        }
        return fields, set(parameters["required"])

    calls = [option["properties"] for option in infer(command_pairs(3000))["anyOf"]]
    found = {call["name"]["const"]: plain(call["arguments"]) for call in calls}
    wanted = {t["function"]["name"]: plain(t["function"]["parameters"]) for t in commands.tools()}
    assert found == wanted


@pytest.mark.parametrize("count", [8, 30, 100, 400])
def test_the_schema_fits_its_own_rows(count):
    pairs = command_pairs(count)
    validator = jsonschema.Draft202012Validator(infer(pairs))
    assert all(validator.is_valid(json.loads(target)) for _, target in pairs)


def test_surveys_merge_to_the_same_bytes_in_any_order():
    pairs = command_pairs(600)
    tags, whole = find_tags(pairs), json.dumps(infer(pairs))
    for seed in (1, 2):
        random.Random(seed).shuffle(pairs)
        parts = (Survey(pairs[start::7], tags, 3) for start in range(7))
        assert json.dumps(reduce(Survey.merge, parts).document()) == whole


def test_few_or_repeated_rows_close_and_require_nothing():
    rows = [(f"{name} is out", {"who": name, "state": "away", "n": 1}) for name in ("Al", "Bo")]
    fields = {"n": {"type": "number"}, "state": TEXT, "who": TEXT}
    wanted = {"type": "object", "properties": fields, "additionalProperties": False}
    assert infer(rows) == infer(rows * 100) == wanted


@pytest.mark.parametrize(
    ("rows", "wanted"),
    [
        ([("warmer", "up"), ("colder", "down")], TEXT | {"enum": ["down", "up"]}),
        ([("to Oslo", "Oslo"), ("去北京吧", "北京"), ("616MB", "616")], COPIED),
        ([("London", "on"), ("London", "don")], TEXT | {"enum": ["don", "on"]}),
        ([("to oslo", "Oslo"), ("to rome", "Rome")], TEXT),
        ([("to Al", "Al"), ("to Bo", "Bo"), ("to me", "self")], TEXT),
        ([("at seven", "07:00"), ("at noon", "12:00")], TEXT),
        ([("to the boss", "ann@firm.example"), ("to the desk", "desk@firm.example")], TEXT),
        ([("warmer", "up")] * 118 + [("my secret", "Zbigniew")] * 2, TEXT),
        ([("one", 1), ("none", None)], {"anyOf": [{"type": "integer"}, {"type": "null"}]}),
        ([("by -2", -2), ("by 1.5m", 1.5)], {"type": "number", "x-copied": True}),
        ([("one", 1), ("half", 0.5)], {"type": "number"}),
        ([("Al", ["Al"]), ("nobody", [])], {"type": "array", "items": COPIED}),
    ],
)
def test_a_field_is_closed_only_if_no_new_value_is_likely(rows, wanted):
    assert field_of(rows) == wanted


def test_any_key_can_tell_objects_apart_at_any_depth():
    shapes = [{"form": "round", "radius": 1}, {"form": "box", "width": 2, "height": 3}]
    pairs = [(f"row 0{n}", {"draw": [shapes[n % 2] | {"ink": "ab"[n % 3 % 2]}]}) for n in range(90)]
    assert summarise(infer(pairs)) == [
        '{draw: [{form: "box", height: integer, ink: "a" | "b", width: integer} | '
        '{form: "round", ink: "a" | "b", radius: integer}]}'
    ]


def test_a_rare_tool_is_kept_with_all_its_arguments_optional():
    rare = {"name": "book", "arguments": dict.fromkeys("abcdef", True)}
    lines = summarise(infer([*command_pairs(100), ("book it", rare)]))
    assert f"book({', '.join(f'{key}?: boolean' for key in 'abcdef')})" in lines


def test_keys_that_are_data_are_not_listed():
    with pytest.raises(NoSchema, match="keys of an object change from row to row"):
        infer([(f"row {n}", {f"Name{n}": n}) for n in range(50)])
    rows = [(f"row {n}", {"a": 1}) for n in range(50)] + [("x", {"a": 1, "al@firm.example": 2})]
    assert list(infer(rows)["properties"]) == ["a"]


@pytest.mark.parametrize("other", ["Sorry.", "7", '{"a": 1, "a": 2}', "[" * 500 + "]" * 500])
def test_nineteen_targets_in_twenty_must_be_json(other):
    rows = [(f"row {n}", {"a": n}) for n in range(19)]
    assert infer([*rows, ("x", other)])["properties"].keys() == {"a"}
    assert infer([*rows[1:], ("x", other)]) is None
