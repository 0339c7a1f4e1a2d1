"""Shortest tours: exact for small sets, and by iterated 3-opt above."""

import random

import numpy as np

MOST_EXACT = 13
_KICKS_PER_POINT = 3
_NEIGHBOURS = 8
_EPSILON = 1e-9


def shortest_tour(points: np.ndarray) -> np.ndarray:
    """The order of the points, from 0. Above `MOST_EXACT` points it is not proven optimal."""
    distances = distance_matrix(points)
    return held_karp(distances) if len(points) <= MOST_EXACT else ThreeOpt(distances).solve()


def distance_matrix(points: np.ndarray) -> np.ndarray:
    """Distances in units of the largest, so that one tolerance fits every scale."""
    plane = points[:, 0] + 1j * points[:, 1]
    distances = np.abs(plane[:, None] - plane).astype(np.float64)
    return distances / (distances.max() or 1.0)


def held_karp(distances: np.ndarray) -> np.ndarray:
    """Dynamic programming over subsets, with the last point as the start."""
    start = len(distances) - 1
    bits, subsets = 1 << np.arange(start), np.arange(1 << start)
    cost = np.full((start, 1 << start), np.inf)  # [the last point visited, all that were]
    cost[np.arange(start), bits] = distances[start, :start]
    for size in range(1, start):
        visited = subsets[np.bitwise_count(subsets) == size]
        onward = (cost.take(visited, 1)[:, None] + distances[:start, :start, None]).min(0)
        point, row = np.nonzero(visited & bits[:, None] == 0)
        cost[point, visited[row] | bits[point]] = onward[point, row]
    tour, subset = [start], subsets[-1]
    while subset:
        tour.append(int(np.argmin(cost[:, subset] + distances[tour[-1], :start])))
        subset ^= bits[tour[-1]]
    return np.array(tour)


class ThreeOpt:
    """Iterated local search. It works on lists, which are faster than arrays this small."""

    def __init__(self, distances: np.ndarray) -> None:
        others = distances + np.diag(np.full(len(distances), np.inf))
        self._near = others.argsort(kind="stable")[:, :_NEIGHBOURS].tolist()
        self._distances = distances.tolist()

    def solve(self) -> np.ndarray:
        """Kick the best tour so far, descend again, and keep what is shorter."""
        count, draw = len(self._near), random.Random(0)
        best, shortest = self._descend(list(range(count)), set(range(count)), np.inf)
        for _ in range(_KICKS_PER_POINT * count):
            turn = draw.randrange(count)
            old = best[turn:] + best[:turn]
            i, j, k = sorted(draw.sample(range(1, count), 3))
            # Segments A B C D become A D C B, a double bridge, which no single move undoes.
            kicked = old[:i] + old[k:] + old[j:k] + old[i:j]
            awake = {old[cut - side] for cut in (0, i, j, k) for side in (0, 1)}
            tour, length = self._descend(kicked, awake, shortest)
            if length < shortest:
                best, shortest = tour, length
        return np.array(best)

    def _descend(self, tour: list[int], awake: set[int], known: float) -> tuple[list[int], float]:
        """Make moves from the points `awake`, and from those that the moves touch, until none
        helps or the tour is back at the length `known`. Returns the tour and its length."""
        length = sum(self._distances[tour[i - 1]][point] for i, point in enumerate(tour))
        while awake and abs(length - known) > _EPSILON:
            at = tour.index(point := awake.pop())
            onward = tour[at + 1 :] + tour[: at + 1]
            for path in (onward, [*onward[-2::-1], point]):
                if move := self._move(path, self._distances[point][path[0]]):
                    tour, gain, touched = move
                    length -= gain
                    awake.update(touched)
                    break
        return tour, length

    def _move(
        self, path: list[int], gain: float, last: bool = False
    ) -> tuple[list[int], float, list[int]] | None:
        """Join the end of an opened tour to a near point and cut the edge after that point, once
        or twice, as Lin and Kernighan (1973) do. `gain` is the length cut less the length joined.
        Returns the first path that closes to a shorter tour, its gain and the points touched."""
        distances, first, end = self._distances, path[0], path[-1]
        for point in self._near[end]:
            if distances[end][point] >= gain:
                break
            at = path.index(point)
            if (loose := path[at + 1]) == end:
                continue
            opened = gain - distances[end][point] + distances[point][loose]
            if (closed := opened - distances[loose][first]) > _EPSILON:
                return path[: at + 1] + path[:at:-1], closed, [first, end, point, loose]
            if not last and (move := self._move(path[: at + 1] + path[:at:-1], opened, True)):
                return move[0], move[1], [end, point, *move[2]]
        return None
