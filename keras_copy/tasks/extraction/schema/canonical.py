"""The one text for a JSON value that a model is trained on."""

import math
import re
import unicodedata
from bisect import insort
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from keras_copy.tasks.extraction.schema.checking import fitting, problem
from keras_copy.tasks.extraction.schema.json_text import dump
from keras_copy.tasks.extraction.schema.nodes import Array, Choice, Node, Number, Object, tag
from keras_copy.text.tokens.numbers import NumberStyle


def canonical(choice: Choice, value: Any, source: str, numbers: NumberStyle | None = None) -> str:
    """Keys follow the source, so that a model reads it once from left to right.

    A tag comes first, and values that the source lacks come last, in the schema's order. With
    `numbers`, one that the source spells otherwise, as 1,500, is written as a part that can be
    copied, which restoring makes whole.
    """
    return _Writer(_folded(source), value, numbers).write(choice, value)[0]


class _Writer:
    """Gives each value a place of its own in the source, as far as there are enough."""

    def __init__(self, source: str, whole: Any, numbers: NumberStyle | None) -> None:
        self._numbers, self._source = numbers, source
        self._places: dict[str, list[int]] = defaultdict(list)
        texts = [_text(leaf) for leaf in _scalars(whole)]
        found, taken = {text: [*_find(text, source)] for text in texts}, set[int]()
        for text in sorted(texts, key=lambda text: (len(found[text]), -len(text), text)):
            free = [at for at in found[text] if taken.isdisjoint(range(at, at + len(text)))]
            for at in (free or found[text])[:1]:
                taken.update(range(at, at + len(text)))
                insort(self._places[text], at)

    def write(self, choice: Choice, value: Any) -> tuple[str, float]:
        """The text, and where the first of its values stands in the source."""
        node = next(iter(fitting(choice, value)), None)
        if isinstance(value, list):
            items = [
                self.write(node.item(index) if isinstance(node, Array) else (), item)
                for index, item in enumerate(value)
            ]
            return _joined("[]", items)
        if isinstance(value, dict):
            return self._object(choice, node, value)
        if isinstance(value, bool) or value is None:
            return dump(value), math.inf
        if isinstance(node, Number) and node.integer and not value % 1:
            value = int(value)
        if isinstance(node, Number) and (part := self._part(node, value)):
            return part
        places = self._places[_text(value)]
        return dump(value), places.pop(0) if places else min(
            _find(_text(value), self._source), default=math.inf
        )

    def _object(self, choice: Choice, node: Node | None, value: dict) -> tuple[str, float]:
        listed = node.properties if isinstance(node, Object) else {}
        first = None
        if isinstance(node, Object) and listed:  # Its own tag serves where another object has none.
            first = tag([x for x in choice if isinstance(x, Object)]) or tag([node])
        keys = [key for key in listed if key in value] + sorted(value.keys() - listed.keys())
        # Equal values take their places in the order in which the target has them.
        written = {key: self.write(listed.get(key, ()), inner) for key, inner in value.items()}
        items = [
            (f"{dump(key)}: {written[key][0]}", -math.inf if key == first else written[key][1])
            for key in keys
        ]
        return _joined("{}", sorted(items, key=lambda item: item[1]))

    def _part(self, node: Number, value: float) -> tuple[str, float] | None:
        style = self._numbers
        found = (
            [x for x in style.find(self._source) if style.value_of(x[0]) == value] if style else []
        )
        if not found or any(dump(value) == x[0] for x in found):
            return None
        runs = re.findall(r"(?<![0-9])(?:[1-9][0-9]*|0)(?![0-9])", found[0][0])
        fits = [run for run in runs if not problem((node,), int(run))]
        return (fits[0], found[0].start()) if fits else None


def _scalars(value: Any) -> Iterator[str | float]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _scalars(inner)
    elif not (isinstance(value, bool) or value is None):
        yield value


def _text(value: str | float) -> str:
    return _folded(value) if isinstance(value, str) else dump(value)


def _joined(brackets: str, items: list[tuple[str, float]]) -> tuple[str, float]:
    place = min((place for _, place in items if place >= 0), default=math.inf)
    return brackets[0] + ", ".join(text for text, _ in items) + brackets[1], place


def _find(text: str, source: str) -> Iterator[int]:
    """Where `text` stands, not counting where it is a part of a word or a number."""
    at = source.find(text) if text else -1
    while at >= 0:
        if not _inside_a_word(source, at) and not _inside_a_word(source, at + len(text)):
            yield at
        at = source.find(text, at + 1)


def _inside_a_word(source: str, at: int) -> bool:
    pair = source[max(at - 1, 0) : at + 1]
    return len(pair) == 2 and (pair.isdigit() or all(map(str.islower, pair)))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
