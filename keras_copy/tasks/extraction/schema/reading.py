"""From a JSON Schema to its tree of nodes. A keyword is either enforced or refused by name."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn
from urllib.parse import unquote

from keras_copy.errors import InputError
from keras_copy.tasks.extraction.schema.automata import Automaton, TooLarge
from keras_copy.tasks.extraction.schema.checking import MOST_DEPTH, kind_of, problem, text_problem
from keras_copy.tasks.extraction.schema.ecma import from_ecma
from keras_copy.tasks.extraction.schema.formats import FORMATS
from keras_copy.tasks.extraction.schema.json_text import shown
from keras_copy.tasks.extraction.schema.nodes import (
    Anything,
    Array,
    Choice,
    Constant,
    Node,
    Number,
    Object,
    String,
    tag,
)
from keras_copy.tasks.extraction.schema.numbers import BOUNDS, number_texts
from keras_copy.tasks.extraction.schema.regular_expressions import compile_pattern

COPIED = "x-copied"
MOST_PARTS = 10_000
MOST_KEYS = 200
MOST_PATTERN_STATES = 4000
LONGEST_COUNTED = 400
"""The most characters that are written in a string whose length has an upper bound."""

_ANNOTATIONS = (
    "title", "description", "default", "examples", "example", "deprecated", "readOnly", "writeOnly",
    "$comment", "$schema", "$defs", "definitions", "discriminator",
)  # fmt: skip
_NUMBER = (int, float)
_KEYWORDS: dict[str, type | tuple[type, ...]] = {
    "type": (str, list),
    "enum": list,
    "const": object,
    "$ref": str,
    **dict.fromkeys(("anyOf", "oneOf", "allOf", "required", "prefixItems"), list),
    **dict.fromkeys(("additionalProperties", "items"), (bool, dict)),
    "properties": dict,
    **dict.fromkeys(("minItems", "maxItems", "minLength", "maxLength"), int),
    **dict.fromkeys(("pattern", "format"), str),
    **dict.fromkeys(BOUNDS, _NUMBER),
    **dict.fromkeys(("uniqueItems", "nullable", COPIED), bool),
}
"""With the type of each one's value."""
_TYPES = ("null", "boolean", "string", "integer", "number", "array", "object")
_GROUPS = ({"properties", "additionalProperties"}, {"prefixItems", "items"})
"""Keywords whose meaning depends on their standing in one schema."""


@dataclass
class Remarks:
    """What reading finds that no node's automaton holds."""

    bare_object: str | None = None
    """The path of an object that takes any keys and lists none."""
    longest: int | None = None
    """No whole output may be longer, since some string's length is too large to be counted."""
    sets: set[str | None] = field(default_factory=set)
    """The keys of the arrays whose items must differ; None for one that has no key."""


class Reader:
    """Reads one document. A reference within itself is followed until `depth` levels are full."""

    def __init__(self, document: Any, depth: int = MOST_DEPTH) -> None:
        self._document, self._depth = document, depth
        self._references: list[tuple[str, int]] = []  # those being followed, each with its level
        self._parts = 0
        self._automata: set[Automaton] = set()
        self._keys: list[str | None] = [None]  # of the values being read
        self.is_recursive, self.remarks = False, Remarks()

    def read(self) -> Choice:
        if choice := self._choice(self._document, "#", 0):
            return choice
        raise InputError(f"No value of up to {self._depth} levels fits the schema.")

    def _choice(self, schema: Any, path: str, level: int) -> Choice:
        """`level` is the number of objects and arrays around the value."""
        self._count(1)
        if schema is False:
            return ()
        rules = _rules(schema, path)
        if rules.pop("nullable", False):  # OpenAPI's. An `enum` beside it must list null too.
            choice = self._choice(rules, path, level)
            takes_null = None in rules.get("enum", [None]) and "const" not in rules
            return (*choice, Constant(None)) if takes_null and problem(choice, None) else choice
        if "$ref" in rules:
            return self._follow(rules.pop("$ref"), rules, path, level)
        if "allOf" in rules:
            for index, part in enumerate(rules.pop("allOf")):
                rules = _merged(rules, part, f"{path}/allOf/{index}")
            return self._choice(rules, path, level)
        for keyword in sorted(rules.keys() & {"anyOf", "oneOf"}):
            parts = {f"{path}/{keyword}/{i}": x for i, x in enumerate(rules.pop(keyword))}
            options = [self._choice(_merged(rules, x, at), at, level) for at, x in parts.items()]
            if keyword == "oneOf" and not _exclusive(options):
                _refuse(keyword, path, "Its branches differ in no type or constant: use anyOf.")
            return tuple(node for option in options for node in option)
        if rules.keys() & {"const", "enum"}:
            return self._constants(rules, path, level)
        if not rules.keys() - {COPIED}:
            return (Anything(_anything(rules.get(COPIED, False), level < self._depth)),)
        kinds = rules.get("type", [kind for kind in _TYPES if kind != "integer"])
        kinds = [kinds] if isinstance(kinds, str) else kinds
        return tuple(node for kind in kinds for node in self._nodes(kind, rules, path, level))

    def _count(self, parts: int) -> None:
        self._parts += parts
        if self._parts > MOST_PARTS:
            raise TooLarge(f"The schema has more than {MOST_PARTS:,} parts. Make it smaller.")

    def _follow(self, reference: str, beside: dict, path: str, level: int) -> Choice:
        if not reference.startswith("#/") and reference != "#":
            _refuse("$ref", path, 'Only a local one, such as "#/$defs/Name", is followed.')
        if (reference, level) in self._references:
            _refuse("$ref", path, "It leads back to itself with no object or array between.")
        target = self._document
        for step in unquote(reference).split("/")[1:]:
            step = step.replace("~1", "/").replace("~0", "~")
            parts = dict(enumerate(target)) if isinstance(target, list) else target
            key = int(step) if isinstance(target, list) and step.isdecimal() else step
            if not isinstance(parts, dict) or key not in parts:
                _refuse("$ref", path, f"The schema has nothing at {shown(reference)}.")
            target = parts[key]
        self._references.append((reference, level))
        choice = self._choice(_merged(beside, target, reference), reference, level)
        self._references.pop()
        return choice

    def _constants(self, rules: dict, path: str, level: int) -> Choice:
        values = [rules.pop("const")] if "const" in rules else rules.pop("enum")
        others = self._choice(rules, path, level)
        self._count(len(values))
        if fault := next(filter(None, (text_problem(x, path, level) for x in values)), None):
            raise TooLarge(f"A constant at {fault}. Make the schema flatter.")
        return tuple(_constant(value) for value in values if problem(others, value) is None)

    def _nodes(self, kind: Any, rules: dict, path: str, level: int) -> Iterator[Node]:
        if kind not in _TYPES:
            _refuse("type", path, f"{shown(kind)} is not one of {', '.join(_TYPES)}.")
        if kind in ("null", "boolean"):
            yield from map(Constant, [None] if kind == "null" else [False, True])
        elif kind == "string":
            string = self._string(rules, path)
            yield from [string] * self._has_texts(string.texts)
        elif kind in ("integer", "number"):
            bounds = tuple((keyword, rules[keyword]) for keyword in BOUNDS if keyword in rules)
            try:
                texts = number_texts(kind == "integer", bounds)
            except TooLarge:
                _refuse(bounds[0][0], path, "Give bounds with fewer digits.")
            number = Number(texts, rules.get(COPIED, False), kind == "integer", bounds)
            yield from [number] * self._has_texts(texts)
        elif self._has_room(path, level):
            yield from (self._array if kind == "array" else self._object)(rules, path, level + 1)

    def _has_room(self, path: str, level: int) -> bool:
        followed = [reference for reference, _ in self._references]
        self.is_recursive |= (recurs := len(set(followed)) < len(followed))
        if level >= MOST_DEPTH and not recurs:
            raise InputError(
                f"The schema is nested more than {MOST_DEPTH} levels deep at {path}. Flatten it."
            )
        return level < self._depth or not recurs

    def _has_texts(self, texts: Automaton | None) -> bool:
        if texts is not None and texts not in self._automata:
            self._automata.add(texts)
            if sum(len(x.table) for x in self._automata) > MOST_PATTERN_STATES:
                raise TooLarge(
                    f"The schema's patterns, lengths and bounds need more than "
                    f"{MOST_PATTERN_STATES:,} states together. Give fewer different ones."
                )
        return texts is None or not texts.is_empty

    def _string(self, rules: dict, path: str) -> String:
        patterns = {}
        if "format" in rules:
            patterns[f"the format {rules['format']}"] = compile_pattern(FORMATS[rules["format"]])
        least, most = rules.get("minLength", 0), rules.get("maxLength")
        keyword = "pattern"
        try:
            if keyword in rules:
                texts = compile_pattern(from_ecma(rules[keyword]), anywhere=True)
                patterns[f"the pattern {shown(rules[keyword])}"] = texts
            if least or most is not None:
                keyword = "minLength" if most is None else "maxLength"
            whole = self._within_lengths([*patterns.values()], least, most)
        except InputError as error:
            _refuse(keyword, path, f"The reason is that {error}.")
        return String(whole, rules.get(COPIED, False), patterns, least, most)

    def _within_lengths(
        self, parts: list[Automaton], least: int, most: int | None
    ) -> Automaton | None:
        if not least and most is None:
            return Automaton.all_of(*parts) if parts else None
        longest = "" if most is None else min(most, max(least, LONGEST_COUNTED))
        try:
            return Automaton.all_of(*parts, compile_pattern(f"(?s).{{{least},{longest}}}"))
        except TooLarge:
            if most is None or most <= LONGEST_COUNTED:
                raise
            self.remarks.longest = min(most, self.remarks.longest or most)
            return self._within_lengths(parts, least, None)

    def _array(self, rules: dict, path: str, level: int) -> Iterator[Array]:
        copied = {COPIED: True} if rules.get(COPIED) else {}
        listed = {f"{path}/prefixItems/{i}": x for i, x in enumerate(rules.get("prefixItems", ()))}
        self._keys.append(None)
        first = tuple(self._choice(_merged(copied, x, at), at, level) for at, x in listed.items())
        items, at = rules.get("items", True), f"{path}/items"
        rest = self._choice(_merged(copied, items, at), at, level)
        self._keys.pop()
        if is_set := rules.get("uniqueItems", False):
            if not all(map(_has_one_spelling, sum(first, rest))):
                _refuse("uniqueItems", path, "Its items must be strings, integers or constants.")
            self.remarks.sets.add(self._keys[-1])
        array = Array(first, rest, rules.get("minItems", 0), rules.get("maxItems"), is_set)
        needed = range(array.least)
        if all(map(array.item, [*needed[: len(first)], *needed[-1:]])):
            yield array

    def _object(self, rules: dict, path: str, level: int) -> Iterator[Object]:
        listed, required = rules.get("properties", {}), rules.get("required", [])
        others = rules.get("additionalProperties")
        if rules.get(COPIED) and "type" in rules:
            _refuse(COPIED, path, "Put it on the object's strings and numbers.")
        if not all(isinstance(key, str) for key in required):
            _refuse("required", path, "It must list the names of keys.")
        if others not in (None, False) and (not listed or _rules(others, path)):
            _refuse("additionalProperties", path, "List the keys under properties instead.")
        listed = listed | {key: others is not False for key in required if key not in listed}
        if len(listed) > MOST_KEYS:
            raise InputError(f"The object at {path} has more than {MOST_KEYS} keys. Give fewer.")
        if "type" in rules and not (listed or "properties" in rules or others is False):
            self.remarks.bare_object = self.remarks.bare_object or path
        properties = {}
        for key, part in listed.items():
            self._keys.append(key)
            properties[key] = self._choice(part, f"{path}/properties/{key}", level)
            self._keys.pop()
        if all(properties[key] for key in required):
            yield Object(properties, frozenset(required), others is False)


def _rules(schema: Any, path: str) -> dict[str, Any]:
    """The keywords that say something of a value."""
    if schema is True:
        return {}
    if not isinstance(schema, dict):
        raise InputError(f"The schema has {shown(schema)} at {path}, where an object belongs.")
    rules = {}
    for keyword, value in schema.items():
        is_note = keyword in _ANNOTATIONS or (keyword.startswith("x-") and keyword != COPIED)
        is_note |= keyword == "format" and isinstance(value, str) and value not in FORMATS
        is_note |= keyword in ("uniqueItems", "nullable") and value is False
        if is_note or (keyword, path) == ("$id", "#"):
            continue
        if keyword not in _KEYWORDS:
            _refuse(keyword, path, "Take it out, and check it in your own program.")
        kind = _KEYWORDS[keyword]
        is_count = kind in (int, _NUMBER)
        if not isinstance(value, kind) or (is_count and isinstance(value, bool)):
            _refuse(keyword, path, f"{shown(value)} is not a value that it takes.")
        if kind is int and isinstance(value, int) and value < 0:
            _refuse(keyword, path, "It must not be negative.")
        rules[keyword] = value
    union = schema.get("discriminator")
    if isinstance(union, dict) and isinstance(key := union.get("propertyName"), str):
        required: Any = rules.get("required", ())
        rules["required"] = [*required, key]  # even where it has a default
    return rules


def _merged(rules: Mapping[str, Any], schema: Any, path: str) -> Any:
    """One schema that says what both do."""
    if schema is False:
        return False
    others = _rules(schema, path)
    for group in _GROUPS:
        mine, theirs = ({key: x[key] for key in group & x.keys()} for x in (rules, others))
        if mine and theirs and mine != theirs:
            _refuse(min(theirs), path, f"The schema around it has {min(mine)} too: join the two.")
    for keyword in rules.keys() & others.keys():
        if keyword == "required":
            others[keyword] = rules[keyword] + others[keyword]
        elif repr(rules[keyword]) != repr(others[keyword]):  # To ==, true is 1.
            _refuse(keyword, path, "The schema around it has that keyword too: join the two.")
    return {**rules, **others}


def _constant(value: Any) -> Node:
    if isinstance(value, dict):
        return Object({key: (_constant(x),) for key, x in value.items()}, frozenset(value), True)
    if isinstance(value, list):
        return Array(tuple((_constant(x),) for x in value), (), len(value), len(value))
    return Constant(value)


def _has_one_spelling(node: Node) -> bool:
    return isinstance(node, Constant | String) or (isinstance(node, Number) and node.integer)


def _anything(copied: bool, with_arrays: bool) -> Choice:
    plain: Choice = (Constant(None), Constant(False), Constant(True), String(None, copied))
    choice: Choice = (*plain, Number(number_texts(False), copied))
    return (*choice, Array((), choice)) if with_arrays else choice


def _exclusive(options: list[Choice]) -> bool:
    """Whether it is plain that no value fits two of the options."""
    nodes = [(index, node) for index, option in enumerate(options) for node in option]
    owners: dict[Any, set[int]] = defaultdict(set)
    for index, node in nodes:
        owners[type(node)].add(index)
    for index, node in nodes:
        if isinstance(node, Constant):
            kind = kind_of(node.value)
            owners[kind, node.value] |= {index, *owners[kind]}
    owners.pop(Constant, None)
    objects = [node for _, node in nodes if isinstance(node, Object)]
    if objects and tag(objects) is not None:
        del owners[Object]
    return all(len(x) < 2 for x in owners.values()) and (Anything not in owners or not options[1:])


def _refuse(keyword: str, path: str, remedy: str) -> NoReturn:
    raise InputError(f"The keyword {shown(keyword)} at {path} cannot be enforced. {remedy}")
