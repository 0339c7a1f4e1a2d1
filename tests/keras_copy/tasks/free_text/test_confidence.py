"""The evidence and the confidence of tiny models, op by op."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy.special import logit

import keras_copy as kc
from keras_copy.confidence.calibration import Calibration
from keras_copy.confidence.declining import Declining
from keras_copy.tasks.calibrating import calibrate
from keras_copy.text.restoring.restoration import to_text
from keras_copy.text.tokens.tokenizer import decode_text
from keras_copy.text.vocabulary.ids import END

SOURCES = [f"a n{i} {'b ' * (i % 4)}{'hi ' * (i % 3)}" for i in range(24)]
BRIEFLY = {"beam": 2, "max_length": 2}


def weighed(model, sources, n_best=1, **decode):
    graph = model.graph(kc.DecodeSettings(**decode))
    decoded = graph.write(decode_text(tf.constant(sources), graph.tokenizer), n_best)
    return decoded, graph.confidence(decoded.evidence).numpy()


def signals_of(decoded, rows=...):
    return SimpleNamespace(**{k: x.numpy()[rows] for k, x in decoded.evidence.signals.items()})


def test_the_signals_of_a_model_that_always_says_the_same(tiny):
    model = tiny(bare=True, mechanism="none")
    likelihoods = {model.vocabulary.words.index("b"): 0.6, END: 0.2}
    probabilities = [likelihoods.get(word, 0.04) for word in range(7)]
    model.head.word_layer.set_weights([0 * model.head.word_layer.kernel, np.log(probabilities)])
    sources = ["a", "b b b b b", "b b b b b b", ""]
    decoded, confidence = weighed(model, sources, beam=1, max_length=6)
    signals = signals_of(decoded, slice(3))  # of "b b b b b b" and END
    assert_allclose(signals.probability, logit(0.6**6 * 0.2), rtol=1e-4)
    assert_allclose(signals.spelled, logit(0.75**6 * 0.25), rtol=1e-4)
    assert_allclose(np.exp(-np.exp(-signals.margin)), 0.75**6 * 0.25, rtol=1e-4)
    assert_allclose(signals.weakest, np.log(0.2), rtol=1e-4)
    assert_allclose(signals.loop, [2 / 7, 1 / 7, 0], atol=1e-6)  # "b b b b" is written 3 times
    assert signals.cut.all()
    assert confidence[3] == 0 < confidence[0] < confidence[2] < 0.001


@pytest.fixture(scope="module")
def calibrated(tiny, eagerly):
    """A model, and its outputs for `SOURCES`, of which those with the best margins are right."""
    model = tiny(bare=True, spelling=True)
    model.head.word_layer.bias.assign(3 * np.eye(5, dtype="float32")[END])
    decoded, _ = weighed(model, SOURCES, **BRIEFLY)
    outputs = [text.decode() for text in to_text(decoded.restored).numpy()]
    margins = signals_of(decoded).margin
    right = margins >= np.sort(margins)[8]
    targets = np.where(right, outputs, "something else").tolist()
    with eagerly():
        calibrate(
            model, [*zip(SOURCES, targets, strict=True), (" ", "x")], kc.DecodeSettings(**BRIEFLY)
        )
    assert model.calibration.right == tuple(right)
    return model, outputs


def test_the_graph_gives_the_fitted_confidence_in_any_batch(calibrated):
    model, _ = calibrated
    expected = model.calibration.confidences
    assert_allclose(weighed(model, SOURCES, **BRIEFLY)[1], expected, atol=1e-4)
    assert_allclose(weighed(model, SOURCES[:1], 2, **BRIEFLY)[1][0], expected[0], atol=1e-4)
    assert np.mean(expected) == pytest.approx(np.mean(model.calibration.right), abs=0.1)


def test_a_source_is_as_rare_as_its_words(tiny):
    model = tiny(bare=True)
    model.vocabulary = replace(model.vocabulary, frequencies=(0, 0, 0, 0, 3, 20, 5000))
    decoded, _ = weighed(model, ["b b", "hi a", "b unheard"], beam=1, max_length=1)
    assert signals_of(decoded).rarity.tolist() == [0, (5 + 2) / 2, 7 / 2]


def test_a_saved_model_declines_to_the_precision_that_is_asked(calibrated, tmp_path, eager):
    model, outputs = calibrated
    kc.save_model(model, tmp_path / "model.keras")
    decode = kc.DecodeSettings(**BRIEFLY, precision=0.9)
    texts = kc.Writer(kc.load_model(tmp_path / "model.keras"), decode).predict(SOURCES)
    answered = np.array(texts) == outputs
    assert np.array(model.calibration.right)[answered].mean() >= 0.9
    assert np.array(texts)[~answered].tolist() == np.array(SOURCES)[~answered].tolist()


@pytest.mark.parametrize(
    ("decode", "structured", "expected"),
    [
        ({"min_confidence": 0.5}, False, "xyc"),
        ({"min_confidence": 0.5}, True, "xy"),
        ({"min_confidence": 0.5, "min_score": -1}, False, "ayc"),
        ({"min_confidence": 0.5, "precision": 1}, False, "xbc"),
        ({"min_confidence": 0.95, "precision": 1, "fallback": "nothing"}, False, ""),
    ],
)
def test_any_threshold_declines(decode, structured, expected):
    calibration = Calibration(confidences=(0.8, 0.6), right=(True, False))
    declining = Declining.of(kc.DecodeSettings(**decode), calibration, structured)
    outputs = {"text": [*"xyz"], "score": [-2.0, 0, 0], "confidence": [0.9, 0.5, 0.4], "count": 1}
    outputs["cut"] = False
    found = declining(tf.constant([*"abc"]), {k: tf.constant(x) for k, x in outputs.items()})
    assert b"".join(found["text"].numpy()).decode() == expected
