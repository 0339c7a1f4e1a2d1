import pytest
import tensorflow as tf

from keras_copy.text.restoring.choices import Material
from keras_copy.text.restoring.restoration import Choices, restore, to_text
from keras_copy.text.tokens.tokenizer import Tokenizer, decode_text, tokenize
from keras_copy.text.vocabulary.ids import SPECIAL_WORDS, UNK
from keras_copy.text.vocabulary.lexicon import Case, Lexicon
from keras_copy.text.vocabulary.vocabulary import Vocabulary

TOKENIZER = Tokenizer(200, 50, False, 32)
LEXICON = Lexicon(Vocabulary((*SPECIAL_WORDS, "iPad", "，"), 6, 6, translations={"chat": "cat"}))
IPAD, COMMA = 4, 5


def write(source, steps, max_characters=None, spaced=True):
    """Each step is (a source position or -1 - a word's id, its case, its gap)."""
    tokens = tokenize(decode_text(tf.constant([source]), TOKENIZER), TOKENIZER)
    ids = LEXICON.number_source(tokens)
    rows = [
        (int(ids.words[0, at]) if at >= 0 else -1 - at, max(at, -1), int(case), gap)
        for at, case, gap in steps
    ]
    words, positions, cases, gaps = tf.unstack(tf.constant([[*rows, (3, -1, 0, 0)]]), axis=-1)
    choices = Choices(words, positions, cases, gaps if spaced else None, tf.constant([len(rows)]))
    return (
        to_text(restore(choices, Material(tokens, ids, LEXICON, TOKENIZER), max_characters))[0]
        .numpy()
        .decode()
    )


def test_every_case_of_a_copied_and_of_a_generated_word():
    assert write("ＭcKay", [(0, case, 1) for case in Case]) == "ＭcKay ＭcKay mckay Mckay MCKAY"
    assert write("x", [(-1 - IPAD, case, 1) for case in Case]) == "iPad iPad ipad Ipad IPAD"
    assert write("a,", [(1, Case.SOURCE, 0), (1, Case.USUAL, 0)]) == ",，"


def test_two_numbers_never_merge_into_a_third():
    assert write("12 5 好", [(0, 0, 1), (1, 0, 0), (2, 0, 0), (1, 0, 2)]) == "12 5好\n5"


def test_a_long_run_comes_back_whole():
    assert write("Ab" * 20, [(0, 0, 0), (1, 0, 0)]) == "Ab" * 20


def test_a_pointed_word_is_translated_or_else_copied():
    steps = [(0, Case.CAPITALISED, 0), (1, Case.SOURCE, 1), (-1 - UNK, Case.UPPER, 1)]
    assert write("chat Rex", steps) == "Cat Rex <unk>"


def test_without_predicted_gaps_a_copied_run_keeps_the_sources():
    steps = [(-1 - IPAD, 0, 0), *((at, 0, 0) for at in range(6)), (-1 - COMMA, 0, 0)]
    assert write("O'Neil 3.14", steps, spaced=False) == "iPad O'Neil 3.14，"


@pytest.mark.parametrize(
    ("limit", "expected"), [(5, ""), (6, "O'Neil"), (10, "O'Neil"), (12, "O'Neil 3.14好")]
)
def test_a_character_limit_cuts_no_word(limit, expected):
    steps = [(at, 0, int(at == 3)) for at in range(8)]
    assert write("O'Neil 3.14好的", steps, limit) == expected
