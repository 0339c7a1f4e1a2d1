import numpy as np
import pytest

from keras_copy.confidence.reliability import answered_from, reliability


def test_the_error_weighs_each_bin_by_its_rows():
    found = reliability([0.0, 0.25, 0.9, 1.0, 0.95], [0, 1, 1, 1, 0])
    assert [list(b.values()) for b in found["bins"]] == [
        [1, 0, 0],
        [1, 0.25, 1],
        pytest.approx([3, 0.95, 2 / 3]),
    ]
    assert found["error"] == pytest.approx((0.75 + 3 * (0.95 - 2 / 3)) / 5)


def test_the_noise_is_the_mean_error_of_true_probabilities():
    draw = np.random.default_rng(0)
    truth = draw.random(300)
    found = [reliability(truth, draw.random(300) < truth) for _ in range(300)]
    assert found[0]["noise"] == pytest.approx(np.mean([x["error"] for x in found]), rel=0.05)


def test_twenty_right_answers_promise_less_than_all():
    found = answered_from(0.5, [0.5] * 20 + [0.4] * 5, [True] * 20 + [False] * 5)
    assert (found["answered"], found["right"]) == (0.8, 1)
    assert found["at_least"] ** 20 == pytest.approx(0.05)
