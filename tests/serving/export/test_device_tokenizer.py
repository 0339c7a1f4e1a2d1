"""The tokenizer in the real interpreter, against tokens worked out by hand and in plain Python."""

import re
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_copy.tasks.fixed_shapes import unpad
from keras_copy.text.tokens.characters import Class, fold, token_class
from keras_copy.text.tokens.keys import word_keys
from keras_copy.text.tokens.tokenizer import Gap, Shape, Tokenizer, tokenize

CHARACTERS, TOKENS, LENGTH = 64, 12, 3
PIECES = ("a", "az", "##z", "##9", "##9a", "5")
FIELDS = ("begin", "end", "word_begin", "keys", "spellings", "shapes", "gaps")
AWKWARD = "aZ9 \n\x00\x85\u0301\u200d\ufe0f\ufeff\uffff５Ａ，İßςǅ好𠀀あ👩\U000e0041\U0010fffd"
LETTERS = dict(zip(Class, " \naA0H.", strict=True))
"""The patterns below read a text with one of these in place of each character."""
WORD = {"words": r"[aA0]{1,3}|\S", "wordpiece": r"[aA0]{1,3}|\S", "spaces": r"\S{1,3}"}
SHAPES = {
    Shape.SYMBOL: r"\..*",
    Shape.HAN: r"H.*",
    Shape.CODE: r"(?=.*0).*[aA].*",
    Shape.NUMBER: r"0.*",
    Shape.CAPITALISED: r"A[^A]*",
    Shape.UPPER: r"[^a]+",
    Shape.MIXED: r".*A.*",
    Shape.LOWER: r".*",
}


@cache
def interpreter(unit):
    tokenizer = Tokenizer(CHARACTERS, TOKENS, True, LENGTH, unit, PIECES * (unit == "wordpiece"))

    @tf.function(input_signature=[tf.TensorSpec([CHARACTERS], tf.int32, "source")], autograph=False)
    def graph(source):
        tokens = tokenize(unpad(source), tokenizer)
        return {name: getattr(tokens, name) for name in (*FIELDS, "truncated")}

    convert = tf.lite.TFLiteConverter.from_concrete_functions
    flatbuffer = convert([graph.get_concrete_function()], tf.Module()).convert()
    return Interpreter(model_content=flatbuffer).get_signature_runner()


def on_device(unit, text):
    """Each token's `FIELDS`, and whether the text was truncated."""
    found = interpreter(unit)(source=np.int32([*map(ord, text.ljust(CHARACTERS, "\0"))]))
    tokens = zip(*(found[name][0].tolist() for name in FIELDS), strict=True)
    return [token for token in tokens if any(token)], found["truncated"][0]


def pieces_of(folded, begin, end):
    """The spans of a word's longest listed pieces, or its own span if they cannot make it."""
    cuts = [begin]
    while (at := cuts[-1]) < end:
        ends = [x for x in range(at + 1, end + 1) if "##" * (at > begin) + folded[at:x] in PIECES]
        if not ends:
            return [(begin, end)]
        cuts.append(ends[-1])
    return list(pairwise(cuts))


def in_python(unit, text):
    classes, folded = "".join(LETTERS[token_class(c)] for c in text), fold(text)
    spans = [
        (span, word)
        for word in re.finditer(WORD[unit], classes)
        for span in (pieces_of(folded, *word.span()) if unit == "wordpiece" else [word.span()])
    ]
    last, tokens = spans[-TOKENS:], []
    for (begin, end), word in last:
        if word.start() < last[0][0][0]:
            continue  # the rest of a word that has lost its first piece
        gap = classes[tokens[-1][1] : begin] if tokens else ""
        written = ["##" * (begin > word.start()) + folded[begin:end], text[slice(*word.span())]]
        shape = next(shape for shape, look in SHAPES.items() if re.fullmatch(look, word[0]))
        gap = Gap.NEWLINE if "\n" in gap else Gap.SPACE if gap else Gap.NONE
        tokens.append((begin, end, word.start(), *word_keys(written).tolist(), shape, gap))
    return tokens, len(spans) > TOKENS


@pytest.mark.parametrize(
    ("unit", "text", "expected"),
    [
        ("words", "O'Neil: ５00好不\u200b👩", "O ' Nei l : ５00 好 不 👩"),
        ("words", "a b c d e f g h i j k l m n", "c d e f g h i j k l m n"),
        ("spaces", "O'Neil: ５00好不\u200b👩", "O'N eil : ５00 好不 👩"),
        ("wordpiece", "AZ9 a9a ５z zz a9b", "AZ 9 a 9a ５ z zz a9b"),
        ("wordpiece", "az9" + " 5" * 11, "5 " * 11),
    ],
)
def test_hand_worked_tokens(unit, text, expected):
    tokens, _ = on_device(unit, text)
    assert [text[begin:end] for begin, end, *_ in tokens] == expected.split()


@pytest.mark.parametrize("unit", WORD)
@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    st.text(st.sampled_from(AWKWARD) | st.characters(codec="utf-8"), max_size=CHARACTERS)
    | st.lists(st.sampled_from([*AWKWARD[:5], "aZ9", "a9a "]), max_size=16).map("".join)
)
def test_the_device_finds_the_tokens_that_plain_python_does(unit, text):
    assert on_device(unit, text) == in_python(unit, text)
