"""A schema as the tagger sees it, and a target's calls under it. Imports no TensorFlow."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

from keras_copy.tasks.extraction.schema.checking import fitting
from keras_copy.tasks.extraction.schema.json_text import parse_as_written
from keras_copy.tasks.extraction.schema.nodes import (
    Anything,
    Array,
    Choice,
    Node,
    Object,
    constants,
    tag,
)
from keras_copy.tasks.extraction.schema.schema import load_schema
from keras_copy.tasks.extraction.tagger.layout import Keys, Kind, Slot
from keras_copy.text.json_values import Path


class Unwritable(Exception):
    """No tagger can write the target. Rows are counted by `reason`."""

    def __init__(self, reason: str, path: Keys = ()) -> None:
        super().__init__(reason)
        self.reason, self.where = reason, ".".join(path)


class Leaf(NamedTuple):
    """Anything but an object that has keys."""

    value: Any
    choice: Choice


class Call(NamedTuple):
    kind: str
    place: Path
    """In the target."""
    leaves: dict[Keys, Leaf]

    @property
    def parents(self) -> set[Keys]:
        """The paths of the objects that hold the leaves."""
        return {path[:depth] for path in self.leaves for depth in range(len(path))}


@dataclass(frozen=True)
class Frame:
    """What stands around the calls, and the part of the schema that each kind of them has."""

    schema: str
    wrapper: Keys
    array: Array | None
    kinds: dict[str, Choice]

    @classmethod
    @lru_cache(maxsize=4)
    def of(cls, schema: str) -> Self:
        root = choice = load_schema(schema).choice
        wrapper: Keys = ()
        while len(choice) == 1 and isinstance(choice[0], Object) and len(choice[0].properties) == 1:
            [(key, choice)] = choice[0].properties.items()
            wrapper += (key,)
        for array in nodes_of(Array, choice):
            if nodes_of(Object, array.rest) and not array.first:
                return cls(schema, wrapper, array, _kinds(array.rest))
        return cls(schema, (), None, _kinds(root))

    def calls(self, target: str) -> list[Call]:
        if load_schema(self.schema).problem(target):
            raise Unwritable("breaks the schema")
        value = parse_as_written(target)
        if self.array is None:
            return [self._call(value, ())]
        for key in self.wrapper:
            value = value.get(key)
        if not isinstance(value, list):
            raise Unwritable("is no list, as other targets are")
        return [self._call(item, (*self.wrapper, index)) for index, item in enumerate(value)]

    def in_order(self, kind: Kind) -> Kind:
        """With its slots in the order of the schema's keys, but for a tag, which is first."""

        def place(slot: Slot) -> list[tuple[int, str]]:
            choice, steps = self.kinds.get(kind.name, ()), []
            for key in slot.path:
                objects = nodes_of(Object, choice)[:1]
                keys = [tag(objects), *objects[0].properties, key] if objects else [key]
                steps.append((keys.index(key), key))
                choice = objects[0].properties.get(key, ()) if objects else ()
            return steps

        return Kind(name=kind.name, slots=sorted(kind.slots, key=place))

    def _call(self, value: Any, place: Path) -> Call:
        nodes = fitting(sum(self.kinds.values(), ()), value)
        for name, choice in self.kinds.items():
            if nodes and nodes[0] in choice:
                return Call(name, place, dict(_leaves(choice, value, ())))
        raise Unwritable("fits none of the kinds of call")


def nodes_of(kind: type, choice: Choice) -> list[Any]:
    """Those of one class, also among what can be written for a schema that takes anything."""
    parts = (node.written if isinstance(node, Anything) else (node,) for node in choice)
    return [node for part in parts for node in part if isinstance(node, kind)]


def _kinds(choice: Choice) -> dict[str, Choice]:
    """By names that stay the same when a schema gains tools."""
    objects = nodes_of(Object, choice)
    key = tag(objects) if objects else None

    def name(node: Node) -> str:
        if not isinstance(node, Object):
            return ""
        if key is not None:
            return "|".join(constants(node.properties[key]))
        return ",".join(node.properties) if objects[1:] else ""

    return {x: tuple(node for node in choice if name(node) == x) for x in map(name, choice)}


def _leaves(choice: Choice, value: Any, path: Keys) -> Iterator[tuple[Keys, Leaf]]:
    if isinstance(value, dict) and value:
        objects = nodes_of(Object, choice)
        if objects[1:] or (objects and path and path[1:] and tag(objects)):
            raise Unwritable("has a call within a call", path)
        if not objects or value.keys() - objects[0].properties.keys():
            raise Unwritable("has a key that the schema does not list", path)
        for key, inner in value.items():
            yield from _leaves(objects[0].properties[key], inner, (*path, key))
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        raise Unwritable("has a list of objects or of lists within a call", path)
    else:
        yield path, Leaf(value, choice)
