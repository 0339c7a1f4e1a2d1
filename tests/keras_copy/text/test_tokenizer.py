import itertools

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_copy.text.tokens.characters import Class, fold, token_class
from keras_copy.text.tokens.keys import word_keys
from keras_copy.text.tokens.tokenizer import Gap, Shape, Tokenizer, decode_text, describe, tokenize
from keras_copy.text.tokens.words import split_words

WIDE = Tokenizer(characters=200, tokens=50, keep_end=False, token_length=32)


def tokens_of(text, tokenizer=WIDE):
    return tokenize(decode_text(tf.constant([text]), tokenizer), tokenizer)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("O'Neil paid $3.14", "O ' Neil paid $ 3 . 14"),
        ("iPhone X好不好？", "iPhone X 好 不 好 ？"),
        ("５００ml\u3000cafe\u0301", "５００ml cafe\u0301"),
        ("❤\ufe0fyou 👍🏽", "❤ \ufe0f you 👍 🏽"),
        ("\ufeffa\x00b\u200bc", "a b c"),
        ("x" * 70, f"{'x' * 32} {'x' * 32} xxxxxx"),
        (" \n", ""),
    ],
)
def test_hand_worked_tokens(text, expected):
    assert split_words([text], WIDE)[0].spelled() == expected.split()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.text(max_size=30), min_size=1, max_size=4))
def test_the_graph_splits_as_plain_python_does(texts):
    def in_run(character):
        return token_class(character) in (Class.LETTER, Class.CAPITAL, Class.DIGIT)

    for text, words in zip(texts, split_words(texts, WIDE), strict=True):
        expected = []
        for running, group in itertools.groupby(text, in_run):
            visible = [c for c in group if token_class(c) > Class.NEWLINE]
            expected += ["".join(visible)] if running else visible
        assert words.spelled() == expected


def test_the_table_folds_every_code_point_as_python_does():
    codes = np.arange(0x20000, dtype=np.int32)
    _, folded, capitals = describe(tf.constant(codes))
    expected = fold("".join(map(chr, codes)))
    assert "".join(map(chr, folded.numpy())) == expected
    assert fold("".join(map(chr, capitals.numpy()))) == expected == fold(expected)


def test_matching_ignores_case_and_width():
    tokens = tokens_of("ＩＢＭ ibm Ibm ， ,")
    assert tokens.keys[0].numpy().tolist() == word_keys(["ibm"] * 3 + [","] * 2).tolist()
    assert len(set(tokens.spellings[0].numpy())) == 5


def test_shapes_and_gaps():
    tokens = tokens_of("  the Cat,IBM \n McKay 42 G9910好")
    shapes = "LOWER CAPITALISED SYMBOL UPPER MIXED NUMBER CODE HAN"
    assert [Shape(x).name for x in tokens.shapes[0].numpy()] == shapes.split()
    gaps = "NONE SPACE NONE NONE NEWLINE SPACE SPACE NONE"
    assert [Gap(x).name for x in tokens.gaps[0].numpy()] == gaps.split()


@pytest.mark.parametrize(
    ("characters", "keep_end", "expected"),
    [(99, False, "一 two"), (99, True, "three four"), (3, False, "一 t"), (4, True, "four")],
)
def test_truncation_keeps_the_configured_side(characters, keep_end, expected, eager):
    tokenizer, text = Tokenizer(characters, 2, keep_end, 32), "一 two three four"
    assert split_words([text, "a"], tokenizer)[0].spelled() == expected.split()
    assert tokens_of(text, tokenizer).truncated[0]
    assert not tokens_of("a.", tokenizer).truncated[0]
