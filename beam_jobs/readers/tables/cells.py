"""Cells as plain text, and as JSON."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from beam_jobs.readers.rows import Number

Cells = Mapping[str, Any]


class BadRow(Exception):
    """Its arguments are the reason and the detail of the row's reject."""


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return str(value)  # plain, even of a `Number`
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return " ".join(filter(None, map(text_of, items)))
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None or value != value else str(value)


def texts_in(cells: Cells, names: Sequence[str]) -> Iterator[str]:
    """Those that are not blank. A list gives one for each item."""
    for name in names:
        cell = cells.get(name)
        for item in cell if isinstance(cell, list) else (cell,):
            if (text := text_of(item)).strip():
                yield text


def json_of(value: Any, padded: bool = False) -> str:
    """With numbers as they were written. The null members of `padded` objects are left out."""
    if isinstance(value, dict):
        kept = ((key, x) for key, x in value.items() if x is not None or not padded)
        members = (f"{json_of(text_of(key))}: {json_of(x, padded)}" for key, x in kept)
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(json_of(item, padded) for item in value) + "]"
    if isinstance(value, Number | Decimal):
        return str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return "null"
    return json.dumps(value, ensure_ascii=False, default=text_of)
