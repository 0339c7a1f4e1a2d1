import random
import re

import pytest
import tensorflow as tf

import keras_copy as kc
from keras_copy.text.tokens.number_codes import as_json
from keras_copy.text.tokens.numbers import JOINERS, NumberStyle
from keras_copy.text.tokens.tokenizer import Tokenizer
from keras_copy.text.tokens.words import split_words

JSON_NUMBER = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?"


@pytest.mark.parametrize(
    ("decimal", "read"),
    [
        (
            ".",
            {"1,500": "1500", "−5": "-5", "+.50": "0.50", "007": "7", "１，２００．５": "1200.5"},
        ),
        (
            ".",
            {"1'000'000": "1000000", "2,5": None, "1234,567": None, "1.2.3": None, "0,500": None},
        ),
        (",", {"1.500": "1500", "2,5": "2.5", "1.500,25": "1500.25", "2.5": None}),
        ("", {"1.500": None, "1,500": None, "1500": "1500", "3万": None}),
    ],
)
def test_a_number_is_read_by_the_decimal_mark(decimal, read):
    assert {text: NumberStyle(decimal=decimal).as_json(text) for text in read} == read


@pytest.mark.parametrize("decimal", [".", ",", ""])
def test_the_graph_reads_numbers_alike(decimal):
    draw, style = random.Random(0), NumberStyle(decimal=decimal)
    parts = ["0", "0", "1", "25", "000", "307", ",", ".", "'", "-", "+", "x"]
    texts = ["".join(draw.choices(parts, k=draw.randint(1, 5))) for _ in range(4000)]
    codes = tf.constant([[[*map(ord, text.ljust(16, "\0"))] for text in texts]])
    found = ["".join(map(chr, x[x > 0])) for x in as_json(codes, style).numpy()[0]]
    found = [text if re.fullmatch(JSON_NUMBER, text) else None for text in found]
    assert {a: b for a, b in zip(texts, found, strict=True) if b != style.as_json(a)} == {}
    assert 500 < sum(map(bool, found)) < 3500


def test_with_joiners_a_number_is_one_token(eager):
    tokenizer = Tokenizer.for_source(kc.TextSettings(), lossless=True)._replace(joiners=JOINERS)
    text = "$1,250.00, -5 to 3-4 (−.5) No.7 A-1 1.5万 2013，2014 １，５００."
    expected = "$ 1,250.00 , -5 to 3 - 4 ( −.5 ) No . 7 A - 1 1.5万 2013 ， 2014 １，５００ ."
    assert split_words([text], tokenizer)[0].spelled() == expected.split()
