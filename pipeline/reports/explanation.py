"""The explain page: outputs beside their sources, with attention, coverage and the other beams."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from beam_jobs.readers import Row
from pipeline.evaluation.expecting import Expectation
from pipeline.reports.pages import write_page
from serving.runtime.prediction import Prediction, read_provenance
from serving.runtime.predictor import Predictor

_FAINTEST = 0.01


class MapRow(NamedTuple):
    """One source token."""

    text: str
    total: float
    cells: list[tuple[int, float]]
    """The steps at which its share can be seen, with that share."""


class Explanation(NamedTuple):
    source: str
    prediction: Prediction
    alternatives: list[tuple[str, float]]
    attention: list[MapRow]
    pointing: list[MapRow]
    similar: Sequence[Row] = ()
    """Training rows."""
    expected: Expectation | None = None


def explain_one(predictor: Predictor, source: str, with_maps: bool) -> Explanation:
    """Only a SavedModel's `predictor` can give the maps."""
    if with_maps and "attention" in predictor.engine.signatures:
        (row,) = predictor.run("attention", [source])
        prediction = read_provenance(row)
        maps = [_map_rows(source, row, name) for name in ("attention", "pointing")]
    else:
        (prediction,), maps = predictor.predict([source]), [[], []]
    others = [
        x for x in predictor.alternatives(source) if prediction.declined or x[0] != prediction.text
    ]
    others = sorted(dict(others[::-1]).items(), key=lambda x: -x[1])  # Edits can give one twice.
    return Explanation(source, prediction, others, maps[0], maps[1])


def write_explanation(path: Path, explanations: Sequence[Explanation], changes: Callable) -> None:
    """`changes` is the task's."""
    write_page(path, "explain.html", explanations=explanations, changes=changes)


def _map_rows(source: str, row: Mapping[str, Any], name: str) -> list[MapRow]:
    steps, positions = row["count"], row["source_count"] if row["count"] else 0
    shares = row[name][:steps, :positions]
    # An editing model's columns count from the first token of each output token's segment.
    first = row.get("first_source", np.zeros(steps, int))[:steps]
    places = first[:, None] + np.arange(shares.shape[1])
    totals = np.bincount(places.ravel(), shares.ravel(), positions)
    spans = zip(row["source_begin"][:positions], row["source_end"], totals, strict=False)
    rows = [MapRow(source[begin:end], float(total), []) for begin, end, total in spans]
    for step, column in np.argwhere(shares >= _FAINTEST):
        rows[places[step, column]].cells.append((int(step), float(shares[step, column])))
    return rows
