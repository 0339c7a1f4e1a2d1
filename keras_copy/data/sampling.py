"""Choosing some of many rows."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def spread(rows: Sequence[T], most: int | None) -> list[T]:
    """At most `most` rows, evenly spaced, since files are often sorted by something."""
    count = min(len(rows), most or len(rows))
    return [rows[i * len(rows) // count] for i in range(count)]
