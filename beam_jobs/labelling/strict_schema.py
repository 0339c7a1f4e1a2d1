"""A schema in the form that OpenAI's servers enforce, and the way back from their replies.

That form has an object at its root and requires every key, so a key that may be absent is null.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from keras_copy.tasks.extraction.schema.checking import candidates
from keras_copy.tasks.extraction.schema.nodes import (
    Anything,
    Array,
    Choice,
    Constant,
    Node,
    Number,
    Object,
)
from keras_copy.tasks.extraction.schema.schema import load_schema
from keras_copy.text.json_values import container_in, leaves

_WRAPPER = "output"
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


@dataclass(frozen=True)
class StrictSchema:
    schema: str
    """The user's, as JSON."""
    null_keys: frozenset[str | int] = frozenset()
    """Those that real targets write as null, and do not leave out."""

    @classmethod
    def of(cls, schema: str, targets: Iterable[str]) -> Self:
        found = (leaf for target in targets for leaf in leaves(container_in(target) or {}))
        return cls(schema, frozenset(path[-1] for path, text in found if path and text == "null"))

    def response_format(self) -> dict[str, Any]:
        form = {"name": "output", "strict": True, "schema": _of_choice(self._root)}
        return {"type": "json_schema", "json_schema": form}

    def target(self, reply: str) -> str:
        """A reply as the user's schema has it. One that the server did not enforce may stay."""
        value: Any = container_in(reply)
        choice = load_schema(self.schema).choice
        is_wrapped = self._root is not choice and isinstance(value, dict) and [*value] == [_WRAPPER]
        plain = self._without_nulls(choice, value[_WRAPPER] if is_wrapped else value)
        return reply if plain == value else json.dumps(plain, ensure_ascii=False)

    @property
    def _root(self) -> Choice:
        choice = load_schema(self.schema).choice
        if len(choice) == 1 and isinstance(choice[0], Object):
            return choice
        return (Object({_WRAPPER: choice}, frozenset([_WRAPPER])),)

    def _without_nulls(self, choice: Choice, value: Any) -> Any:
        nodes = candidates(choice, value)
        if isinstance(value, list):
            arrays = [node for node in nodes if isinstance(node, Array)]
            return [
                self._without_nulls(sum((array.item(index) for array in arrays), ()), item)
                for index, item in enumerate(value)
            ]
        objects = [node for node in nodes if isinstance(node, Object)]
        if not objects:
            return value
        kept = {}
        for key, item in value.items():
            own = sum((node.properties.get(key, ()) for node in objects), ())
            is_meant = key in self.null_keys and candidates(own, None)
            if item is not None or is_meant or all(key in node.required for node in objects):
                kept[key] = self._without_nulls(own, item)
        return kept


def _of_choice(choice: Choice) -> dict[str, Any]:
    nodes = [x for node in choice for x in (node.written if isinstance(node, Anything) else [node])]
    constants: dict[str, list] = {}
    for node in nodes:
        if isinstance(node, Constant):
            constants.setdefault(_TYPES[type(node.value)], []).append(node.value)
    forms = [_of_node(node) for node in nodes if not isinstance(node, Constant)]
    for kind, values in constants.items():
        forms.append(
            {"type": kind} | ({} if kind == "null" else {"enum": [*dict.fromkeys(values)]})
        )
    return {"anyOf": forms} if forms[1:] else forms[0] if forms else {"type": "null"}


def _of_node(node: Node) -> dict[str, Any]:
    """Patterns are left to the filter, since each server has a dialect of its own."""
    if isinstance(node, Object):
        properties = {
            key: _of_choice(choice if key in node.required else (*choice, Constant(None)))
            for key, choice in node.properties.items()
        }
        closed = {"required": [*properties], "additionalProperties": False}
        return {"type": "object", "properties": properties, **closed}
    if isinstance(node, Array):
        counts = {"minItems": node.least or None, "maxItems": node.most}
        items = _of_choice(sum(node.first, node.rest))
        return {"type": "array", "items": items} | {
            k: n for k, n in counts.items() if n is not None
        }
    if isinstance(node, Number):
        return {"type": "integer" if node.integer else "number", **dict(node.bounds)}
    return {"type": "string"}
