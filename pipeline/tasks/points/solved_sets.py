"""Random point sets and their solutions, written as Vinyals et al. (2015) write them."""

import re
from collections.abc import Callable, Iterator

import numpy as np
from joblib import Parallel, delayed
from scipy.spatial import ConvexHull, Delaunay

from keras_copy.errors import InputError
from pipeline.tasks.points.files import FEWEST_POINTS, Instance
from pipeline.tasks.points.tours import shortest_tour

PAPER_SIZES = {"hull": (5, 50), "delaunay": (5, 10), "tsp": (5, 20)}
_DECIMALS = 8  # as files hold them, so that a label is right for the points as written
_POINTS_FOR_ALL_CORES = 20_000  # Fewer are solved in the time that processes take to start.


def hull(points: np.ndarray) -> tuple[int, ...]:
    """Anticlockwise from the vertex with the smallest index, and back to it."""
    return _closed(ConvexHull(points).vertices.tolist())


def delaunay(points: np.ndarray) -> tuple[int, ...]:
    """Each triangle's indices ascending, and the triangles in the order of their incentres."""
    triangles = np.sort(Delaunay(points).simplices)
    corners = points[triangles]
    opposite = np.linalg.norm(corners[:, [1, 2, 0]] - corners[:, [2, 0, 1]], axis=-1)
    x, y = (corners * opposite[..., None]).sum(1).T / opposite.sum(1)
    return tuple((triangles[np.lexsort((y, x))] + 1).ravel().tolist())


def tsp(points: np.ndarray) -> tuple[int, ...]:
    """From the first city and back to it, towards its neighbour with the smaller index."""
    tour = _closed(shortest_tour(points).tolist())
    return min(tour, tour[::-1])


def nearest_neighbour(points: np.ndarray) -> tuple[int, ...]:
    """The baseline for tours: from the first city, always on to the nearest that is left."""
    tour, left = [0], list(range(1, len(points)))
    while left:
        distances = np.linalg.norm(points[left] - points[tour[-1]], axis=-1)
        tour.append(left.pop(int(distances.argmin())))
    return _closed(tour)


SOLVERS: dict[str, Callable[[np.ndarray], tuple[int, ...]]] = {
    "hull": hull,
    "delaunay": delaunay,
    "tsp": tsp,
}


def generate(task: str, count: int, sizes: tuple[int, int], seed: int = 0) -> Iterator[Instance]:
    """Yield solved sets, uniform in the unit square, of sizes uniform in the closed range."""
    random = np.random.default_rng(seed)
    drawn = (random.random((random.integers(*sizes, endpoint=True), 2)) for _ in range(count))
    many_tours = task == "tsp" and count * sizes[1] >= _POINTS_FOR_ALL_CORES
    solve = Parallel(-1 if many_tours else 1, return_as="generator")
    yield from solve(delayed(_solved)(task, points.round(_DECIMALS)) for points in drawn)


def parse_sizes(text: str) -> tuple[int, int]:
    """Read `20` or `5-50`."""
    match = re.fullmatch(r"(\d+)(?:-(\d+))?", text)
    low, high = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not FEWEST_POINTS <= low <= high:
        raise InputError(
            f"--points is {text!r}. Give a number from {FEWEST_POINTS} up, or a range such as 5-50."
        )
    return low, high


def _solved(task: str, points: np.ndarray) -> Instance:
    return Instance(points, SOLVERS[task](points))


def _closed(cycle: list[int]) -> tuple[int, ...]:
    start = cycle.index(min(cycle))
    return tuple(index + 1 for index in cycle[start:] + cycle[: start + 1])
