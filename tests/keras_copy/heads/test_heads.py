"""Hand-worked values. The vocabulary is (a, b, UNK); the source is (b, x, x), with x unknown."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy.special import expit, logsumexp, softmax

import keras_copy as kc
from keras_copy.heads.base import gated, joint
from keras_copy.text.vocabulary.ids import SPECIAL_WORDS

A, B, UNK, X = range(4)
STATES = tf.constant([[[1.0, 0.0], [0.0, 2.0], [4.0, 0.0]]])
SOURCE = kc.Source(STATES, tf.constant([[B, X, X]]), tf.constant([[True] * 3]))


def logs(*probabilities):
    return tf.math.log([[probabilities]])


def mixture(words=(0.5, 0.3, 0.2), positions=(0.2, 0.5, 0.3)):
    return gated(logs(0.6 / 0.4), logs(*words), logs(*positions))


def probability(head, scores, word):
    return float(np.exp(head.log_prob(scores, SOURCE, tf.constant([[word]])))[0, 0])


def offered(head, scores):
    found = head.candidates(scores, SOURCE)
    pairs = zip(found.word[0].numpy(), np.exp(found.log_prob[0, 0]), strict=True)
    return {word: probability for word, probability in pairs if probability > 0}


def test_copynet_with_all_scores_zero():
    head = kc.CopyNet(3, hidden_size=0, scorer="tanh", scorer_size=2, unknown_id=UNK)
    scores = head(kc.Readout(tf.zeros([1, 1, 2])), SOURCE)
    expected = {A: 1 / 6, B: 2 / 6, UNK: 1 / 6, X: 2 / 6}
    assert {word: probability(head, scores, word) for word in expected} == pytest.approx(expected)
    assert offered(head, scores) == pytest.approx(expected)
    assert probability(head, scores, 9) == pytest.approx(1 / 6)  # in neither: UNK


def test_copynet_follows_its_equations():
    head = kc.CopyNet(3, hidden_size=0, scorer="tanh", scorer_size=2)
    state = np.array([0.7, -1.1], "float32")
    scores = head(kc.Readout(tf.constant(state[None, None])), SOURCE)
    g = state @ head.word_layer.kernel.numpy()
    k = np.tanh(STATES[0] @ head.scorer.key.kernel.numpy()) @ state
    assert_allclose(np.exp(np.concatenate(scores, -1))[0, 0], softmax([*g, *k]), atol=1e-6)


def test_copynet_is_a_mixture_whose_gate_is_the_ratio_of_its_normalisers():
    g, k = np.random.default_rng(0).normal(size=(2, 1, 1, 3)).astype("float32")
    gate = tf.constant([[[logsumexp(g) - logsumexp(k)]]], tf.float32)
    assert_allclose(joint(g, k), gated(gate, g, k), atol=1e-5)


@pytest.mark.parametrize(("last", "expected"), [(X, [2.0, 1.0]), (A, [0.0, 0.0])])
def test_selective_read(last, expected):
    read = kc.selective_read(tf.zeros([1, 1, 3]), (SOURCE.words == last)[:, None], STATES)
    assert_allclose(read[0, 0], expected)


def test_pointer_generator_sums_a_words_outcomes():
    head = kc.PointerGenerator(3, unknown_id=UNK)
    assert offered(head, mixture()) == pytest.approx({A: 0.30, B: 0.26, UNK: 0.12, X: 0.32})
    assert -np.log(probability(head, mixture(), X)) == pytest.approx(1.139, abs=1e-3)
    positions, copied = head.locate(mixture(), SOURCE, tf.constant([[B]]))
    assert (positions[0, 0], float(copied[0, 0])) == (0, pytest.approx(0.08 / 0.26))


def test_pointer_generator_follows_its_equations():
    head = kc.PointerGenerator(3, hidden_size=4, activation="linear", scorer=None)
    output, context, state, inputs = np.random.default_rng(0).normal(size=(4, 2)).astype("float32")
    parts = [tf.constant(x[None, None]) for x in (output, context, state, inputs)]
    scores = head(kc.Readout(*parts[:2], logs(0.2, 0.5, 0.3), *parts[2:]), SOURCE)
    v1, v2, w = (x.kernel.numpy() for x in (head.hidden_layer, head.word_layer, head.gate))
    p_gen = expit(np.concatenate([context, state, inputs]) @ w)
    p_vocabulary = softmax(np.concatenate([output, context]) @ v1 @ v2)
    assert_allclose(np.exp(scores.generate[0, 0]), p_gen * p_vocabulary, atol=1e-6)
    assert_allclose(np.exp(scores.copy[0, 0]), (1 - p_gen) * [0.2, 0.5, 0.3], atol=1e-6)


def test_pointer_softmax_keeps_outcomes_apart():
    head = kc.PointerSoftmax(3, unknown_id=UNK)
    f = np.exp(np.concatenate(mixture(), -1))[0, 0]
    assert_allclose(f, [0.30, 0.18, 0.12, 0.08, 0.20, 0.12], atol=1e-6)
    assert offered(head, mixture()) == pytest.approx({A: 0.30, B: 0.18, UNK: 0.12, X: 0.20})
    losses = [-np.log(probability(head, mixture(), word)) for word in (X, B)]
    assert losses == pytest.approx([1.609, 1.715], abs=1e-3)


def test_pointer_softmax_has_no_threshold_unless_asked():
    head, scores = kc.PointerSoftmax(3), mixture((1 / 3,) * 3, (0.9, 0.05, 0.05))
    assert offered(head, scores)[B] == pytest.approx(0.36)
    hard = offered(head, scores.switched())
    assert (hard[B], hard[X]) == (pytest.approx(0.2), pytest.approx(0))


def test_a_pointer_counts_every_position_and_has_no_unknown_word():
    head = kc.Pointer(1, end_id=0, unknown_id=0, hidden_size=0)
    scores = head(kc.Readout(tf.zeros([1, 1, 2])), SOURCE)
    assert offered(head, scores) == pytest.approx({0: 1 / 4, B: 1 / 4, X: 2 / 4})
    assert probability(head, scores, X) == pytest.approx(2 / 4)


def test_coverage_loss_leaves_out_the_present_step():
    loss = kc.coverage_loss(tf.constant([[[0.5, 0.5], [0.8, 0.2], [0.1, 0.9]]]))
    assert_allclose(loss[0], [0, 0.7, 0.8], atol=1e-6)


@pytest.mark.parametrize("head", [kc.Pointer, kc.PointerSoftmax, kc.CopyNet, kc.PointerGenerator])
def test_a_head_saves_and_loads_in_a_functional_model(head, tmp_path):
    inputs = [keras.Input((None, 2)), keras.Input((None, 2)), keras.Input((None,), dtype="int32")]
    source = kc.Source(inputs[1], inputs[2], inputs[2] > 0)
    model = keras.Model(inputs, list(head(4, scorer_size=3)(kc.Readout(inputs[0]), source)))
    model.save(tmp_path / "own.keras")
    data = [STATES, STATES, tf.constant([[4, 5, 0]])]
    found = keras.saving.load_model(tmp_path / "own.keras")(data)
    assert_allclose(np.concatenate(found, -1), np.concatenate(model(data), -1))


def test_the_preset_of_see_et_al_has_their_parameter_count():
    from pipeline.config import read_preset

    words = (*SPECIAL_WORDS, *(f"w{i}" for i in range(50_000 - len(SPECIAL_WORDS))))
    settings = kc.ModelSettings(**read_preset("see-2017")["model"])
    model = kc.build_model(kc.Vocabulary(words, 50_000, 50_000), None, settings)
    assert model.head.gate.count_params() == 1153
    assert model.decoder.scorer.coverage_weight.shape == (512,)
    assert model.count_params() == 21_499_600 + 1153 + 512
