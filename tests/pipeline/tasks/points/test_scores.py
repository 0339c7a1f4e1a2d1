import json

import numpy as np
import pytest
from matplotlib.figure import Figure

from keras_copy.errors import InputError
from pipeline.cli import main
from pipeline.tasks.points.files import Instance
from pipeline.tasks.points.plots import draw_solution
from pipeline.tasks.points.scores import row_scores, score

POINTS = np.array([(0.4, 0.3), (1, 1), (0, 0), (1, 0), (0, 1)])
HULL = Instance(POINTS, (2, 5, 3, 4, 2))
DELAUNAY = Instance(POINTS, (1, 3, 5, 1, 3, 4, 1, 2, 5, 1, 2, 4))
TOUR = Instance(POINTS, (1, 3, 5, 2, 4, 1))


def test_a_hull_may_start_anywhere_but_may_not_cross_itself():
    predictions = [(4, 3, 5, 2, 4), (2, 5, 3, 2), (2, 3, 5, 4, 2), ()]
    rows = row_scores("hull", predictions, [HULL] * 4)
    assert rows["accuracy"].tolist() == [100, 0, 0, 0]
    assert rows["simple"].tolist() == [100, 100, 0, 0]
    assert score("hull", predictions, [HULL] * 4)["area"] == pytest.approx(75)


def test_triangles_are_compared_as_sets():
    shuffled, partial = (4, 2, 1, 5, 3, 1, 1, 2, 5, 3, 4, 1), (1, 3, 5, 1, 3, 5, 2, 3, 4)
    rows = row_scores("delaunay", [shuffled, partial], [DELAUNAY] * 2)
    assert (rows["accuracy"].tolist(), rows["coverage"].tolist()) == ([100, 0], [100, 25])


def test_a_tour_that_skips_a_city_has_no_length():
    longer = 0.5 + 3 + np.hypot(0.4, 0.7)
    found = score("tsp", [(1, 3, 4, 2, 5, 1), (1, 3, 4, 1)], [TOUR] * 2)
    expected = {"gap": 100 * (longer / 4.17082 - 1), "length": longer, "accuracy": 0, "valid": 50}
    assert found == pytest.approx(expected, abs=1e-3)


def test_labels_of_another_task_are_refused():
    with pytest.raises(InputError, match="not a tour"):
        score("tsp", [TOUR.indices], [HULL])


def test_a_plot_draws_the_label_and_the_prediction():
    axes = Figure().add_subplot()
    draw_solution(axes, "hull", (2, 5, 3, 2), HULL)
    label, predicted = (lines.get_segments() for lines in axes.collections[:2])
    assert [tuple(start) for start, _ in predicted[:3]] == [(1, 1), (0, 1), (0, 0)]
    assert len(label) == len(predicted) + 1
    assert axes.get_title() == "5 points, wrong"


def test_generated_labels_score_100_on_the_command_line(tmp_path, capsys):
    file = str(tmp_path / "sets.txt")
    for command in (
        ["generate", "delaunay", "--count", "5", "--out", file],
        ["score", "--task", "delaunay", "--predictions", file, "--references", file, "--json"],
    ):
        with pytest.raises(SystemExit, match="0"):
            main(command)
    assert json.loads(capsys.readouterr().out) == {"accuracy": 100, "coverage": 100}
