from collections import Counter

import pytest
import tensorflow as tf

from keras_copy.settings import TrainSettings
from keras_copy.training.curriculum import Curriculum
from keras_copy.training.schedule import Budget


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
