"""The fit, on made-up evidence whose true probabilities are known."""

import numpy as np
import pytest
from scipy.special import expit

from keras_copy import InputError
from keras_copy.confidence.calibration import Calibration
from keras_copy.confidence.regression import fit_calibration
from keras_copy.confidence.signals import SIGNALS


def made_up(count, seed=0, **changes):
    """Rows' signals, and the probability that each is right."""
    draw = np.random.default_rng(seed)
    margin, length, rarity = draw.normal([2, 2, 1], [2.5, 0.5, 0.5], (count, 3)).T
    given = {"margin": margin, "spelled": margin, "length": length, "rarity": rarity} | changes
    signals = {name: np.zeros(count) + given.get(name, 0) for name in SIGNALS}
    return signals, expit(1.3 * margin - length)


def fit(signals, right, rows_a_source=1):
    return fit_calibration(signals, right, np.arange(len(right)) // rows_a_source, "exact_text")


@pytest.fixture(scope="module")
def fitted():
    signals, truth = made_up(1000)
    return fit(signals, np.random.default_rng(2).random(1000) < truth)


def test_new_rows_get_their_true_probabilities(fitted):
    signals, truth = made_up(2000, seed=1)
    assert np.abs(fitted.confidence(signals) - truth).mean() < 0.03
    assert np.abs(Calibration().confidence(signals) - truth).mean() > 0.1


@pytest.mark.parametrize("fault", [{"cut": 1}, {"loop": 0.6}, {"rarity": 5}])
def test_a_fault_that_no_dev_row_had_still_gets_a_low_confidence(fitted, fault):
    sure = {"margin": 4, "spelled": 4}
    assert np.median(fitted.confidence(made_up(50, **sure)[0])) > 0.9
    assert np.median(fitted.confidence(made_up(50, **sure, **fault)[0])) < 0.2


def test_after_rows_from_a_template_one_unknown_word_in_seven_is_still_familiar():
    alike = {"margin": 4, "spelled": 4, "length": 2}
    fitted = fit(made_up(300, **alike, rarity=np.zeros(300))[0], np.ones(300, bool))
    one, most = fitted.confidence(made_up(2, **alike, rarity=np.array([1, 4]))[0])
    assert one > 0.9 and most < 0.01


@pytest.mark.parametrize(
    ("count", "right", "low", "high"),
    [(1, True, 0.6, 0.95), (20, True, 0.85, 0.99), (20, False, 0.01, 0.25), (500, True, 0.97, 1)],
)
def test_rows_of_one_outcome_convince_by_their_number(count, right, low, high):
    fitted = fit(made_up(count)[0], np.full(count, right))
    assert low < fitted.confidence(made_up(1000, seed=1)[0]).mean() < high
    assert Calibration.model_validate_json(fitted.model_dump_json()) == fitted


def test_a_held_out_confidence_knows_nothing_of_its_sources_outcomes():
    signals, truth = made_up(40)
    one, other = (fit(signals, (truth > 0.5) ^ (np.arange(40) < flipped), 2) for flipped in (0, 2))
    assert one.held_out[:2] == other.held_out[:2]
    assert one.held_out[2] != other.held_out[2]
    assert one.confidences[0] != other.confidences[0]


def test_precision_picks_the_lowest_threshold_that_reaches_it():
    # From the top, the shares that are right: 1/2 (a tie), 2/3, 3/4, 3/5 and 4/6.
    calibration = Calibration(confidences=(0.9, 0.9, 0.8, 0.7, 0.5, 0.2), right=(1, 0, 1, 1, 0, 1))
    for precision, expected in [(0.75, 0.7), (0.67, 0.7), (0.66, 0.2), (0.1, 0.2)]:
        assert expected - 0.001 < calibration.threshold(precision) < expected
    with pytest.raises(InputError, match=r"No threshold reaches .*=0\.8: .* 6 dev .* gives 0\.75"):
        calibration.threshold(0.8)
    with pytest.raises(InputError, match="fitted on dev rows"):
        Calibration().threshold(0.5)
