from collections import Counter

import pytest
import tensorflow as tf

from keras_copy.settings import TrainSettings
from keras_copy.training.curriculum import Curriculum
from keras_copy.training.schedule import Budget


def curriculum(tokens=32, settings=None, **counts):
    examples = {kind: tf.data.Dataset.from_tensors(kind).repeat(n) for kind, n in counts.items()}
    return Curriculum(examples, counts, tokens, settings or TrainSettings())


def test_the_steps_follow_the_amount_of_data():
    assert curriculum(train=160).settings.most_steps == 200 + 40 * 160 // 64
    assert curriculum(train=160, tokens=512).settings.most_steps == 200 + 40 * 160 // 8
    assert curriculum(train=160, settings=TrainSettings(most_steps=7)).settings.most_steps == 7
    plan = curriculum(train=160, denoising=3200)
    assert (plan.settings.most_steps, plan.first.share) == (400, 0.25)


def test_the_mixture_favours_real_pairs_and_holds_no_denoising():
    mixed = curriculum(train=100, made=400, labelled=1600, denoising=50).mixed
    drawn = Counter(next(iter(mixed.batch(5000))).numpy())
    assert {kind: n / 5000 for kind, n in drawn.items()} == pytest.approx(
        {b"train": 0.2, b"made": 0.2, b"labelled": 0.6}, abs=0.03
    )


@pytest.mark.parametrize(("settings", "spent"), [({}, 0.5), ({"steps": 8}, 0.25)])
def test_most_steps_shortens_a_budget_of_minutes_but_not_one_of_steps(settings, spent):
    budget = Budget(TrainSettings(minutes=1e12, most_steps=4, **settings), started=0)
    budget.resume(step=2, seconds=0)
    assert budget.spent == spent
