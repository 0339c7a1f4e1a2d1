import pytest

from keras_copy.confidence.calibration import Calibration
from pipeline.evaluation.confidence import explain_confidence, judge_confidence
from serving.runtime.prediction import Prediction


def described(right, wrong, threshold=None):
    confidences = (0.9,) * right + (0.2,) * wrong
    outcomes = (True,) * right + (False,) * wrong
    return Calibration(
        right_if="json_match", right=outcomes, confidences=confidences, held_out=confidences
    ).describe(threshold)


def test_test_rows_are_judged_as_the_dev_rows_were_but_for_the_declined():
    predictions = [
        Prediction('{"b": 2, "a": 1}', 0, False, (), confidence=0.8),
        Prediction('{"a": 1}', 0, False, (), confidence=0.6),
        Prediction("", 0, False, (), declined=True, confidence=0.1),
    ]
    judged = judge_confidence(described(3, 1, 0.5), predictions, ['{"a":1,"b":2}'] * 3)
    found = judged["test"]
    assert "66.7% of the test rows, and 50.0% of those" in explain_confidence(judged)[-1].text
    assert (found["rows"], found["declined"], found["error"]) == (2, 1, pytest.approx(0.4))


@pytest.mark.parametrize(
    ("right", "wrong", "warning"),
    [
        (0, 0, "only a guess"),
        (15, 5, "too few dev rows to promise"),
        (498, 2, "Too few dev outputs were wrong"),
        (0, 500, "Too few dev outputs were right"),
        (400, 100, None),
    ],
)
def test_what_the_dev_rows_cannot_promise_is_said(right, wrong, warning):
    warnings = [note.text for note in explain_confidence(described(right, wrong)) if note.warns]
    assert [warning in text for text in warnings] == [True] * bool(warning)


def test_a_threshold_comes_with_its_cost():
    text = explain_confidence(described(20, 5, threshold=0.5))[-1].text
    assert all(x in text for x in ("0.500", "answers 80.0%", "100.0% of those", "at least 86.1%"))
