import random

import pytest

from keras_copy.confidence.correctness import CRITERIA
from keras_copy.settings import DecodeSettings, TextSettings
from keras_copy.tasks.text_task import task_of
from keras_copy.text.vocabulary.targets import Targets, target_kind
from pipeline.metrics import row_scores

STORY = [("Rain fell for days on the coast, and two roads closed.", "Floods shut roads again")]


def criterion(pairs, outputs, editing=False, **decode):
    targets = Targets(target_kind(pairs))
    task = task_of(TextSettings(editing=editing), targets, DecodeSettings(**decode))
    return task.right_if(outputs, [target for _, target in pairs])


@pytest.mark.parametrize(
    ("pairs", "output", "expected"),
    [
        ([("set a timer", '{"name": "timer"}')], "", "json_match"),
        ([("she go home now", "she goes home now")], "", "exact_text"),
        ([("my order number is, I think, 71", "71")], "", "exact_text"),
        (STORY, "Rain shuts roads again", "rougeL"),
        (STORY, "Floods shut roads again", "exact_text"),
    ],
)
def test_the_criterion_follows_the_targets(pairs, output, expected):
    assert criterion(pairs, [output]) == expected


def test_free_text_is_right_from_the_rouge_that_evaluate_reports():
    draw = random.Random(0)
    words = ["a", "B", "b", "cd", "好", ","]
    texts = [" ".join(["x", *draw.choices(words, k=draw.randrange(8))]) for _ in range(400)]
    outputs, targets = texts[:200], texts[200:]
    expected = row_scores(outputs, [[target] for target in targets])["rougeL"] > 49.999
    assert list(map(CRITERIA["rougeL"].is_right, outputs, targets)) == expected.tolist()
    assert 50 < expected.sum() < 150


def test_an_edit_of_case_alone_is_judged_exactly():
    pairs = [("HELLO ANN HOW ARE YOU", "Hello Ann, how art thou?")] * 3
    outputs = [source for source, _ in pairs]
    assert criterion(pairs, outputs) == "rougeL"
    assert criterion(pairs, outputs, editing=True) == "exact_text"
    assert criterion(pairs, outputs, pattern=".*") == "exact_text"
