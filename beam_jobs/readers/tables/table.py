"""An open file as rows of named cells."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from beam_jobs.readers.rows import Reject

SAMPLE_ROWS = 100
"""Separators, headers and columns are recognised from this many rows."""


class Record(NamedTuple):
    """A row of a file before columns are chosen."""

    line: int
    cells: Mapping[str, Any]


class BadCell(str):
    """Stands for a cell that cannot be used, and says why. It costs its row only if chosen."""


class Table:
    """Columns without a header are named "1", "2" and so on."""

    objects: Sequence[str] = ()
    """Names of cells that hold objects, whose members are among the columns."""
    class_names: Mapping[str | None, Sequence[str]] = MappingProxyType({})
    """By column, what its numbers stand for."""
    is_padded = False
    """Whether each object has the keys of all the others in its column, as nulls."""

    def __init__(
        self,
        file: str,
        columns: list[str] | None,
        records: Iterator[Record | Reject],
        facts: dict[str, str],
    ) -> None:
        """Without `columns`, the first rows name them. `facts` is what `preview` reports."""
        first = list(itertools.islice(records, SAMPLE_ROWS))
        self._records = itertools.chain(first, records)
        self._sample = [row.cells for row in first if isinstance(row, Record)]
        self.file, self.facts, self.is_empty = file, facts, not first
        kinds = dict.fromkeys((n, type(x) is dict) for row in self._sample for n, x in row.items())
        self.columns = columns or [name for name, is_object in kinds if not is_object]
        self.objects = [name for name, is_object in kinds if is_object]
        self.first_damage = next((row for row in first if isinstance(row, Reject)), None)

    def sample(self, wanted: Sequence[str]) -> Sequence[Mapping[str, Any]]:
        """The first rows. Cells outside the `wanted` columns may be left out."""
        return self._sample

    def examples(self, column: str) -> Iterator[Any]:
        """The first cells of a column."""
        return (cells[column] for cells in self.sample([column]) if column in cells)

    def records(self, wanted: Sequence[str]) -> Iterator[Record | Reject]:
        """Every row, once. Cells outside the `wanted` columns may be left out."""
        return self._records


def numbered(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]
