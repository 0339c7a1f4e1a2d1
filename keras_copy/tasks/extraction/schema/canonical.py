"""The one text for a JSON value that a model is trained on."""

import math
import unicodedata
from typing import Any

from keras_copy.tasks.extraction.schema.checking import fitting
from keras_copy.tasks.extraction.schema.json_text import dump
from keras_copy.tasks.extraction.schema.nodes import Array, Choice, Number, Object, tag


def canonical(choice: Choice, value: Any, source: str) -> str:
    """Keys follow the source, so that a model reads it once from left to right.

    A tag comes first, and values that the source lacks come last, in the schema's order.
    """
    return _write(choice, value, _folded(source))[0]


def _write(choice: Choice, value: Any, source: str) -> tuple[str, float]:
    """The text, and where the first of its values stands in the source."""
    node = next(iter(fitting(choice, value)), None)
    if isinstance(value, list):
        items = [
            _write(node.item(index) if isinstance(node, Array) else (), item, source)
            for index, item in enumerate(value)
        ]
        return _joined("[]", items)
    if isinstance(value, dict):
        listed = node.properties if isinstance(node, Object) else {}
        first = None
        if isinstance(node, Object) and listed:  # Its own tag serves where another object has none.
            first = tag([x for x in choice if isinstance(x, Object)]) or tag([node])
        keys = [key for key in listed if key in value] + sorted(value.keys() - listed.keys())
        items = []
        for key in keys:
            text, place = _write(listed.get(key, ()), value[key], source)
            items.append((f"{dump(key)}: {text}", -math.inf if key == first else place))
        return _joined("{}", sorted(items, key=lambda item: item[1]))
    if isinstance(value, float) and isinstance(node, Number) and node.integer and not value % 1:
        value = int(value)
    if isinstance(value, bool) or value is None:
        return dump(value), math.inf
    return dump(value), _find(_folded(value) if isinstance(value, str) else dump(value), source)


def _joined(brackets: str, items: list[tuple[str, float]]) -> tuple[str, float]:
    place = min((place for _, place in items if place >= 0), default=math.inf)
    return brackets[0] + ", ".join(text for text, _ in items) + brackets[1], place


def _find(text: str, source: str) -> float:
    """Where `text` first stands, not counting where it is a part of a word or a number."""
    at = source.find(text) if text else -1
    while at >= 0:
        if not _inside_a_word(source, at) and not _inside_a_word(source, at + len(text)):
            return at
        at = source.find(text, at + 1)
    return math.inf


def _inside_a_word(source: str, at: int) -> bool:
    pair = source[max(at - 1, 0) : at + 1]
    return len(pair) == 2 and (pair.isdigit() or all(map(str.islower, pair)))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
