"""Scores for point sets, as Vinyals et al. (2015) define them. Imports no TensorFlow."""

from collections.abc import Sequence

import numpy as np

from keras_copy.errors import InputError
from pipeline.tasks.points.files import Instance

Indices = Sequence[int]

_LENGTH_TOLERANCE = 1e-9


def score(
    task: str, predictions: Sequence[Indices], truths: Sequence[Instance]
) -> dict[str, float]:
    """The means of `row_scores`, over the rows where each is defined."""
    rows = row_scores(task, predictions, truths)
    means = {name: float(np.nanmean(row)) for name, row in rows.items() if not np.isnan(row).all()}
    if "gap" in means:  # a ratio of means, as in the paper
        valid = ~np.isnan(rows["length"])
        best = np.mean(rows["length"][valid] / (1 + rows["gap"][valid] / 100))
        means["gap"] = float(100 * (means["length"] / best - 1)) if best else 0.0
    return means


def row_scores(
    task: str, predictions: Sequence[Indices], truths: Sequence[Instance]
) -> dict[str, np.ndarray]:
    """Each row's scores: percentages, but for a tour's length. NaN where one is not defined."""
    if len(predictions) != len(truths) or not truths:
        raise InputError(
            f"There are {len(predictions)} predictions for {len(truths)} point sets. "
            "Give one for each, in the same order."
        )
    measure = {"hull": _hull, "delaunay": _delaunay, "tsp": _tour}[task]
    rows = [
        measure(truth.points, tuple(predicted), solution(task, truth))
        for predicted, truth in zip(predictions, truths, strict=True)
    ]
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}


def solution(task: str, instance: Instance) -> tuple[int, ...]:
    """The instance's label, which must have the task's form."""
    if instance.indices is None:
        raise InputError(f"{instance.origin} has no solution. Add `output` and the indices.")
    if not is_well_formed(task, instance.indices, len(instance.points)):
        form = {
            "hull": "a hull: three or more different points",
            "delaunay": "a triangulation: different triangles of three indices each",
            "tsp": "a tour: every point once",
        }[task]
        raise InputError(f"{instance.origin}: the output is not {form}. Is the task {task}?")
    return instance.indices


def is_well_formed(task: str, indices: Indices, count: int) -> bool:
    """Whether the indices have the task's form. A cycle may or may not repeat its start."""
    if len(indices) < 3 or not all(1 <= index <= count for index in indices):
        return False
    if task == "delaunay":
        found = triangles(indices)
        return 3 * len(found) == len(indices) and all(len(corners) == 3 for corners in found)
    cycle = open_cycle(indices)
    return len(set(cycle)) == len(cycle) >= (count if task == "tsp" else 3)


def open_cycle(indices: Indices) -> list[int]:
    """The cycle without the repeat of its start."""
    return list(indices[:-1] if len(indices) > 1 and indices[0] == indices[-1] else indices)


def triangles(indices: Indices) -> set[frozenset[int]]:
    return {frozenset(indices[i : i + 3]) for i in range(0, len(indices), 3)}


def tour_length(points: np.ndarray, indices: Indices, rounded: bool = False) -> float:
    """The length of the closed tour. TSPLIB's EUC_2D has each edge `rounded`."""
    edges = np.abs(_sides(_corners(points, indices)))
    return float((np.floor(edges + 0.5) if rounded else edges).sum())


def _hull(points: np.ndarray, predicted: Indices, true: Indices) -> dict[str, float]:
    formed = is_well_formed("hull", predicted, len(points))
    simple = formed and _is_simple(_corners(points, predicted))
    whole = _area(_corners(points, true))
    return {
        "accuracy": 100 * (formed and _edges(predicted) == _edges(true)),
        "area": 100 * _area(_corners(points, predicted)) / whole if simple and whole else np.nan,
        "simple": 100 * simple,
    }


def _delaunay(points: np.ndarray, predicted: Indices, true: Indices) -> dict[str, float]:
    found, wanted = triangles(predicted), triangles(true)
    return {
        "accuracy": 100 * (found == wanted),
        "coverage": 100 * len(found & wanted) / len(wanted),
    }


def _tour(points: np.ndarray, predicted: Indices, true: Indices) -> dict[str, float]:
    valid = is_well_formed("tsp", predicted, len(points))
    length = tour_length(points, predicted) if valid else np.nan
    best = tour_length(points, true)
    return {
        "gap": 100 * (length / best - 1) if best else 0 * length,
        "length": length,
        "accuracy": 100 * (length <= best * (1 + _LENGTH_TOLERANCE)),
        "valid": 100 * valid,
    }


def _edges(indices: Indices) -> set[frozenset[int]]:
    """What is left of a cycle without its start and direction."""
    cycle = open_cycle(indices)
    return {frozenset((cycle[i - 1], index)) for i, index in enumerate(cycle)}


def _corners(points: np.ndarray, indices: Indices) -> np.ndarray:
    """A cycle's points as complex numbers."""
    return points[np.array(open_cycle(indices)) - 1] @ np.array([1, 1j])


def _sides(corners: np.ndarray) -> np.ndarray:
    return np.roll(corners, -1) - corners


def _area(corners: np.ndarray) -> float:
    return abs(((corners - corners[0]).conj() * _sides(corners)).imag.sum()) / 2


def _is_simple(corners: np.ndarray) -> bool:
    """Whether no two sides cross."""
    side = (_sides(corners).conj()[:, None] * (corners - corners[:, None])).imag  # [side, corner]
    side[np.arange(len(corners)) - 1, np.arange(len(corners))] = 0  # its own end, exactly
    straddles = side * np.roll(side, -1, axis=1) < 0
    return not (straddles & straddles.T).any()
