import gzip

import numpy as np
import pytest

from keras_copy.errors import InputError
from pipeline.tasks.points import files as point_files
from pipeline.tasks.points import scores as point_scores
from pipeline.tasks.points import solved_sets as point_sets

TSPLIB = """NAME : square
DIMENSION: 4
EDGE_WEIGHT_TYPE : EUC_2D
NODE_COORD_SECTION
 1 0 0
 2 1.04e+01 0
 3 10.4 10.4
 4 0 10.4
EOF
"""


def test_lines_survive_a_round_trip(tmp_path):
    written = list(point_sets.generate("hull", 5, (3, 9)))
    path = tmp_path / "sets.txt.gz"
    path.write_bytes(gzip.compress("\r\n".join(map(point_files.format_line, written)).encode()))
    for before, after in zip(written, point_files.read_instances(path), strict=True):
        np.testing.assert_array_equal(before.points, after.points)
        assert before.indices == after.indices
    assert point_files.parse_line("0 0 1 0 0 1").indices is None

    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="not a whole gzip"):
        list(point_files.read_instances(path))


@pytest.mark.parametrize("end", ["", "0", "0 x", "0 nan", "0 1e60", "0 1 output 0", "0 1 output 4"])
def test_a_bad_line_is_named(end):
    with pytest.raises(InputError, match=r"sets\.txt, line 2"):
        list(point_files.parse_lines(["0 0 1 0 0 1", f"0 0 1 0 {end}"], "sets.txt"))


def test_tsplib_with_its_tour_and_its_rounding(tmp_path):
    (tmp_path / "square.tsp").write_text(TSPLIB)
    (tmp_path / "square.opt.tour").write_text("TYPE : TOUR\nTOUR_SECTION\n1 4\n3\n2\n-1\nEOF\n")
    [instance] = point_files.read_instances(tmp_path / "*.tsp")
    assert instance.indices == (1, 4, 3, 2, 1)
    assert point_scores.tour_length(instance.points, instance.indices, rounded=True) == 40


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("EUC_2D", "GEO", "GEO"), (" 4 0 10.4\n", "", "cut short"), (" 3 10.4", " 7 10.4", "node 3")],
)
def test_tsplib_that_cannot_be_used(old, new, message):
    with pytest.raises(InputError, match=message):
        list(point_files.parse_lines(TSPLIB.replace(old, new).splitlines(), "square.tsp"))


def test_optimal_tours_of_tsplib_have_their_known_lengths(data_folder):
    for name, length in {"berlin52": 7542, "rd100": 7910, "pr76": 108159}.items():
        [instance] = point_files.read_instances(data_folder / "tsplib" / "raw" / f"{name}.tsp")
        assert point_scores.tour_length(instance.points, instance.indices, rounded=True) == length
