import json

import numpy as np
import pytest

import keras_copy as kc
from keras_copy.data.aligned import Aligned
from keras_copy.tasks.extraction.tagger.alignment import Aligner
from keras_copy.tasks.extraction.tagger.frame import Unwritable
from keras_copy.tasks.extraction.tagger.layout import Layout
from keras_copy.tasks.extraction.tagger.places import places_in

TEXT, TEXTS = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
TRIP = {
    "type": "object",
    "properties": {"a": TEXT, "b": TEXT, "via": TEXTS, "n": {"type": "number"}},
}
SEEN = [("x y z 1", {"a": "x", "b": "y", "via": ["z"], "n": 1}), ("nothing", {})]


def aligned(vocabulary, source, target):
    """Each alignment as a letter for each token, and the labels."""
    layout = Layout.model_validate(vocabulary.targets.rules)
    [places] = places_in([source], kc.TextSettings(), layout.numbers)
    target = target if isinstance(target, str) else json.dumps(target)
    labels = Aligner(layout, vocabulary.targets.schema).labels(target, places)
    names = [".", *((slot.path or ".")[-1][0] for slot in layout.kinds[0].slots)]
    columns = labels.tags.T[: max(labels.alignments)]
    letters = [
        [names[x // 2].upper() if x % 2 else names[x // 2] for x in tags] for tags in columns
    ]
    return [*map("".join, letters)], labels


def test_a_value_that_stands_twice_has_every_place_and_two_fields_never_share_one(prepared):
    vocabulary = prepared(SEEN, TRIP).vocabulary
    for source, target, expected in [
        ("New York to New York", {"a": "New York", "b": "New York"}, ["Aa.Bb", "Bb.Aa"]),
        ("Ely or Ely", {"b": "Ely"}, ["B..", "..B"]),
        ("by Ely , Rye , Ely", {"via": ["Rye", "Ely"]}, ["...V.V"]),
        ("Elya 1,500.0 Ely −2", {"n": 1500, "a": "Ely"}, [".NA."]),
        ("从北京到京都", {"a": "北京", "b": "京都"}, [".Aa.Bb"]),
        ("Ely or Ely", Aligned.of('{"b": "Ely"}', {("b",): (7, 10)}), ["..B"]),
    ]:
        assert aligned(vocabulary, source, target)[0] == expected


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        ("to ely", {"a": "Ely"}, "not in the source"),
        ("for 2.5", {"n": 5}, "not in the source"),
        ("to Ely", {"a": "Ely", "b": "Ely"}, "overlap"),
        ("Ely Rye", {"via": ["Rye", "Ely"]}, "order"),
        ("to Ely", {"a": 1}, "breaks the schema"),
    ],
)
def test_what_cannot_be_written_has_its_reason(prepared, source, target, reason):
    with pytest.raises(Unwritable, match=reason):
        aligned(prepared(SEEN, TRIP).vocabulary, source, target)


def test_calls_own_stretches_in_their_order_and_one_with_no_values_needs_a_token(prepared):
    seen = [(source, [target]) for source, target in SEEN]
    vocabulary = prepared(seen, {"type": "array", "items": TRIP}).vocabulary
    found, labels = aligned(vocabulary, "x to y , stop , x", [{"a": "x", "b": "y"}, {}, {"a": "x"}])
    assert (found, labels.kinds) == (["A.B...A"], [1, 1, 1])
    np.testing.assert_array_equal(labels.owners, [1, 1, 1, 0, 0, 0, 3])
    assert aligned(vocabulary, "hello", [])[1].kinds == [0]
    with pytest.raises(Unwritable, match="order"):
        aligned(vocabulary, "x y", [{"a": "x"}, {}, {"a": "y"}])
