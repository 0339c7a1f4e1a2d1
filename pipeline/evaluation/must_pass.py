"""Checking a model on the rows that it must get right."""

from collections.abc import Sequence
from typing import NamedTuple

from beam_jobs.readers import Row
from beam_jobs.readers.rows import escaped
from keras_copy.text.json_values import container_in, same_json
from keras_copy.text.tokens.normal_form import nfc
from pipeline.evaluation.blessing import Check

_NAMED, _EXCERPT = 20, 80


class Failure(NamedTuple):
    file: str
    line: int
    source: str
    target: str
    output: str

    def __str__(self) -> str:
        return escaped(f"{self.file}, line {self.line}: {self.source[:_EXCERPT]}")


def passes(output: str, target: str) -> bool:
    """Only the very target does, though JSON may have other spacing and another order of keys."""
    return nfc(output) == nfc(target) if container_in(target) is None else same_json(output, target)


def failures(rows: Sequence[Row], outputs: Sequence[str]) -> list[Failure]:
    return [
        Failure(row.file, row.line, row.source, row.targets[0], output)
        for row, output in zip(rows, outputs, strict=True)
        if not passes(output, row.targets[0])
    ]


def named(failed: Sequence[Failure]) -> str:
    """A line for each, after a line break."""
    rest = [f"and {len(failed) - _NAMED:,} more"] * (len(failed) > _NAMED)
    return "".join(f"\n  {one}" for one in [*failed[:_NAMED], *rest])


def check_must_pass(rows: int, failed: Sequence[Failure]) -> Check:
    return Check(not failed, f"{rows - len(failed):,} of the {rows:,} must-pass rows are right")
