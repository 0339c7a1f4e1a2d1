"""M2 files give each sentence with its edits applied."""

import pytest


def edit(begin, end, words, annotator=0, kind="R:OTHER"):
    return f"A {begin} {end}|||{kind}|||{words}|||REQUIRED|||-NONE-|||{annotator}\n"


@pytest.mark.parametrize("name", ["a.m2", "a.txt"])
def test_edits_are_applied_for_each_annotator(write, pairs, name):
    content = (
        "S He have two cat at at home\n"
        + edit(-1, -1, "-NONE-", annotator=1, kind="noop")
        + edit(7, 7, ".")
        + edit(1, 2, "has||had")
        + edit(3, 4, "cats")
        + edit(3, 3, "small black")
        + edit(4, 5, "-NONE-")
        + edit(6, 7, "", kind="Um")
        + "\nS Fine , thanks\n\nS 我 很 很 好\nT0-A0 我 很 好\n"
        + edit(1, 2, "")
    )
    assert pairs(write(name, content.replace("\n", "\r\n"))) == [
        (
            "He have two cat at at home",
            "He has two small black cats at home .",
            "He have two cat at at home",
        ),
        ("Fine , thanks", "Fine , thanks"),
        ("我 很 很 好", "我 很 好"),
    ]


@pytest.mark.parametrize(
    "edits", [edit(0, 2, "x") + edit(1, 2, "y"), edit(2, 3, "x"), edit(2, 1, "x"), "A 0 1|||cut\n"]
)
def test_a_faulty_edit_costs_only_its_sentence(write, pairs, edits):
    first, faulty, last = pairs(write("a.m2", f"S one\n\nS a b\n{edits}\nS two\n"))
    assert (first, faulty[1:3], last) == (("one", "one"), (3, "invalid M2"), ("two", "two"))
