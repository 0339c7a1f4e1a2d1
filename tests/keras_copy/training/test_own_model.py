"""Training asks of a model only its named losses and its dev score."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_copy as kc
from keras_copy.models.objective import Losses, Trainable
from keras_copy.training.schedule import Nudging


class Line(Trainable):
    """Learns a slope from 0 upward. A side task, and nothing else, trains `other`."""

    reported = ("slope",)

    def __init__(self):
        super().__init__()
        self.slope, self.other = (self.add_weight((), "zeros") for _ in range(2))

    def example_batch(self):
        return {"source_words": tf.ones((1, 1)), "target_words": tf.ones((1, 1))}

    def named_losses(self, inputs, training=False):
        x, y = (tf.cast(inputs[name], tf.float32) for name in ("source_words", "target_words"))
        weight = tf.sign(x)
        side = {"other": (self.other - 1) ** 2 * weight[:, 0]}
        vectors = x[..., None] + 0 * self.slope + inputs.get("nudge", 0.0)
        main = {"error": (self.slope * vectors[..., 0] - y) ** 2}
        return Losses(weight, main, side, {"slope": self.slope * weight}, vectors)

    def dev_score(self, metrics):
        return (-abs(metrics["dev_slope"] - 2),)


def test_a_model_that_copies_nothing_keeps_the_weights_with_its_own_best_score(capsys):
    examples = tf.data.Dataset.from_tensors({"source_words": [1], "target_words": [3]}).repeat(8)
    plain = {"optimizer": "sgd", "warmup_steps": 0, "decay_from": 1, "clip_norm": 100}
    settings = kc.TrainSettings(steps=8, learning_rate=0.125, average_weights=False, **plain)
    model = Line()
    model.build()
    summary = kc.train(model, examples, examples, settings)
    left = 0.75 ** np.arange(1, 9)  # Each step goes a quarter of the way to the slope 3.
    assert [row["dev_loss"] for row in summary.history] == pytest.approx((3 * left) ** 2, rel=1e-4)
    assert summary.best_step == 4  # with the slope 2.05, though the loss goes on falling
    assert model.get_weights() == pytest.approx([3 * (1 - left[3]), 1 - left[3]])
    assert capsys.readouterr().err.count("dev loss") == 8


def test_a_nudge_moves_each_row_against_the_model():
    model = Line()
    model.build()
    model.slope.assign(1.0)
    model.nudge = 0.5
    model.compile(keras.optimizers.SGD(0.1))
    batch = {"source_words": tf.constant([[1], [4]]), "target_words": tf.constant([[3], [1]])}
    # The model reads 0.5 for 1, where it writes too little, and 4.5 for 4, where too much.
    assert model.train_step(batch)["loss"].numpy() == pytest.approx((2.5**2 + 3.5**2) / 2)
    assert model.slope.numpy() == pytest.approx(1 - 0.1 * (-2.5 * 0.5 + 3.5 * 4.5))
    assert model.named_losses(batch).vectors.numpy().ravel().tolist() == [1, 4]


@pytest.mark.parametrize(("step", "plain"), [(0, 0), (2, 2), (3, 5)])
def test_a_nudge_begins_at_its_step_unless_that_is_late_in_the_budget(step, plain):
    examples = tf.data.Dataset.from_tensors({"source_words": [1], "target_words": [3]})
    settings = kc.TrainSettings(steps=5, validations=5, learning_rate=1e-9)
    model = Line()
    model.build()
    model.slope.assign(1.0)
    summary = kc.train(model, examples, examples, settings, nudging=Nudging(step, 0.5))
    expected = [2**2] * plain + [2.5**2] * (5 - plain)
    assert [row["loss"] for row in summary.history] == pytest.approx(expected)


@pytest.mark.parametrize(("step", "steps", "loss"), [(2, 6, 2.5**2), (3, 20, 2**2)])
def test_whether_to_nudge_is_decided_once(step, steps, loss, tmp_path):
    examples = tf.data.Dataset.from_tensors({"source_words": [1], "target_words": [3]})
    for budget in (5, steps):  # The second would decide the other way.
        model = Line()
        model.build()
        model.slope.assign(1.0)
        settings = kc.TrainSettings(steps=budget, validations=1, learning_rate=1e-9)
        summary = kc.train(
            model, examples, examples, settings, tmp_path, nudging=Nudging(step, 0.5)
        )
    assert (summary.steps, summary.history[-1]["loss"]) == (steps, pytest.approx(loss))
