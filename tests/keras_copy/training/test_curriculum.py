from collections import Counter

import pytest
import tensorflow as tf

from keras_copy.settings import TrainSettings
from keras_copy.training.curriculum import Curriculum
from keras_copy.training.schedule import Budget, first_plateau, learning_rate


def curriculum(tokens=32, settings=None, **counts):
    examples = {kind: tf.data.Dataset.from_tensors(kind).repeat(n) for kind, n in counts.items()}
    return Curriculum(examples, counts, tokens, settings or TrainSettings())


def test_more_data_and_longer_pairs_get_more_steps_unless_the_user_sets_them():
    def steps(**changes):
        return curriculum(**{"train": 160} | changes).settings.most_steps

    assert steps(train=1) < steps() < steps(made=160) < steps(train=320) < steps(tokens=512)
    assert steps(settings=TrainSettings(most_steps=7)) == 7


def test_denoising_comes_first_and_never_takes_most_of_the_budget():
    assert curriculum(train=160).first is None
    some, much = (curriculum(train=160, denoising=n).first for n in (320, 10**6))
    assert next(iter(some.examples)) == "denoising"
    assert 0 < some.share < much.share < 0.5


def test_overfitting_begins_after_five_passes_and_after_denoising_but_not_at_once():
    assert curriculum(train=6400).overfits_from == 5 * 6400 / 64
    assert curriculum(train=6400, denoising=320).overfits_from == (5 * 6400 + 2 * 320) / 64
    assert curriculum(train=64).overfits_from == 200


def test_the_mixture_favours_real_pairs_and_holds_no_denoising():
    counts = {"train": 100, "made": 400, "labelled": 400}
    drawn = Counter(next(iter(curriculum(**counts, denoising=50).mixed.batch(5000))).numpy())
    assert set(drawn) == {b"train", b"made", b"labelled"}
    real, made, labelled = (drawn[kind.encode()] / count for kind, count in counts.items())
    assert real > labelled > made


@pytest.mark.parametrize(("settings", "spent"), [({}, 0.5), ({"steps": 8}, 0.25)])
def test_most_steps_shortens_a_budget_of_minutes_but_not_one_of_steps(settings, spent):
    budget = Budget(TrainSettings(minutes=1e12, most_steps=4, **settings), started=0)
    budget.resume(step=2, seconds=0)
    assert budget.spent == spent


@pytest.mark.parametrize(
    ("scores", "index"),
    [
        ([0.5, 0.4, 0.3], None),
        ([0.5, 0.6, 0.6, 0.61, 0.61], None),
        ([0.5, 0.6, 0.601, 0.59, 0.9], 3),
        ([0.1, 0.2, 0.3, 0.3, 0.2], 4),
    ],
)
def test_a_plateau_is_two_validations_that_gain_nothing(scores, index):
    assert first_plateau(scores) == index


def test_after_a_plateau_the_rate_falls_to_zero_in_a_quarter_more_steps():
    budget = Budget(settings := TrainSettings(minutes=1e12, warmup_steps=1), started=0)
    budget.resume(80, 0)
    budget.end_soon(80)
    rates = []
    while budget.spent < 1:
        budget.advance()
        rates.append(learning_rate(settings, budget.step, budget.spent))
    assert len(rates) == 20 and rates == sorted(rates, reverse=True) and rates[-1] == 0
