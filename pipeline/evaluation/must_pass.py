"""Checking a model on the rows that it must get right."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from beam_jobs.readers import Row
from beam_jobs.readers.rows import escaped
from keras_copy.confidence.correctness import same_text
from keras_copy.text.json_values import container_in, same_json
from pipeline.evaluation.blessing import Check
from serving.runtime.prediction import Prediction

_NAMED, _EXCERPT = 20, 80


class Failure(NamedTuple):
    file: str
    line: int
    source: str
    target: str
    output: str
    declined: bool = False

    def __str__(self) -> str:
        why = " (declined)" * self.declined
        return escaped(f"{self.file}, line {self.line}: {self.source[:_EXCERPT]}{why}")


def passes(output: str, target: str) -> bool:
    """Only the very target does, though JSON may have other spacing and another order of keys."""
    return same_text(output, target) if container_in(target) is None else same_json(output, target)


def failures(rows: Sequence[Row], predictions: Iterable[Prediction]) -> list[Failure]:
    return [
        Failure(row.file, row.line, row.source, row.targets[0], found.text, found.declined)
        for row, found in zip(rows, predictions, strict=True)
        if not passes(found.text, row.targets[0])
    ]


def named(failed: Sequence[Failure]) -> str:
    """A line for each, after a line break."""
    rest = [f"and {len(failed) - _NAMED:,} more"] * (len(failed) > _NAMED)
    return "".join(f"\n  {one}" for one in [*failed[:_NAMED], *rest])


def check_must_pass(rows: int, failed: Sequence[Failure]) -> Check:
    if failed:
        return Check(False, f"it gets {len(failed):,} of the {rows:,} must-pass rows wrong")
    return Check(True, f"all {rows:,} must-pass rows are right")
