"""A schema as a tree. Wherever a value stands, it is one of a `Choice` of nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from keras_copy.tasks.extraction.schema.automata import Automaton
from keras_copy.tasks.extraction.schema.json_text import dump
from keras_copy.tasks.extraction.schema.numbers import Bounds


@dataclass(frozen=True, eq=False)
class Constant:
    """One string, number, boolean or null."""

    value: str | float | bool | None

    @property
    def text(self) -> str:
        return dump(self.value)


@dataclass(frozen=True, eq=False)
class String:
    texts: Automaton | None = None
    """What can be written; None for any text."""
    copied: bool = False
    patterns: Mapping[str, Automaton] = field(default_factory=dict)
    """By the words that name each in a message."""
    least: int = 0
    most: int | None = None


@dataclass(frozen=True, eq=False)
class Number:
    texts: Automaton
    copied: bool = False
    integer: bool = False
    bounds: Bounds = ()


@dataclass(frozen=True, eq=False)
class Array:
    first: tuple["Choice", ...]
    rest: "Choice"
    least: int = 0
    most: int | None = None
    is_set: bool = False
    """Whether its items must differ."""

    def item(self, index: int) -> "Choice":
        """What may stand at `index`, which is nothing past the last place."""
        if self.most is not None and index >= self.most:
            return ()
        return self.first[index] if index < len(self.first) else self.rest


@dataclass(frozen=True, eq=False)
class Object:
    properties: Mapping[str, "Choice"]
    required: frozenset[str] = frozenset()
    closed: bool = False
    """Whether a key that is not listed breaks the schema. None is ever written."""


@dataclass(frozen=True, eq=False)
class Anything:
    """Any value fits. Those of `written` can be written."""

    written: "Choice"


Node = Constant | String | Number | Array | Object | Anything
Choice = tuple[Node, ...]


def constants(choice: Choice) -> list[str]:
    """The texts of a choice that has nothing but constants, or else none."""
    texts = [node.text for node in choice if isinstance(node, Constant)]
    return texts if len(texts) == len(choice) else []


def tag(objects: Sequence[Object]) -> str | None:
    """The required key whose value says which of the `objects` it is, as a tool's name does.

    That of a lone object is its first constant.
    """
    for key in objects[0].properties:
        if not all(key in node.required for node in objects):
            continue
        values = [constants(node.properties[key]) for node in objects]
        count = sum(map(len, values))
        distinct = all(values) and len(set().union(*values)) == count
        if distinct and (len(objects) > 1 or count == 1):
            return key
    return None
