"""The CRF and the segmenter against a list of every path."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import logsumexp

from keras_copy.ops.loops import IN_ARRAYS
from keras_copy.tasks.extraction.tagger import crf
from keras_copy.tasks.extraction.tagger.calls import Segmenter
from keras_copy.tasks.extraction.tagger.decoding import span_log_probs
from keras_copy.tasks.extraction.tagger.spans import Spans

LENGTHS, LABELS = [5, 1, 3], 3


def random_scores(seed):
    draw = np.random.default_rng(seed)
    parts = [draw.normal(0, 2, (len(LENGTHS), 6, LABELS)) for _ in range(3)]
    parts.append(draw.normal(0, 2, (len(LENGTHS), LABELS, LABELS)))
    return crf.Scores(*(tf.constant(x, tf.float32) for x in parts), tf.constant(LENGTHS))


def every_path(scores, row):
    """{((first, last, label), ...): score}"""
    token, begin, end, steps = (x.numpy()[row] for x in scores[:4])
    length, found = int(scores.lengths[row]), {}
    for cuts in itertools.product([False, True], repeat=length - 1):
        firsts = [0, *(at for at, is_cut in enumerate(cuts, 1) if is_cut)]
        edges = [*zip(firsts, [*(at - 1 for at in firsts[1:]), length - 1], strict=True)]
        for labels in itertools.product(range(LABELS), repeat=len(edges)):
            spans = tuple((*edge, x) for edge, x in zip(edges, labels, strict=True))
            found[spans] = sum(steps[pair] for pair in itertools.pairwise(labels)) + sum(
                begin[a, x] + token[a : b + 1, x].sum() + end[b, x] for a, b, x in spans
            )
    return found


@pytest.mark.parametrize("seed", range(3))
def test_the_best_path_and_the_probabilities_are_those_of_an_exhaustive_search(seed):
    scores = random_scores(seed)
    sweeps, best = crf.Sweeps.of(scores, IN_ARRAYS), crf.best_path(scores, IN_ARRAYS)
    own_score = crf.path_scores(scores, crf.Path(*(x[:, None] for x in best)))[:, 0]
    of_spans = span_log_probs(sweeps, best, Spans.of(best))
    for row, length in enumerate(LENGTHS):
        paths = every_path(scores, row)
        total, top = logsumexp([*paths.values()]), max(paths, key=paths.get)
        assert float(sweeps.log_total[row]) == pytest.approx(total, abs=1e-4)
        assert float(own_score[row]) == pytest.approx(paths[top], abs=1e-4)
        assert [*best.labels[row, :length]] == [x for a, b, x in top for _ in range(a, b + 1)]
        assert [*np.flatnonzero(best.begins[row])] == [a for a, _, _ in top]
        for index, span in enumerate(span for span in top if span[2]):
            having = logsumexp([score for path, score in paths.items() if span in path])
            assert float(of_spans[row, index]) == pytest.approx(having - total, abs=1e-4)


def test_the_gradient_of_the_total_is_its_slope():
    scores, weights = random_scores(0), np.array([1.0, -2.0, 0.5], "float32")
    with tf.GradientTape() as tape:
        tape.watch(scores[:4])
        total = tf.reduce_sum(weights * crf.log_total(scores))
    for part, gradient in zip(scores._fields, tape.gradient(total, scores[:4]), strict=False):
        way = np.random.default_rng(1).normal(size=gradient.shape).astype("float32")
        moved = [scores._replace(**{part: getattr(scores, part) + x * way}) for x in (0.01, -0.01)]
        up, down = (
            weights @ [logsumexp([*every_path(x, row).values()]) for row in range(3)] for x in moved
        )
        assert np.sum(gradient * way) == pytest.approx((up - down) / 0.02, abs=0.02), part


def test_a_list_of_kinds_has_the_probability_of_all_its_boundaries_together():
    segmenter = Segmenter(LABELS)
    scores = segmenter(tf.random.stateless_normal((3, 6, 4), (0, 1)), tf.constant(LENGTHS))
    kinds, owners = [[2, 2, 1], [0, 0, 0], [1, 2, 0]], np.zeros((3, 6), "int32")
    count, owners[0, 2:4] = [3, 1, 2], 2
    calls, taught = segmenter.taught(scores, *map(tf.constant, (kinds, count, owners)))
    free = segmenter.log_prob(scores, calls, IN_ARRAYS)
    for row in range(3):
        paths = every_path(scores, row)
        total = logsumexp([*paths.values()])
        alike = {p: x for p, x in paths.items() if [s[2] for s in p] == kinds[row][: count[row]]}
        owning = {p: x for p, x in alike.items() if row or (p[1][0] <= 2 and p[1][1] >= 3)}
        assert float(free[row]) == pytest.approx(logsumexp([*alike.values()]) - total, abs=1e-4)
        assert float(taught[row]) == pytest.approx(logsumexp([*owning.values()]) - total, abs=1e-4)
        best = max(owning, key=owning.get)
        assert [*calls.first[row, : count[row]]] == [first for first, _, _ in best]
        assert sum(calls.lengths[row]) == LENGTHS[row]
