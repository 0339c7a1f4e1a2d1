"""The loss and the step, each from `TrainSettings` to an answer worked out in NumPy."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

import keras_copy as kc
from keras_copy.training.optimizers import compile_model


def flat_weights(model):
    return np.concatenate([weight.numpy().ravel() for weight in model.trainable_weights])


@pytest.mark.parametrize("mechanism", ["pointer-generator", "none"])
def test_label_smoothing_spreads_its_share_over_the_words_and_the_sources_positions(
    mechanism, tiny, batch
):
    model = tiny(bare=True, mechanism=mechanism)
    model.head.word_layer.bias.assign(np.arange(model.head.word_layer.units))  # far from even
    generate, copy = map(np.array, model.decode(model.encode(batch), batch["target_words"])[1])
    plain, even = -model(batch).numpy(), []
    for words, positions, source in zip(generate, copy, batch["source_words"], strict=True):
        length = np.count_nonzero(source) if mechanism != "none" else 0
        even.append(-np.concatenate([words, positions[:, :length]], -1).mean(-1))
    assert abs(np.mean(even) - plain.mean()) > 0.1
    compile_model(model, kc.TrainSettings(label_smoothing=0.25, optimizer="sgd"))
    found = {name: float(value) for name, value in model.test_step(batch).items()}
    assert found["word_loss"] == pytest.approx(plain.mean(), rel=1e-5)
    assert found["loss"] == pytest.approx(0.75 * plain.mean() + 0.25 * np.mean(even), rel=1e-5)


def test_clipping_shortens_a_long_gradient_as_a_whole_and_leaves_a_short_one(tiny, batch):
    model = tiny(bare=True)
    with tf.GradientTape() as tape:
        loss = -tf.reduce_mean(model(batch))
    variables = [weight.value for weight in model.trainable_weights]
    parts = tape.gradient(loss, variables, unconnected_gradients="zero")
    gradient = np.concatenate([np.ravel(tf.convert_to_tensor(part)) for part in parts])
    length, start, before = (
        float(np.linalg.norm(gradient)),
        model.get_weights(),
        flat_weights(model),
    )
    plain = {"optimizer": "sgd", "learning_rate": 1, "label_smoothing": 0}
    for limit, expected in [(length / 4, gradient / 4), (2 * length, gradient)]:
        model.set_weights(start)
        compile_model(model, kc.TrainSettings(clip_norm=limit, **plain))
        model.train_step(batch)
        assert_allclose(before - flat_weights(model), expected, atol=1e-6)


def test_a_step_that_is_not_finite_changes_no_weight(tiny, batch):
    model = tiny()
    model.head.gate.bias.assign([np.nan])
    before = model.get_weights()
    model.compile(keras.optimizers.SGD(1.0))
    assert model.train_step(batch)["skipped"] == 1
    for found, expected in zip(model.get_weights(), before, strict=True):
        assert_array_equal(found, expected)
