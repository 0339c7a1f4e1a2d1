"""The training rows that a run keeps, and which of them are like a text."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from beam_jobs.prepare.stored_rows import EXAMPLES, MUST_PASS, read_split
from beam_jobs.readers import Row
from keras_copy.data.nearest import Nearest

SHOWN = 3


class TrainingRows:
    """There are none for point sets, and in the records of some earlier releases."""

    def __init__(self, records: Path | None) -> None:
        self.given, self.must_pass = (
            read_split(records, name) if records else [] for name in (EXAMPLES, MUST_PASS)
        )
        self._rows = self.must_pass + self.given

    @cached_property
    def _nearest(self) -> Nearest:
        return Nearest([row.source for row in self._rows])

    def like(self, sources: Sequence[str], count: int = SHOWN) -> list[list[Row]]:
        """For each source, the likest first."""
        if not self._rows:
            return [[] for _ in sources]
        return [[self._rows[i] for i in found] for found in self._nearest.to(sources, count)]
