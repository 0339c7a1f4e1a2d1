"""Models of point sets. Untrained weights try the constraints hardest."""

from functools import cache

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from keras_copy import DecodeSettings
from keras_copy.tasks.points.examples import make_example, target_positions
from keras_copy.tasks.points.model import build_point_model
from keras_copy.text.vocabulary.ids import START
from pipeline.config import load_config, read_preset
from pipeline.tasks.points import scores as point_scores
from pipeline.tasks.points import solved_sets as point_sets
from pipeline.tasks.points.files import Instance

TASKS = ("hull", "delaunay", "tsp")
FIVE = np.array([[0.4, 0.3], [1, 1], [0, 0], [1, 0], [0, 1]])


@cache
def untrained(task, preset=None):
    sizes = dict.fromkeys(["encoder_size", "decoder_size", "attention_size"], 8)
    changes = {"task": task, "data": {"train": "-"}, "model": sizes}
    config = load_config(read_preset(preset or task), changes)
    return build_point_model(task, config.points, config.model)


def batch_of(model, points):
    positions = target_positions(
        model.task, points, point_sets.SOLVERS[model.task](points), model.points
    )
    return {name: x[None] for name, x in make_example(points, positions).items()}


@pytest.mark.parametrize("task", TASKS)
def test_the_order_that_is_learned_is_the_same_solution(task):
    settings = untrained(task).points
    for instance in point_sets.generate(task, 50, (3, 12)):
        indices = target_positions(task, instance.points, instance.indices, settings) + 1
        assert point_scores.score(task, [indices.tolist()], [instance])["accuracy"] == 100


@pytest.mark.parametrize(
    ("task", "preset"), [*((task, None) for task in TASKS), ("hull", "pointer-network")]
)
def test_steps_give_the_scores_of_teacher_forcing(task, preset):
    model = untrained(task, preset)
    batch = batch_of(model, FIVE)
    memory, targets = model.encode(batch), batch["target_words"].numpy()[0]
    step, state = model.stepper(memory, 1, len(targets))
    found = []
    for index, last in enumerate([START, *targets[:-1]]):
        candidates, state = step(tf.constant([[last]], tf.int32), state, tf.constant(index))
        assert_allclose(np.exp(candidates.log_prob).sum(), 1, atol=1e-4)
        found.append(candidates.log_prob[0, 0, targets[index]])
    assert_allclose(found, model(batch)[0], atol=1e-4)


@pytest.mark.parametrize("task", TASKS)
def test_moving_turning_and_scaling_a_set_changes_no_score(task):
    model, points = untrained(task), np.random.default_rng(0).random((7, 2))
    batch = batch_of(model, points)
    moved = tf.constant([points @ np.array([[0.6, 0.8], [-0.8, 0.6]]) * 5000 + 70], tf.float32)
    assert_allclose(model(batch | {"source_points": moved}), model(batch), atol=1e-2)


@pytest.mark.parametrize("task", TASKS)
def test_every_answer_is_well_formed_and_a_bad_row_gets_none(task):
    points = np.random.default_rng(0).random((40, 9, 2)).astype("float32")
    counts = np.int32([2, 10, 5, *(3 + row % 7 for row in range(37))])
    points[2, 0, 0], points[3], points[4, :, 1] = np.nan, 0.5, 0  # not finite; one point; a line
    graph = untrained(task).graph(DecodeSettings(beam=2), {"max_points": 9})
    found = graph(tf.constant(points), tf.constant(counts))
    rows = [row[row > 0].tolist() for row in found["indices"].numpy()]
    assert rows[:3] == [[], [], []]
    assert np.isfinite(found["score"]).all()
    for indices, count in zip(rows[3:], counts[3:], strict=True):
        assert point_scores.is_well_formed(task, indices, count)
    if task == "hull":
        sets = [Instance(p, point_sets.hull(p)) for p in points[counts == 9]]
        answers = [row for row, count in zip(rows, counts, strict=True) if count == 9]
        assert point_scores.score(task, answers, sets)["accuracy"] < 50, (
            "the rules must not solve it"
        )
