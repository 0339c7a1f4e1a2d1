"""Shortest tours: exact for small sets, and by iterated 3-opt above. Compiled by Numba."""

import numpy as np
from numba import njit

MOST_EXACT = 13
_KICKS_PER_POINT = 3
_NEIGHBOURS = 8
_EPSILON = 1e-12


def shortest_tour(points: np.ndarray) -> np.ndarray:
    """The order of the points, from 0. Above `MOST_EXACT` points it is not proven optimal."""
    distances = distance_matrix(points)
    return held_karp(distances) if len(points) <= MOST_EXACT else iterated_three_opt(distances)


def distance_matrix(points: np.ndarray) -> np.ndarray:
    """Distances in units of the largest, so that one tolerance fits every scale."""
    plane = points[:, 0] + 1j * points[:, 1]
    distances = np.abs(plane[:, None] - plane).astype(np.float64)
    return distances / (distances.max() or 1.0)


@njit(cache=True)
def held_karp(distances: np.ndarray) -> np.ndarray:
    """Dynamic programming over subsets, with the last point as the start."""
    start = len(distances) - 1
    cost = np.full((1 << start, start), np.inf)  # [points visited, the last of them]
    for subset in range(1, 1 << start):
        for last in range(start):
            if subset >> last & 1:
                rest = subset ^ (1 << last)
                best = np.inf if rest else distances[start, last]
                for previous in range(start):
                    best = min(best, cost[rest, previous] + distances[last, previous])
                cost[subset, last] = best
    tour = np.full(start + 1, start)
    subset = (1 << start) - 1
    for i in range(1, start + 1):
        tour[i] = np.argmin(cost[subset] + distances[tour[i - 1], :start])
        subset ^= 1 << tour[i]
    return tour


def iterated_three_opt(distances: np.ndarray) -> np.ndarray:
    """Kick the best tour so far with a double bridge, descend again, and keep what is shorter."""
    count = len(distances)
    others = distances + np.diag(np.full(count, np.inf))
    near = np.ascontiguousarray(np.argsort(others)[:, : min(_NEIGHBOURS, count - 1)])
    return _iterate(distances, near, _KICKS_PER_POINT * count)


@njit(cache=True)
def _iterate(distances: np.ndarray, near: np.ndarray, kicks: int) -> np.ndarray:
    np.random.seed(0)  # Numba's own generator, not NumPy's
    count = len(distances)
    tour, best, shortest = np.arange(count), np.arange(count), np.inf
    awake = np.ones(count, np.bool_)  # points beside an edge that has changed
    for _ in range(kicks):
        place = np.argsort(tour)
        while awake.any():
            for a in range(count):
                if awake[a]:
                    awake[a] = _improve(distances, near, tour, place, awake, a)
        length = 0.0
        for i in range(count):
            length += distances[tour[i - 1], tour[i]]
        if length < shortest:
            best, shortest = tour.copy(), length
        # Segments A B C D become A D C B, which no single 3-opt move undoes.
        tour = np.roll(best, np.random.randint(count))
        i = np.random.randint(1, count - 2)
        j = np.random.randint(i + 1, count - 1)
        k = np.random.randint(j + 1, count)
        for cut in (0, i, j, k):
            awake[tour[cut - 1]] = awake[tour[cut]] = True
        for first, last in ((i, j - 1), (j, k - 1), (k, count - 1), (i, count - 1)):
            _reverse(tour, first, last)
    return best


@njit(cache=True)
def _improve(
    distances: np.ndarray,
    near: np.ndarray,
    tour: np.ndarray,
    place: np.ndarray,
    awake: np.ndarray,
    a: int,
) -> bool:
    """Make the first move found that shortens the tour: edges ab, cd, ef become ac, de, fb.

    Seen from b, the tour is a path to a, with c at place k and e at place j.
    """
    count = len(tour)
    for way in (1, -1):
        b = tour[_wrap(place[a] + way, count)]
        for c in near[a]:
            if distances[a, c] >= distances[a, b]:
                break
            k = _wrap(way * (place[c] - place[b]), count)
            for side in (1, -1):
                d = tour[_wrap(place[c] + way * side, count)]
                gain = distances[a, b] - distances[a, c] + distances[c, d]
                if side == 1 and gain - distances[d, b] > _EPSILON:
                    _move(tour, place, awake, b, way, (k + 1, count - 1, 0, 0, 0, 0))
                    return True
                for e in near[d]:
                    if distances[d, e] >= gain:
                        break
                    j = _wrap(way * (place[e] - place[b]), count)
                    for turn in (1, -1):
                        end = count - 1
                        if side == 1 and turn == 1 and j < k:
                            reversals = (k + 1, end, j + 1, end, 0, 0)
                        elif side == 1 and turn == -1 and j > k + 2:
                            reversals = (k + 1, end, k + count - j + 1, end, 0, 0)
                        elif side == -1 and turn == 1 and k < j < end:
                            reversals = (k, j, j + 1, end, 0, 0)
                        elif side == -1 and turn == -1 and j > k:
                            reversals = (k, j - 1, j, end, k, end)
                        else:
                            continue
                        f = tour[_wrap(place[e] + way * turn, count)]
                        if gain - distances[d, e] + distances[e, f] - distances[f, b] > _EPSILON:
                            _move(tour, place, awake, b, way, reversals)
                            return True
    return False


@njit(cache=True)
def _move(
    tour: np.ndarray,
    place: np.ndarray,
    awake: np.ndarray,
    start: int,
    way: int,
    reversals: tuple[int, ...],
) -> None:
    """Lay the tour out from `start` in the direction `way`, and reverse three stretches in turn."""
    count = len(tour)
    origin = place[start]
    for point in range(count):
        tour[_wrap(way * (place[point] - origin), count)] = point
    for i in (0, 2, 4):
        _reverse(tour, reversals[i], reversals[i + 1])
    for i in range(count):
        if 1 < abs(place[tour[i - 1]] - place[tour[i]]) < count - 1:
            awake[tour[i - 1]] = awake[tour[i]] = True
    for i in range(count):
        place[tour[i]] = i


@njit(cache=True)
def _reverse(tour: np.ndarray, first: int, last: int) -> None:
    for i in range((last - first + 1) // 2):
        tour[first + i], tour[last - i] = tour[last - i], tour[first + i]


@njit(cache=True)
def _wrap(index: int, count: int) -> int:
    """`index % count` within one turn, without the division."""
    return index + count if index < 0 else index - count if index >= count else index
