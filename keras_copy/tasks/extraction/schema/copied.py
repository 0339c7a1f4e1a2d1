"""Whether a target's source has the values that a schema says are copied. No TensorFlow."""

import unicodedata
from typing import Any

from keras_copy.tasks.extraction.schema.checking import candidates, problem
from keras_copy.tasks.extraction.schema.json_text import below, dump, parse_as_written, shown
from keras_copy.tasks.extraction.schema.nodes import Array, Choice, Node, Number, Object, String
from keras_copy.tasks.extraction.schema.schema import Schema


def uncopied(schema: Schema, source: str, target: str) -> str | None:
    """The first value of a valid `target` that must be copied, and that `source` has in no case."""
    return _in_choice(schema.choice, parse_as_written(target), _folded(source), "$")


def _in_choice(choice: Choice, value: Any, source: str, path: str) -> str | None:
    nodes = candidates(choice, value)
    if len(nodes) > 1:
        nodes = [node for node in nodes if problem((node,), value) is None]
    faults = [_in_node(node, value, source, path) for node in nodes]
    return faults[0] if faults and all(faults) else None


def _in_node(node: Node, value: Any, source: str, path: str) -> str | None:
    parts: list[tuple[Choice, Any, Any]] = []
    if isinstance(node, Object):
        parts = [(node.properties.get(key, ()), key, inner) for key, inner in value.items()]
    elif isinstance(node, Array):
        parts = [(node.item(index), index, inner) for index, inner in enumerate(value)]
    elif isinstance(node, String | Number) and node.copied:
        text = value if isinstance(value, str) else dump(value).removesuffix(".0")
        if _folded(text) not in source:
            return f"{path} is {shown(value)}, but must be copied from the source"
    faults = (_in_choice(choice, x, source, below(path, step)) for choice, step, x in parts)
    return next(filter(None, faults), None)


def _folded(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
