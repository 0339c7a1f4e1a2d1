"""The training rows that are likeliest to be mislabelled."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from beam_jobs.bulk.output import OutputFormat, write_rows
from beam_jobs.readers import Row
from keras_copy.storage.files import atomic_file
from pipeline.evaluation.must_pass import passes

if TYPE_CHECKING:
    from keras_copy.tasks.judging import Judged

_MOST_DOUBTED = 100
_LEAST_DOUBT = 0.2  # as a negative log-probability. Label smoothing alone gives 0.1.
_FIRST_UNWRITABLE = 5  # Where there are more, it is seldom their labels that are at fault.


class Suspect(NamedTuple):
    file: str
    line: int
    why: str
    source: str
    target: str


def suspects(records: Path, rows: Sequence[Row], judged: "Sequence[Judged]") -> list[Suspect]:
    """Contradictions, and then the `rows` that the trained model doubts most."""
    first = list(_contradictions(records))
    listed = {one.source for one in first}
    ranked = sorted(zip(rows, judged, strict=True), key=lambda both: -both[1].doubt)
    ranked = [(row, x) for row, x in ranked if row.source not in listed]

    def suspect(row: Row, why: str) -> Suspect:
        return Suspect(row.file, row.line, why, row.source, row.targets[0])

    unwritable = (suspect(row, f"the target {x.problem}") for row, x in ranked if x.problem)
    doubted = (suspect(row, "the model doubts it") for row, x in ranked if x.doubt > _LEAST_DOUBT)
    return [
        *first,
        *islice(unwritable, _FIRST_UNWRITABLE),
        *islice(doubted, _MOST_DOUBTED),
        *islice(unwritable, _MOST_DOUBTED),
    ]


def write_suspects(
    path: Path, found: Sequence[Suspect], predict: Callable[[list[str]], list[str]]
) -> None:
    """With the model's own answer, where that is another."""
    outputs = predict([one.source for one in found])
    rows = (
        one._asdict() | {"model's answer": "" if passes(output, one.target) else output}
        for one, output in zip(found, outputs, strict=True)
    )
    with atomic_file(path) as scratch, scratch.open("wb") as file:
        write_rows(file, OutputFormat(",", False), [*Suspect._fields, "model's answer"], rows)


def _contradictions(records: Path) -> Iterator[Suspect]:
    path = records / "contradictions.jsonl"
    for entry in map(json.loads, path.read_bytes().splitlines() if path.exists() else ()):
        for one in entry["targets"]:
            why = "contradicts another row with this source"
            yield Suspect(one["file"], one["line"], why, entry["source"], one["target"])
