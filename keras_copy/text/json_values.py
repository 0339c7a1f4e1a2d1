"""Reading and comparing JSON values strictly. Imports no TensorFlow."""

import json
import unicodedata
from collections.abc import Iterator
from typing import Any

Path = tuple[str | int, ...]
"""The keys and list indices that lead to a value."""


def parse(text: str) -> Any:
    """The value of a JSON text. Raises ValueError also for a repeated key, NaN and Infinity."""
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def looks_like_json(text: str) -> bool:
    """Whether `text` begins as an object or an array does. It is quicker than parsing."""
    return text.lstrip().startswith(("{", "["))


def container_in(text: str) -> dict | list | None:
    """The object or array that `text` is, or None if it is anything else."""
    try:
        return parse(text) if looks_like_json(text) else None
    except ValueError:
        return None


def same_json(text: str, target: str) -> bool:
    """Whether two texts have one value, whatever their key order, spacing and escapes.

    5 equals 5.0, and true does not equal 1. A target that is not JSON is met only by its own text.
    """
    try:
        one, other = (set(_walk(parse(x))) for x in (text, target))
    except ValueError:
        return _composed(text) == _composed(target)
    return one == other


def leaves(value: Any) -> set[tuple[Path, str]]:
    """Each string, number, boolean and null in `value`, as JSON, with its path."""
    return {(path, text) for path, text in _walk(value) if text not in ("{}", "[]")}


def _walk(value: Any) -> Iterator[tuple[Path, str]]:
    waiting: list[tuple[Path, Any]] = [((), value)]
    while waiting:
        path, value = waiting.pop()
        if value and isinstance(value, dict):
            waiting += [((*path, _composed(key)), inner) for key, inner in value.items()]
        elif value and isinstance(value, list):
            waiting += [((*path, index), inner) for index, inner in enumerate(value)]
        elif isinstance(value, float) and value.is_integer():
            yield path, str(int(value))
        else:
            value = _composed(value) if isinstance(value, str) else value
            yield path, json.dumps(value, ensure_ascii=False)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value: dict[str, Any] = {}
    for key, inner in pairs:
        if key in value:
            raise ValueError(f"the key {json.dumps(key[:80])} is repeated")
        value[key] = inner
    return value


def _refuse(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_constant=_refuse)
