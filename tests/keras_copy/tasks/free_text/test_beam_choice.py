"""The dev rows decide whether the best output needs a beam."""

import numpy as np
import pytest
import tensorflow as tf

import keras_copy as kc
from keras_copy.confidence.calibration import Calibration
from keras_copy.confidence.weighing import Evidence
from keras_copy.tasks.calibrating import fit_on_dev
from keras_copy.tasks.text_task import task_of
from keras_copy.text.vocabulary.targets import Targets


@pytest.mark.parametrize(
    ("beam_misses", "greedy_misses", "gain", "is_greedy"),
    [
        (range(10), range(10), 0, True),
        (range(10), range(20), 5, False),
        (range(10), range(10, 22), 1, True),  # within the luck of 22 rows that differ
        (range(20), range(10), -5, True),
    ],
)
def test_a_beam_stays_where_it_surely_helps(beam_misses, greedy_misses, gain, is_greedy):
    def write(sources, n_best, greedy):
        misses = greedy_misses if greedy else beam_misses
        texts = ["no" if int(x) in misses else "yes" for x in sources.numpy()]
        ones = tf.ones(len(texts))
        return {"text": tf.constant(texts), "evidence": Evidence({"margin": ones}, ones)}

    task = task_of(kc.TextSettings(), Targets("exact"))
    fitted = fit_on_dev(task, write, [(str(i), "yes") for i in range(200)], tries_greedy=True)
    assert (fitted.beam_gain, fitted.is_greedy) == (gain, is_greedy)
    assert fitted.right.count(False) == len(greedy_misses if is_greedy else beam_misses)


def test_a_beam_stays_where_it_comes_closer_though_neither_is_exact():
    def write(sources, n_best, greedy):
        texts, ones = (
            ["ls ls ls ls" if greedy else "ls a b x"] * len(sources),
            tf.ones(len(sources)),
        )
        return {"text": tf.constant(texts), "evidence": Evidence({"margin": ones}, ones)}

    task = task_of(kc.TextSettings(), Targets("exact"))
    fitted = fit_on_dev(task, write, [(str(i), "ls a b c") for i in range(200)], tries_greedy=True)
    assert (fitted.beam_gain, fitted.beam_gain_in, fitted.is_greedy) == (75 - 25, "rougeL", False)


def test_the_choice_holds_for_the_best_output_unless_a_width_is_set(tiny):
    model, sources = tiny(bare=True), tf.constant(["a b n1", "b b hi", "n2 a", "hi a b b", ""])

    def scores(n_best, **decode):
        return model.graph(kc.DecodeSettings(**decode)).outputs(sources, n_best)["score"]

    narrow, wide, listed = scores(1, beam=1), scores(1), scores(4)
    assert not np.allclose(narrow, wide)
    model.calibration = Calibration(is_greedy=True)
    traced = model.graph().traced
    assert np.allclose(traced(sources, 1)["score"], narrow, atol=1e-5)
    assert np.allclose(traced(sources, 4)["score"], listed, atol=1e-5)
    assert np.allclose(scores(1, beam=4), wide)
