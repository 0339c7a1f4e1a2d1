"""Invented numbers and names, and thresholds for declining."""

import numpy as np
import pytest

from pipeline.evaluation.declining import quality_by_share
from pipeline.evaluation.faithfulness import invented


def test_invented_numbers_and_names_are_counted_by_row():
    source = "Ada paid ５００ for 3.14 kg to 周杰伦"
    outputs = ["ADA PAID 500", "paid 14 or 3.15", "Bob paid 3.14", "周杰伦 paid", "the Bank paid"]
    common = {"paid", "or", "the", "bank"}
    found = invented(outputs, [source] * 5, common, ["周杰伦", "The Bank"])
    assert found == {"invented_numbers": 20, "invented_names": 40}


def test_each_threshold_is_scored_as_it_is_written():
    points = quality_by_share([-0.12345, -0.5, -0.5, -1e9], np.array([100.0, 60, 20, 0]))
    assert [list(point.values()) for point in points] == [
        [-0.124, 25, 100],
        [-0.5, 75, pytest.approx(60)],
        [-1e9, 100, 45],
    ]


def test_a_word_whose_parts_are_common_or_in_the_source_is_no_invented_name():
    outputs = ["GetWeather", "User", "GetUser", "MCKAY", "GetZebra"]
    found = [invented([x], ["theUser McKay"], {"get", "weather"}, ()) for x in outputs]
    assert [scores["invented_names"] for scores in found] == [0, 0, 0, 0, 100]
