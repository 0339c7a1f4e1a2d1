import datetime
import json
import pickle
import random
import re

import jsonschema
import pydantic
import pytest

from keras_copy.errors import InputError
from keras_copy.tasks.extraction.schema import Schema

TIMER = {
    "type": "object",
    "properties": {
        "minutes": {"type": "integer", "minimum": 1, "description": "How long"},
        "label": {"$ref": "#/$defs/Label", "default": "timer"},
        "rooms": {"type": "array", "items": {"enum": ["hall", "attic"]}, "maxItems": 2},
        "cost": {"type": ["number", "null"]},
    },
    "required": ["minutes"],
    "$defs": {"Label": {"title": "Label", "type": "string", "pattern": "^[^!]*$"}},
}
TOOLS = [
    {"type": "function", "function": {"name": "set_timer", "parameters": TIMER}},
    {"type": "function", "name": "stop", "description": "Takes no arguments"},
]


def call(arguments, name="set_timer"):
    return f'{{"name": "{name}", "arguments": {arguments}}}'


def nested(levels):
    return {"type": "array", "items": nested(levels - 1)} if levels else {"type": "null"}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (call('{"minutes": 5.0, "rooms": []}'), None),
        (call("{}", "stop"), None),
        (call("{}"), '$.arguments lacks the required key "minutes"'),
        (call("{}", "go"), '$.name is "go", but must be "set_timer" or "stop"'),
        (call('{"minutes": 5}', "stop"), "$.arguments.minutes is not a key that the schema lists"),
        (call('{"minutes": true}'), "$.arguments.minutes is true, but must be a number"),
        (call('{"minutes": 0}'), "$.arguments.minutes is 0, but its minimum is 1"),
        (call('{"minutes": 1, "rooms": ["hall", 2]}'), "$.arguments.rooms[1] is 2, but must be"),
        (call('{"minutes": 1, "label": "a!"}'), '$.arguments.label is "a!", which does not match'),
        (call('{"minutes": 1, "minutes": 1}'), '$.arguments has the key "minutes" twice'),
        (call('{"minutes": NaN}'), "it is not JSON"),
        pytest.param("[" * 100_000, "it is not JSON", id="deep"),
    ],
)
def test_a_problem_names_its_path(text, problem):
    found = Schema.of(TOOLS).problem(text)
    assert found == problem or found.startswith(problem)


@pytest.mark.parametrize(
    "document",
    [
        TIMER,
        {"oneOf": [{"const": 1}, {"const": True}, {"type": "string", "maxLength": 1}]},
        {"type": "integer", "enum": [1, 1.5, "hall", 7], "exclusiveMaximum": 7},
        {"prefixItems": [{"type": "null"}], "items": {"$ref": "#"}, "minItems": 1},
        {"required": ["cost"], "anyOf": [{"type": "object"}, {"const": [None, {"label": 1}]}]},
        {"allOf": [{"type": "object"}, {"properties": {"cost": False, "label": {}}}]},
    ],
)
def test_validity_is_that_of_the_standard(document):
    draw = random.Random(0)

    def value(depth):
        kind, size = draw.randrange(4 if depth else 2), draw.randrange(3)
        if kind < 2:
            return draw.choice([None, True, 0, 1, 1.0, 1.5, 7, "", "hall", "a!"])
        if kind == 2:
            return [value(depth - 1) for _ in range(size)]
        return {key: value(depth - 1) for key in draw.sample(list(TIMER["properties"]), size)}

    values = [value(2) for _ in range(1000)]
    expected = list(map(jsonschema.Draft202012Validator(document).is_valid, values))
    schema = Schema.of(document)
    assert [schema.problem(json.dumps(x)) is None for x in values] == expected
    assert any(expected) and not all(expected)


def test_targets_with_one_value_train_alike():
    source, schema = 'Call it "Tea", 15 cents or 19.90: 5 minutes', Schema.of(TOOLS)
    targets = [
        call(r'{"rooms": ["hall"], "minutes": 5, "cost": 19.90, "label": "\"Tea\""}'),
        r'{"arguments":{"label":"\u0022Tea\"","cost":19.90,"minutes":5.0,"rooms":[ "hall" ]},'
        '\n"name":"set_timer"}',
    ]
    in_order = call(r'{"label": "\"Tea\"", "cost": 19.90, "minutes": 5, "rooms": ["hall"]}')
    assert [schema.canonical(source, target) for target in targets] == [in_order] * 2
    assert pickle.loads(pickle.dumps(schema)).canonical(source, targets[1]) == in_order


@pytest.mark.parametrize(
    ("part", "keyword"),
    [
        ({"type": "integer", "multipleOf": 5}, "multipleOf"),
        ({"type": "array", "uniqueItems": True}, "uniqueItems"),
        ({"not": {"type": "null"}}, "not"),
        ({"type": "string", "pattern": "(?!a)b"}, "pattern"),
        ({"type": "string", "minLength": 10**9}, "minLength"),
        ({"type": "object", "additionalProperties": {"type": "integer"}}, "additionalProperties"),
        ({"oneOf": [{"type": "integer"}, {"const": 1}]}, "oneOf"),
        ({"$ref": "https://example.org/schema.json"}, "$ref"),
        ({"$ref": "#/$defs/Missing"}, "$ref"),
        ({"$ref": "#/properties/a"}, "$ref"),
        ({"type": "str"}, "type"),
        ({"type": "number", "minimum": "1"}, "minimum"),
        ({"type": "object", "x-copied": True}, "x-copied"),
        ({"tpye": "string"}, "tpye"),
    ],
)
def test_a_keyword_is_refused_by_name_and_path(part, keyword):
    with pytest.raises(InputError, match=re.escape(f'"{keyword}" at #/properties/a cannot')):
        Schema.of({"type": "object", "properties": {"a": part}})


def doubling(times):
    """Its text is short, and each level has two of the next."""
    levels = {f"d{i}": {"anyOf": [{"$ref": f"#/$defs/d{i + 1}"}] * 2} for i in range(times)}
    return {"$ref": "#/$defs/d0", "$defs": levels | {f"d{times}": {"type": "null"}}}


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (nested(11), "more than 10 levels"),
        (nested(900), "nested"),
        (doubling(40), "more than 10,000 parts"),
        ({"type": "array", "minItems": 10**9}, "more than 10,000 keys, values"),
        ({"type": "object", "required": [f"k{i}" for i in range(201)]}, "more than 200 keys"),
        ({"description": "a" * 10**6}, "longer than"),
        ({"type": "integer", "minimum": 2, "maximum": 1}, "No value"),
        ({"type": "object", "properties": {"a": {"$ref": "#"}}, "required": ["a"]}, "No value"),
        ({"const": float("nan")}, "not JSON"),
        ("object", "a JSON object, or a list of tools"),
        ([], "empty"),
        ([*TOOLS, {"name": "stop"}], 'Two tools are named "stop"'),
        ([{"name": "go", "params": TIMER}], '"params"'),
        ([*TOOLS, {"name": "go", "parameters": {"required": ["to"]}}], 'fit the tool "go"'),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_an_unusable_schema_is_refused(document, cause):
    with pytest.raises(InputError, match=cause):
        Schema.of(document)


def test_recursion_is_followed_as_far_as_the_limits_allow():
    chain = Schema.of({"type": "array", "items": {"$ref": "#"}})
    assert chain.problem("[" * 10 + "]" * 10) is None
    assert "more than 10 levels" in chain.problem("[" * 11 + "]" * 11)
    tree = Schema.of({"type": "object", "properties": {key: {"$ref": "#"} for key in "abcd"}})
    assert tree.problem('{"a": ' * 3 + "{}" + "}" * 3) is None
    assert "deeper than" in tree.problem('{"a": ' * 9 + "{}" + "}" * 9)


def tagged(kind, **others):
    properties = {"size": {"type": "integer"}, "kind": {"const": kind, "default": kind}}
    return {"type": "object", "properties": properties, **others}


def test_a_discriminator_is_required_though_it_has_a_default():
    union = {"oneOf": [tagged("a"), tagged("b")], "discriminator": {"propertyName": "kind"}}
    schema = Schema.of(union)
    assert schema.problem('{"kind": "b", "size": 1}') is None
    assert schema.problem('{"size": 1}')


def test_a_tag_comes_first_though_another_branch_has_none():
    error = {"type": "object", "properties": {"error": {"type": "string"}}, "required": ["error"]}
    schema = Schema.of({"anyOf": [tagged("a", required=["kind"]), error]})
    assert schema.canonical("7", '{"size": 7, "kind": "a"}') == '{"kind": "a", "size": 7}'


@pytest.mark.parametrize(
    ("document", "valid", "invalid"),
    [
        ({"type": "string", "pattern": r"^\w{2,8}$"}, "a_7", "订单77for"),
        ({"type": "string", "pattern": r"^\d\s\D$"}, "1\ufeff١", "١ a"),
        ({"type": "string", "pattern": r"^(?<x>\p{Lu}\u{1F600}).$"}, "É😀a", "É😀\r"),
        ({"type": "string", "nullable": True}, None, 1),
        ({"type": "string", "format": "colour"}, "any", 1),
        ({"type": "string", "format": "uri"}, "http://a.org:65535/", "a b"),
        (
            {"type": "array", "items": {"type": "string"}, "uniqueItems": True},
            ["a", "b"],
            ["a", "a"],
        ),
    ],
)
def test_schemas_as_people_have_them(document, valid, invalid):
    schema = Schema.of({"type": "object", "properties": {"x": document}})
    assert [bool(schema.problem(json.dumps({"x": x}))) for x in (valid, invalid)] == [False, True]


def test_a_model_of_pydantic_with_urls_local_times_and_sets():
    class Event(pydantic.BaseModel):
        page: pydantic.HttpUrl
        start: datetime.datetime
        at: datetime.time
        tags: set[str]

    event = Event(page="https://a.org/b", start="2025-01-21T09:30", at="09:30", tags={"a"})
    assert Schema.of(Event.model_json_schema()).problem(event.model_dump_json()) is None


def test_keys_beside_a_tools_schema_are_notes_and_a_bare_object_is_refused():
    tool = {"name": "stop", "inputSchema": TIMER, "_meta": {"a": 1}, "execution": {}, "icons": []}
    assert Schema.of({"tools": [tool]}).problem(call('{"minutes": 1}', "stop")) is None
    with pytest.raises(InputError, match=r"could only write it as \{\}"):
        Schema.of({"type": "object"}).check_worth_training()
