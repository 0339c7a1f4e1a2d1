from itertools import combinations, permutations

import numpy as np
import pytest

from pipeline.tasks.points import scores as point_scores
from pipeline.tasks.points import solved_sets as point_sets
from pipeline.tasks.points import tours
from pipeline.tasks.points.files import format_line

POINTS = np.array([(0.4, 0.3), (1, 1), (0, 0), (1, 0), (0, 1)])


def test_labels_of_five_points_worked_by_hand():
    assert point_sets.hull(POINTS) == (2, 5, 3, 4, 2)
    assert point_sets.delaunay(POINTS) == (1, 3, 5, 1, 3, 4, 1, 2, 5, 1, 2, 4)
    assert point_sets.tsp(POINTS) == (1, 3, 5, 2, 4, 1)
    assert point_sets.nearest_neighbour(POINTS) == (1, 3, 4, 2, 5, 1)


def test_delaunay_triangles_are_those_with_empty_circumcircles():
    for instance in point_sets.generate("delaunay", 10, (4, 9)):
        lifted = np.c_[instance.points, (instance.points**2).sum(1)]
        empty = set()
        for a, b, c in combinations(range(len(lifted)), 3):
            normal = np.cross(lifted[b] - lifted[a], lifted[c] - lifted[a])
            if ((lifted - lifted[a]) @ normal * np.sign(normal[2]) > -1e-12).all():
                empty.add(frozenset((a + 1, b + 1, c + 1)))
        assert point_scores.triangles(instance.indices) == empty


def test_small_tours_are_the_shortest_of_all():
    for instance in point_sets.generate("tsp", 12, (3, 7)):
        orders = permutations(range(2, len(instance.points) + 1))
        best = min(point_scores.tour_length(instance.points, (1, *order)) for order in orders)
        assert point_scores.tour_length(instance.points, instance.indices) == pytest.approx(best)


def test_larger_tours_match_the_exact_solver():
    for instance in point_sets.generate("tsp", 30, (14, 16)):
        exact = tours.held_karp(tours.distance_matrix(instance.points)) + 1
        assert point_scores.is_well_formed("tsp", instance.indices, len(instance.points))
        assert point_scores.tour_length(instance.points, instance.indices) == pytest.approx(
            point_scores.tour_length(instance.points, exact)
        )


def test_tours_of_a_grid_with_repeated_points():
    grid = np.array([(x, y) for x in range(4) for y in range(5)] * 2, float)
    assert point_scores.tour_length(grid, point_sets.tsp(grid)) == pytest.approx(20)


def test_a_large_tour_of_points_on_a_circle_follows_the_circle():
    angles = np.random.default_rng(0).permutation(120) * 2 * np.pi / 120
    circle = np.c_[np.cos(angles), np.sin(angles)]
    length = point_scores.tour_length(circle, point_sets.tsp(circle))
    assert length == pytest.approx(240 * np.sin(np.pi / 120))


def test_several_processes_give_the_tours_of_one(monkeypatch):
    def lines():
        return list(map(format_line, point_sets.generate("tsp", 12, (10, 18), seed=3)))

    alone = lines()
    monkeypatch.setattr(point_sets, "_POINTS_FOR_ALL_CORES", 0)
    assert lines() == alone


def test_sizes_cover_the_whole_range():
    sets = point_sets.generate("hull", 60, point_sets.parse_sizes("5-7"))
    assert {len(instance.points) for instance in sets} == {5, 6, 7}
