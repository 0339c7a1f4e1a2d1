import random
from dataclasses import replace

import pytest
import tensorflow as tf

from keras_copy.tasks.editing import segmenting
from keras_copy.tasks.editing.learning import learn_rules
from keras_copy.tasks.editing.marks import SPACE_CODES
from keras_copy.tasks.editing.rules import EditingRules
from keras_copy.tasks.editing.segments import describe_splitting
from keras_copy.text.tokens.characters import Class, token_class
from serving.runtime.model import segments

RULES = EditingRules(longest=40, usual=24, links=("no", "不"))
BITS = [
    *"ab .  .!?\n\t,。！”)_é中文\0\u0301\u200b\u3000\ufeff\uffff😀",
    *("No", "no", "不", "Mr.", "The ", "word ", "\r\n", "1.", "x" * 30, " " * 90),
]


def split(text, rules):
    return [(a, b, stops) for a, b, (_, stops) in segments(text, describe_splitting(rules))]


def parts(text, rules=RULES):
    return [text[begin:end] for begin, end, _ in split(text, rules)]


@pytest.mark.parametrize(
    "expected",
    [
        "It rains.| |Does it?|  |“Yes!”| |So.",
        "one line|\r\n\n\t|another",
        "下雨了。||“真的吗？！”||对。",
        "Ask Dr. J. R. Ng of the U.S. Navy.",
        "1. Pay 3.50 for it... Or less.",
        "Who won? No, wait, who lost?| |Nobody.",
        "谁赢了？不对，谁输了？",
        "see fig. two. it is small.",
        "it is small. it is red.| |it is far away, as far as can be.",
        "first of all, you see,| |it goes on and on and on without end",
        "一二三四五六七八九十一二三四五六七八九十一二三||e\u0301五六七八九十一二三四五六七八九十",
    ],
)
def test_where_a_text_is_split(expected):
    assert parts(" " + expected.replace("|", "") + "\n") == expected.split("|")[::2]


def test_a_model_of_paragraphs_reads_them_whole():
    rules = replace(RULES, single_lines=False, single_sentences=False)
    assert parts("It rains. Does\nit?", rules) == ["It rains. Does\nit?"]
    assert parts("It rains. Does it rain\na lot, and all of the day?", rules) == [
        "It rains. Does it rain",
        "a lot, and all of the day?",
    ]


def test_sentences_begin_with_a_small_letter_if_training_sources_do():
    rules = learn_rules([("it rains", "It rains.")], 40)
    assert parts("it is. so be it", rules) == ["it is.", "so be it"]


def test_a_model_that_tidies_spaces_sees_those_between_sentences():
    assert parts("Yes.  It is. So.", replace(RULES, tidies_spaces=True)) == ["Yes.  It is.", "So."]


def test_only_a_cut_inside_a_sentence_leaves_a_segment_unfinished():
    text = "it is small. " + "on and " * 8 + "on. Yes."
    assert [unfinished for _, _, unfinished in split(text, RULES)] == [False, True, False, False]


def test_white_space_is_the_tokenizers():
    listed = {code for low, high in SPACE_CODES for code in range(low, high)}
    characters = [*range(0xD800), *range(0xE000, 0xFDD0), *range(0xFDF0, 0xFFFE)]
    assert listed == {code for code in characters if token_class(chr(code)) < Class.LETTER}


@pytest.mark.parametrize("rules", [RULES, EditingRules(5, 5, False, False), EditingRules(1, 1)])
def test_the_graph_splits_as_python_does_and_leaves_out_only_white_space(rules):
    draw = random.Random(0)
    texts = ["".join(draw.choices(BITS, k=draw.randrange(30))) for _ in range(150)]

    @tf.function(autograph=False)
    def graph(sources):
        documents = segmenting.Documents.of(sources)
        row, begin, end, unfinished = segmenting.split(documents, rules)
        start, none = tf.gather(documents.starts, row), tf.zeros([0], tf.int32)
        same = documents.edited(none, none, none, tf.zeros([0], tf.string))
        return (row, begin - start, end - start, unfinished), same

    found, same = graph(tf.constant(texts))
    expected = [(row, *s) for row, text in enumerate(texts) for s in split(text, rules)]
    assert list(zip(*(x.numpy().tolist() for x in found), strict=True)) == expected
    assert [text.decode() for text in same.numpy()] == texts
    assert all(0 < end - begin <= rules.longest for _, begin, end, _ in expected)
    spaces = {code: None for low, high in SPACE_CODES for code in range(low, high)}
    for text in texts:
        assert "".join(parts(text, rules)).translate(spaces) == text.translate(spaces)
