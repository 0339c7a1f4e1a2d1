"""A number is copied whole or not at all, and its marks mean what the pairs show."""

import json
import random
from dataclasses import replace

import pytest
import tensorflow as tf

from keras_copy.settings import TextSettings
from keras_copy.text.restoring.choices import Choices, Material
from keras_copy.text.restoring.restoration import restore, to_text
from keras_copy.text.tokens.numbers import JOINERS, NumberStyle
from keras_copy.text.tokens.tokenizer import Tokenizer, decode_text, tokenize
from keras_copy.text.tokens.words import split_words
from keras_copy.text.vocabulary.ids import BYTE_WORDS, END, SPECIAL_WORDS
from keras_copy.text.vocabulary.lexicon import Case, Lexicon
from keras_copy.text.vocabulary.number_style import number_style
from keras_copy.text.vocabulary.targets import Targets
from keras_copy.text.vocabulary.vocabulary import Vocabulary

WORDS = (*SPECIAL_WORDS, *BYTE_WORDS, ".", "-", "5")
VOCABULARY = Vocabulary(WORDS, len(WORDS), len(WORDS), lossless=True)
TOKENIZER = Tokenizer.for_source(TextSettings(), lossless=True)


def write(source, script, joiners=JOINERS):
    """In the script, a number copies that token, a text is generated, and " " is a gap."""
    lexicon = Lexicon(replace(VOCABULARY, targets=Targets(numbers=NumberStyle(joiners))))
    tokens = tokenize(decode_text(tf.constant([source]), TOKENIZER), TOKENIZER)
    ids, rows = lexicon.number_source(tokens), []
    for before, step in zip([None, *script], script, strict=False):
        if isinstance(step, int):
            rows.append((int(ids.words[0, step]), step, Case.SOURCE.value, int(before == " ")))
        elif step != " ":
            rows.append((WORDS.index(step), -1, Case.USUAL.value, int(before == " ")))
    words, positions, cases, gaps = tf.unstack(tf.constant([[*rows, (END, -1, 0, 0)]]), axis=-1)
    choices = Choices(
        words, positions, cases, gaps, tf.constant([len(rows)]), copied=positions >= 0
    )
    return restore(choices, Material(tokens, ids, lexicon, TOKENIZER))


def text(*arguments):
    return to_text(write(*arguments))[0].numpy().decode()


@pytest.mark.parametrize(
    ("source", "script", "expected"),
    [
        ("pay $1,250.00 now", [0, " ", 6, " ", 7], "pay 1,250.00 now"),
        ("pay $1,250.00 now", [1, 2, 3, 4], "$1,250.00"),
        ("at −5 or .5", [2, " ", 5], "−5 .5"),
        ("共１，５００元", [1, 4], "１，５００元"),
        ("1.5万", [0, 1, 2], "1.5万"),
        ("2.5", [0, " ", 2], "2.5"),
        ("2.5", [0, 2], "2.5"),
        ("3-5 in 2013，2014", [2, " ", 4], "5 2013"),
        ("1,500", [0, 2], "1500"),  # Its value is kept.
        ("2,5", [0, ".", 2], "2.5"),
        ("−5", ["-", 1], "-5"),
        ("1,500,000", [0, ".", "5"], "1.5"),  # It is worded, and not copied.
        ("7", ["-", 0], "-7"),
    ],
)
def test_what_is_copied_from_a_part_of_a_number(source, script, expected):
    assert text(source, script) == expected


def test_a_mended_number_has_its_whole_span_and_other_marks_part_numbers():
    restored = write("pay 1,250", [3])
    assert (int(restored.begin[0, 0]), int(restored.end[0, 0])) == (4, 9)
    assert text("rooms 3,4", [3], ".") == "4"


@pytest.mark.parametrize(("spaces", "shortened"), [(31, False), (32, True)])
def test_white_space_that_has_no_room_is_flagged(spaces, shortened):
    restored = write("a\n" + " " * spaces + "b", [0, " ", 1])
    assert restored.shortened[0].numpy().tolist() == [False, shortened, False]


def test_python_finds_the_numbers_that_the_graph_does(eager):
    draw, parts = random.Random(0), ["1", "250", "，", *",.'-+ 万%和"]
    texts = ["x " + "".join(draw.choices(parts, k=6)) for _ in range(500)]
    for source, words in zip(
        texts, split_words(texts, TOKENIZER._replace(joiners=JOINERS)), strict=True
    ):
        spans = zip(words.begin, words.end, strict=True)
        numbers = [(a, b) for a, b in spans if any(map(str.isdigit, source[a:b]))]
        assert [found.span() for found in NumberStyle().find(source)] == numbers, source


@pytest.mark.parametrize(
    ("rows", "decimal", "lost"),
    [
        ({"1,500": 1500, "2.5": 2.5}, ".", ""),
        ({"1.500": 1500, "2,5": 2.5}, ",", ""),
        ({"1,500": 1500, "2,5": 2.5}, "", ""),
        ({"3,4": [3, 4], "5,6": [5, 6], "2.5": 2.5}, ".", ","),
        ({"-3": "3", "-4": "4", "1,500": "1,500"}, ".", "-"),
    ],
)
def test_the_pairs_tell_what_marks_mean(rows, decimal, lost):
    style = number_style([(f"take {x} now", json.dumps({"n": n})) for x, n in rows.items()])
    assert style == NumberStyle(JOINERS.replace(lost, ""), decimal)
