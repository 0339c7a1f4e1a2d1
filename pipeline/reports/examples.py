"""The dev rows that the report shows: the errors by kind, and some right ones."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from serving.runtime.prediction import Prediction

if TYPE_CHECKING:
    from beam_jobs.readers import Row

_MOST_KINDS = 6


@dataclass(frozen=True)
class Example:
    """A dev row with the model's output."""

    source: str
    target: str
    prediction: Prediction
    score: float
    mistake: str | None = None
    """The kind of its error, if it is wrong."""
    similar: "Sequence[Row]" = ()
    """Training rows."""


class Group(NamedTuple):
    kind: str
    rows: int
    shown: list[Example]


def error_groups(
    examples: Sequence[Example], shown: int, like: "Callable[[list[str]], list[list[Row]]]"
) -> list[Group]:
    """The commonest kind first. The rare ones share the last group."""
    kinds = defaultdict(list)
    for example in examples:
        if example.mistake:
            kinds[example.mistake].append(example)
    groups = sorted(kinds.items(), key=lambda group: (-len(group[1]), group[0]))
    if len(groups) > _MOST_KINDS:
        rest = groups[_MOST_KINDS - 1 :]
        groups[_MOST_KINDS - 1 :] = [("of rarer kinds", [x for _, xs in rest for x in xs])]

    def with_similar(some: list[Example]) -> list[Example]:
        found = like([example.source for example in some])
        return [replace(x, similar=rows) for x, rows in zip(some, found, strict=True)]

    return [Group(kind, len(rows), with_similar(rows[:shown])) for kind, rows in groups]
