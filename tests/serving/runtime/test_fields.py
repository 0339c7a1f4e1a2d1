import json
import re
from dataclasses import replace

import pytest

from serving.runtime.prediction import Field, Prediction, Token

SOURCE = 'tell Al and Bo: say "hi"\tnow, 5 times'


def read_fields(text, tokens):
    return Prediction(text, 0, False, tuple(Token(x, 1, span) for x, span in tokens)).fields


def fields_of(value, moved=()):
    """Every token that the source has is copied from there, but for those that are `moved`."""
    text = json.dumps(value)
    spans = {word[0]: word.span() for word in re.finditer(r"\w+", SOURCE)} | dict(moved)
    quotes = (quote.span() for quote in re.finditer('"', SOURCE))
    tokens = [t for t in re.findall(r"\\.|\w+|\S", text) if t != "\\t"]
    return read_fields(text, [(t, next(quotes) if t == '\\"' else spans.get(t)) for t in tokens])


def test_each_field_has_its_path_its_value_and_its_span():
    said = 'say "hi"\tnow'
    value = {"to": ["Al", {"": "Bo"}, []], "a]": {}, "text": said, "n": 5, "x": None, "y": ","}
    found = fields_of(value)
    assert [(f.name, f.value, f.span and SOURCE[slice(*f.span)]) for f in found] == [
        ("to[0]", "Al", "Al"),
        ("to[1].", "Bo", "Bo"),
        ("text", said, said),
        ("n", 5, "5"),
        ("x", None, None),
        ("y", ",", None),
    ]


@pytest.mark.parametrize(
    ("text", "moved"), [("Al Bo", {}), ("and Al", {}), ("Al and Bo", {"and": None}), ("", {})]
)
def test_a_field_that_is_not_one_run_of_the_source_has_no_span(text, moved):
    assert fields_of([text], moved) == (Field((0,), text, None),)


def test_a_prediction_has_a_value_and_fields_unless_it_is_declined():
    answer = Prediction('{"to": "Al"}', -0.1, False, (Token("Al", 1.0, (5, 7)),))
    assert (answer.value, answer.fields) == ({"to": "Al"}, (Field(("to",), "Al", (5, 7)),))
    for other in (replace(answer, declined=True), replace(answer, text="Al")):
        assert (other.value, other.fields) == (None, ())


def test_escapes_and_text_without_tokens():
    source, marks = '"a\\\x01', [("[", None), ('"', None)]
    one, two = ("\\", None), ("", None)
    tokens = [*marks, one, ('"', (0, 1)), ("a", (1, 2)), two, one, ("\\", (2, 3)), ("\x01", (3, 4))]
    assert read_fields(json.dumps([source]), tokens)[0].span == (0, 4)
    assert read_fields('["a00"]', [*marks, ("a", (0, 1))])[0].span is None


@pytest.mark.parametrize("text", ["", "5", '{"a": ', "[" * 100_000])
def test_other_text_has_no_fields(text):
    assert read_fields(text, []) == ()
