import random

import pytest

from pipeline.evaluation.edits import edit_scores, edits_between
from pipeline.evaluation.mistakes import of_edits, of_wording

SOURCE, TARGET = "she go to the the market", "She goes to the market"


def test_scores_by_hand():
    sources = ["he go to to school now", "我门去学校", "all is well"]
    targets = ["he goes to school now.", "我们去学校", "all is well"]
    outputs = ["he go to to school now.", "我们去学校", "all was well"]
    wanted = sum(map(len, map(edits_between, sources, targets)))
    found = edit_scores(outputs, targets, sources)
    precision, recall = 2 / 3, 2 / wanted
    assert wanted in (3, 4)  # Either "to" may be the one that goes.
    assert [*found.values()] == pytest.approx(
        [100 * precision, 100 * recall, 125 * precision * recall / (precision / 4 + recall)]
    )


def test_doing_nothing_recalls_nothing():
    assert [*edit_scores([SOURCE], [TARGET], [SOURCE]).values()] == [100, 0, 0]


def test_there_are_edits_exactly_where_the_texts_differ():
    draw = random.Random(0)
    for _ in range(500):
        one, other = ("".join(draw.choices("ab 中\n.", k=draw.randrange(5))) for _ in range(2))
        assert bool(edits_between(one, other)) == (one != other)
    assert not edits_between("cafe\u0301", "caf\u00e9")


@pytest.mark.parametrize(
    ("output", "kind"),
    [
        ("a b c d e", "leaves faulty text as it is"),
        ("A b c d e", "misses some of the edits"),
        ("A b C d E", "makes an edit too many"),
        ("A b c d X", "writes a wrong replacement"),
        ("a b C d e", "edits the wrong words"),
    ],
)
def test_kinds_of_wrong_edits(output, kind):
    assert of_edits("a b c d e", "A b c d E", output) == kind


@pytest.mark.parametrize(
    ("output", "kind"),
    [
        ("acme buys bolt, now", "differs only in case, spacing or marks"),
        ("Bolt buys Acme now", "has the right words in another order"),
        ("Acme buys 5 now", "invents a number"),
        ("Acme buys Bolt", "leaves words out"),
        ("Acme buys Bolt right now", "adds words"),
        ("Acme sells Bolt now", "has other words"),
    ],
)
def test_kinds_of_wrong_wording(output, kind):
    assert of_wording("Acme is buying Bolt", "Acme buys Bolt now", output) == kind
