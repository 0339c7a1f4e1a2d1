"""The training rows that are likeliest to be mislabelled."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from beam_jobs.bulk.output import OutputFormat, write_rows
from beam_jobs.readers import Row
from keras_copy.storage.files import atomic_file
from pipeline.evaluation.must_pass import passes
from serving.runtime.prediction import Prediction

if TYPE_CHECKING:
    from keras_copy.tasks.judging import Judged

_MOST_DOUBTED = 100
_LEAST_DOUBT = 0.2  # as a negative log-probability. Label smoothing alone gives 0.1.
_EARLY = 5
"""Of the unwritable rows, and the likelier sides of contradictions. More would bury the rest."""


class Suspect(NamedTuple):
    file: str
    line: int
    why: str
    source: str
    target: str


def suspects(records: Path, rows: Sequence[Row], judged: "Sequence[Judged]") -> list[Suspect]:
    """Contradictions, and then the `rows` that the trained model doubts most."""
    ranked = sorted(zip(rows, judged, strict=True), key=lambda both: -both[1].doubt)
    doubts = {(row.source, row.targets[0]): math.inf if x.problem else x.doubt for row, x in ranked}
    groups = [
        sorted(group, key=lambda one: doubts.get((one.source, one.target), 0.0))
        for group in _contradictions(records)
    ]
    listed = {group[0].source for group in groups}
    ranked = [(row, x) for row, x in ranked if row.source not in listed]

    def suspect(row: Row, why: str) -> Suspect:
        return Suspect(row.file, row.line, why, row.source, row.targets[0])

    def against(one: Suspect, other: Suspect) -> Suspect:
        return one._replace(why=f"contradicts {Path(other.file).name}, line {other.line}")

    unwritable = (suspect(row, f"the target {x.problem}") for row, x in ranked if x.problem)
    less_likely = chain(
        (against(*group[:2]) for group in groups), islice(unwritable, _MOST_DOUBTED)
    )
    doubted = (suspect(row, "the model doubts it") for row, x in ranked if x.doubt > _LEAST_DOUBT)
    return [
        *(against(one, likeliest) for likeliest, *others in groups for one in others),
        *islice(less_likely, _EARLY),
        *islice(doubted, _MOST_DOUBTED),
        *less_likely,
    ]


def write_suspects(path: Path, found: Sequence[Suspect], predictions: Sequence[Prediction]) -> None:
    """With the model's own answer, where that is another."""
    rows = (
        one._asdict()
        | {"model's answer": "" if p.declined or passes(p.text, one.target) else p.text}
        for one, p in zip(found, predictions, strict=True)
    )
    with atomic_file(path) as scratch, scratch.open("wb") as file:
        write_rows(file, OutputFormat(",", False), [*Suspect._fields, "model's answer"], rows)


def _contradictions(records: Path) -> Iterator[list[Suspect]]:
    """The rows of each source that has several targets."""
    path = records / "contradictions.jsonl"
    for entry in map(json.loads, path.read_bytes().splitlines() if path.exists() else ()):
        yield [
            Suspect(x["file"], x["line"], "", entry["source"], x["target"])
            for x in entry["targets"]
        ]
