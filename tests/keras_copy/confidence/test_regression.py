"""The fit, on made-up evidence whose true probabilities are known."""

import numpy as np
import pytest
from scipy.special import expit

from keras_copy import InputError
from keras_copy.confidence.calibration import Calibration, Signals
from keras_copy.confidence.regression import Observed, confidences, fit_calibration

SPREAD = np.array([4, 3, 2] + [0.3] * 13)


def made_up(count, seed=0, right=None):
    """Rows, and the probability that each is right."""
    draw = np.random.default_rng(seed)
    margin, length = draw.normal(2, 2.5, count), draw.normal(2, 0.5, count)
    signals = Signals(*np.zeros((len(Signals._fields), count)))
    signals = signals._replace(margin=margin, spelled=margin, length=length)
    truth = expit(1.3 * margin - length)
    outcomes = draw.random(count) < truth if right is None else np.full(count, right)
    states, rarity = draw.normal(1, SPREAD, (count, len(SPREAD))), draw.normal(-8, 1, count)
    return Observed(np.stack(signals, 1), states, rarity, np.arange(count), 1.0 * outcomes), truth


@pytest.fixture(scope="module")
def fitted():
    return fit_calibration(made_up(1000)[0], "exact_text")


def changed(rows, **signals):
    return rows._replace(
        signals=np.stack(np.broadcast_arrays(*Signals(*rows.signals.T)._replace(**signals)), 1)
    )


def test_new_rows_get_their_true_probabilities(fitted):
    rows, truth = made_up(2000, seed=1)
    assert np.abs(confidences(fitted, rows) - truth).mean() < 0.03
    assert np.abs(confidences(Calibration(), rows) - truth).mean() > 0.1


def test_faults_that_no_dev_row_had_still_get_a_low_confidence(fitted):
    rows = changed(made_up(200, seed=1)[0], margin=4, spelled=4)
    assert np.median(confidences(fitted, rows)) > 0.9
    across = np.eye(len(SPREAD))[-1]
    for faulty in [
        changed(rows, cut=1),
        changed(rows, loop=0.6),
        rows._replace(states=rows.states + 4 * across),
        rows._replace(rarity=rows.rarity + 8),
    ]:
        assert np.median(confidences(fitted, faulty)) < 0.2
    # As far, but in the direction in which the dev rows vary most.
    assert (
        np.median(confidences(fitted, rows._replace(states=rows.states + 4 * across[::-1]))) > 0.9
    )


@pytest.mark.parametrize(
    ("count", "right", "low", "high"),
    [(1, True, 0.6, 0.95), (20, True, 0.85, 0.99), (20, False, 0.01, 0.25), (500, True, 0.97, 1)],
)
def test_rows_of_one_outcome_convince_by_their_number(count, right, low, high):
    fitted = fit_calibration(made_up(count, right=right)[0], "exact_text")
    assert low < confidences(fitted, made_up(1000, seed=1)[0]).mean() < high
    assert Calibration.model_validate_json(fitted.model_dump_json()) == fitted


def test_a_held_out_confidence_knows_nothing_of_its_sources_outcomes():
    rows = made_up(40)[0]._replace(group=np.arange(40) // 2)
    flipped = rows._replace(right=np.where(rows.group == 0, 1 - rows.right, rows.right))
    one, other = (fit_calibration(x, "exact_text") for x in (rows, flipped))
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
