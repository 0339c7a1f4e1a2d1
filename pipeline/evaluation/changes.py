"""What a model does differently from an earlier one, on the same rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from beam_jobs.readers import Row

CHANGES = ("broken", "fixed", "other")


class Answers(NamedTuple):
    """One model's."""

    texts: Sequence[str]
    right: Sequence[bool]


class Change(NamedTuple):
    source: str
    target: str
    before: str
    after: str
    change: str
    """One of `CHANGES`."""


def changes(rows: Sequence[Row], before: Answers, after: Answers) -> Iterator[Change]:
    for row, old, was_right, new, is_right in zip(rows, *before, *after, strict=True):
        if old != new:
            change = "other" if was_right == is_right else "fixed" if is_right else "broken"
            yield Change(row.source, row.targets[0], old, new, change)
