"""Why a value does not fit a schema, or its source."""

from collections.abc import Iterator
from typing import Any

from keras_copy.tasks.extraction.schema.json_text import below, dump, shown, squeezed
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
from keras_copy.tasks.extraction.schema.numbers import BOUNDS
from keras_copy.text.tokens.numbers import places_of_number

MOST_DEPTH = 10
"""Objects and arrays within each other."""
_MOST_LISTED = 8
_NODES = {str: String, int: Number, float: Number, list: Array, dict: Object}
_NAMES = {String: "a string", Number: "a number", Array: "an array", Object: "an object"}


def text_problem(value: Any, path: str = "$", depth: int = 0) -> str | None:
    """What no schema allows in a parsed text."""
    if not isinstance(value, dict | list):
        return None
    if depth >= MOST_DEPTH:
        return f"{path} is nested more than {MOST_DEPTH} levels deep"
    if (key := getattr(value, "repeated", None)) is not None:
        return f"{path} has the key {shown(key)} twice"
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    nested = ((key, part) for key, part in parts if isinstance(part, dict | list))
    return next(filter(None, (text_problem(x, below(path, k), depth + 1) for k, x in nested)), None)


def problem(choice: Choice, value: Any, path: str = "$") -> str | None:
    """None if some node takes the value. Otherwise the fault that lies deepest in it."""
    nodes = candidates(choice, value)
    if not nodes:
        return _no_candidate(choice, value, path)
    found = []
    for node in nodes:
        if (fault := next(filter(None, _problems(node, value, path)), None)) is None:
            return None
        found.append(fault)
    return max(found, key=lambda fault: fault.find(" "))


def candidates(choice: Choice, value: Any) -> list[Node]:
    """The nodes that are left by the value's type, and by its tag if it is an object."""
    kind = kind_of(value)
    nodes = [
        node
        for node in choice
        if isinstance(node, Anything)
        or type(node) is kind
        or (isinstance(node, Constant) and node.value == value and kind_of(node.value) is kind)
    ]
    objects = [node for node in nodes if isinstance(node, Object)]
    if len(objects) == len(nodes) > 1 and (key := tag(objects)) is not None and key in value:
        return [node for node in objects if candidates(node.properties[key], value[key])]
    return nodes


def fitting(choice: Choice, value: Any) -> list[Node]:
    """The nodes that take a value which is known to be valid."""
    nodes = candidates(choice, value)
    return [x for x in nodes if problem((x,), value) is None] if len(nodes) > 1 else nodes


def kind_of(value: Any) -> type | None:
    """The class of the nodes for such values. Booleans and null are only ever constants."""
    if isinstance(value, bool):
        return None
    return next((node for kind, node in _NODES.items() if isinstance(value, kind)), None)


def _no_candidate(choice: Choice, value: Any, path: str) -> str | None:
    objects = [node for node in choice if isinstance(node, Object)]
    if objects and isinstance(value, dict) and (key := tag(objects)) is not None:
        tags = tuple(x for node in objects for x in node.properties[key])
        return problem(tags, value[key], below(path, key))
    if not choice:
        return f"{path} is not allowed, or lies deeper than a recursive schema is followed"
    names = [shown(x.value) if isinstance(x, Constant) else _NAMES[type(x)] for x in choice]
    names = list(dict.fromkeys(names))
    if len(names) > _MOST_LISTED:
        names[_MOST_LISTED - 1 :] = [f"{len(names) - _MOST_LISTED + 1} others"]
    return f"{path} is {shown(value)}, but must be {' or '.join(names)}"


def _problems(node: Node, value: Any, path: str) -> Iterator[str | None]:
    if isinstance(node, String | Array):
        unit = "characters" if isinstance(node, String) else "items"
        if len(value) < node.least:
            yield f"{path} has {len(value)} {unit}, but needs {node.least}"
        if node.most is not None and len(value) > node.most:
            yield f"{path} has {len(value)} {unit}, but may have {node.most}"
    if isinstance(node, String):
        for name, texts in node.patterns.items():
            if not texts.accepts(value):
                yield f"{path} is {shown(value)}, which does not match {name}"
    elif isinstance(node, Number):
        if node.integer and value % 1:
            yield f"{path} is {shown(value)}, but must be an integer"
        for keyword, bound in node.bounds:
            if not BOUNDS[keyword](value, bound):
                yield f"{path} is {shown(value)}, but its {keyword} is {bound}"
    elif isinstance(node, Array):
        for index, item in enumerate(value):
            yield problem(node.item(index), item, f"{path}[{index}]")
        if node.is_set and len({(kind_of(x), x) for x in value}) < len(value):
            yield f"{path} has an item twice, but its items must be unique"
    elif isinstance(node, Object):
        for key, item in value.items():
            if key in node.properties:
                yield problem(node.properties[key], item, below(path, key))
            elif node.closed:
                yield f"{below(path, key)} is not a key that the schema lists"
        for key in sorted(node.required - value.keys()):
            yield f"{path} lacks the required key {shown(key)}"


def uncopied(choice: Choice, value: Any, source: str, path: str = "$") -> str | None:
    """The first part of a valid `value` that must be copied, and that the source lacks."""
    faults = [_uncopied_in(node, value, source, path) for node in fitting(choice, value)]
    return faults[0] if faults and all(faults) else None


def _uncopied_in(node: Node, value: Any, source: str, path: str) -> str | None:
    parts: list[tuple[Choice, Any, Any]] = []
    if isinstance(node, Object):
        parts = [(node.properties.get(key, ()), key, inner) for key, inner in value.items()]
    elif isinstance(node, Array):
        parts = [(node.item(index), index, inner) for index, inner in enumerate(value)]
    elif isinstance(node, String | Number) and node.copied:
        text = value if isinstance(value, str) else dump(value).removesuffix(".0")
        is_there = squeezed(text) in squeezed(source)
        if not (is_there or (isinstance(node, Number) and places_of_number(value, source))):
            return f"{path} is {shown(value)}, but must be copied from the source"
    faults = (uncopied(choice, x, source, below(path, step)) for choice, step, x in parts)
    return next(filter(None, faults), None)
