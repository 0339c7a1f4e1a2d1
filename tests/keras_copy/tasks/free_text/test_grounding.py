"""Untrained models that sample write every wrong thing that the rules let through."""

import random
import re

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import keras_copy as kc
from keras_copy.text.tokens.characters import fold
from keras_copy.text.tokens.compounds import TokenFlags, number_joins
from keras_copy.text.tokens.keys import token_codes
from keras_copy.text.tokens.tokenizer import Tokenizer, decode_text, tokenize
from keras_copy.text.vocabulary.ids import BYTE_IDS, BYTE_WORDS, SPECIAL_WORDS
from pipeline.evaluation.faithfulness import invented, numbers
from pipeline.metrics import tokenize as words

TOKENIZER = Tokenizer.for_source(kc.TextSettings())
NUMBERS = {
    "pi is 3.14.": ["3.14"],
    "from -5 to 5": ["-5", "5"],
    "$1,299.00, or .5": ["1,299.00", ".5"],
    "５００ml装": ["500ml"],
    "约1.5万人，3千万亿": ["1.5万", "3千万"],
    "the SM-G9910's box": ["sm-g9910"],
    "1986/87, 7-12 and 9:30": ["1986/87", "7-12", "9:30"],
    "5%-10%, a 10-year bond": ["5", "10", "10"],
    "2019，2020": ["2019", "2020"],
    "no digits, 三百": [],
}
PIECES = [
    "3",
    "14",
    "15",
    "5",
    "G9910",
    "SM",
    "５００ml",
    ".",
    ".",
    ",",
    "-",
    "万",
    "，",
    "%",
    " ",
    " ",
]
COMMON = (
    ".",
    ",",
    "-",
    "'",
    "万",
    "3",
    "15",
    "sm",
    "the",
    "of",
    "bank",
    "周",
    "杰",
    "伦",
    "o",
    "uk",
)
RARE = ("Japan", "Neil")
VOCABULARY = kc.Vocabulary(
    (*SPECIAL_WORDS, *COMMON, *RARE),
    needed=22,
    generable=22,
    frequencies=(0,) * 4 + (99,) * len(COMMON) + (3,) * len(RARE),
)
SIZES = {f"{part}_size": 8 for part in ("embedding", "encoder", "decoder", "attention", "head")}


@tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
def joins(texts):
    tokens = tokenize(decode_text(texts, TOKENIZER), TOKENIZER)
    look = TokenFlags.of(token_codes(tokens.text.codes, tokens.begin, tokens.end, 32), tokens.gaps)
    return tokens.begin[0], tokens.end[0], number_joins(look)[0], look.has_digit[0]


def numbers_in_graph(text):
    units = []
    for begin, end, joined, digit in zip(*(x.numpy() for x in joins([text])), strict=True):
        first, had_digit = units.pop()[::2] if joined else (begin, False)
        units.append((first, end, had_digit or digit))
    return [fold(text[begin:end]) for begin, end, digit in units if digit]


def model(mechanism="pointer-generator", vocabulary=VOCABULARY, text=None, spelling=True):
    """With none of the parts that only make a model wiser, since the rules are what is tried."""
    off = dict.fromkeys(["repeats", "token_features", "match_features"], False)
    off |= dict.fromkeys(["self_attention_layers", "selection_loss", "language_loss"], 0)
    settings = kc.ModelSettings(
        mechanism=mechanism, spelling=spelling, selective_read="none", **SIZES, **off
    )
    built = kc.build_model(vocabulary, text, settings)
    built.head.set_weights([0.2 * weight for weight in built.head.get_weights()])  # no favourites
    return built


def sample(model, sources, **decode):
    decode = {"beam": 1, "top_k": 100, "min_length": 6, "max_length": 9} | decode
    graph = model.graph(kc.DecodeSettings(**decode))
    outputs = graph.answer(graph.outputs, tf.constant(sources), ["text"])  # op by op: no trace
    return [text.decode() for text in outputs["text"].numpy()]


def varied(source, count=300):
    """Sampling is seeded by the source, so each copy gets an ending of its own."""
    return [f"{source} {'!' * (i % 20)}{'?' * (i // 20)}" for i in range(count)]


@pytest.mark.parametrize("text", NUMBERS)
def test_what_a_number_is(text):
    assert numbers_in_graph(text) == numbers(text) == NUMBERS[text]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*PIECES, "好", "é", ":", ")", "–"]), max_size=10).map("".join))
def test_the_graph_and_the_pattern_find_the_same_numbers(text):
    assert numbers_in_graph(text) == numbers(text)


@pytest.mark.parametrize(
    ("mechanism", "spelling", "decode"),
    [
        ("pointer-generator", True, {}),
        ("pointer-softmax", False, {"block_ngrams": 1, "max_characters": 12}),
        ("none", True, {"top_k": 0, "beam": 3}),
    ],
)
def test_no_output_has_a_number_that_its_source_lacks(mechanism, spelling, decode):
    draw, untrained = random.Random(0), model(mechanism, spelling=spelling)
    sources = [*NUMBERS, *("".join(draw.choices(PIECES, k=12)) for _ in range(700))]
    if "beam" in decode:  # A search takes only what is likeliest, so let that be a number.
        untrained.head.word_layer.bias.assign([word == "3" for word in VOCABULARY.words])
    outputs = sample(untrained, sources, ground="numbers", **decode)
    for source, output in zip(sources, outputs, strict=True):
        assert set(numbers(output)) <= set(numbers(source)), (source, output)
    assert any(map(numbers, outputs))
    assert invented(sample(untrained, sources, **decode), sources, (), ())["invented_numbers"] > 5


def test_every_true_number_can_still_be_written():
    wanted = ["-5", "3.14", "3", "1,299.00", "500ml", "1.5万", "sm-g9910"]
    sources = varied("-5 3.14 3 1,299.00 ５００ml 1.5万 SM-G9910", 600)
    sources += varied("SM-G9910")  # which chance seldom puts together among so many others
    outputs = sample(model("pointer"), sources, ground="numbers")
    assert {number for output in outputs for number in numbers(output)} == set(wanted)


def test_names_are_whole_or_absent():
    names = ["周杰伦", "Bank of Xanadu", "the UK"]
    sources = varied("Zed O'Neil 听周杰伦 at Bank of Xanadu", 240)
    sources += varied("O'Neil", 40)
    decode = {"ground": "names", "names": names, "min_length": 10, "max_length": 10}
    written = (sample(model(head), sources, **decode) for head in ("pointer-generator", "pointer"))
    outputs = [[" ".join(words(output)) for output in part] for part in written]
    named = " | ".join(output for part in outputs for output in part[:240])
    unnamed = " | ".join(output for part in outputs for output in part[240:])
    wholes = ["o ' neil", "周 杰 伦", "bank of xanadu", "zed"]
    assert all(whole in named + unnamed for whole in wholes)
    rest = re.sub("|".join(wholes), "_", named)
    assert not re.search("neil|[周杰伦]|bank|xanadu|japan|the uk", rest)
    assert {"of", "the", "uk"} <= set(rest.split())
    assert not re.search("(?<!o ' )neil|周 杰 伦|japan|the uk", unnamed)


def test_all_lets_only_the_sources_words_and_marks_through():
    outputs = sample(model(), varied("the 周 3.14"), ground="all")
    written = {word for output in outputs for word in words(output)}
    assert {word for word in written if word.isalnum()} == {"the", "周", "3", "14"}
    assert "," in written


def test_a_declined_row_gives_its_source_or_nothing():
    untrained, briefly = model(), {"min_length": 1, "max_length": 1, "min_score": 0}
    assert sample(untrained, ["3.14"], **briefly) == ["3.14"]
    assert sample(untrained, ["3.14"], **briefly, fallback="nothing") == [""]


def test_a_phrase_with_no_words_is_refused():
    with pytest.raises(ValueError, match="visible characters"):
        kc.DecodeSettings(ground="names", names=[" "])


@pytest.mark.parametrize("keep", ["start", "end"])
def test_a_number_that_truncation_cuts_is_never_written(keep):
    text = kc.TextSettings(max_source_tokens=8, keep=keep)
    sides = [(f"{'a ' * count}7 b", "1,299.00") for count in range(1, 6)]
    sources = [" ".join(side if keep == "start" else side[::-1]) for side in sides]
    sources += [f"1,299.00 b 7{' a' * count}" for count in range(1, 6)]
    sources = [source.replace("b", letter) for source in sources for letter in "bcdefghi"]
    outputs = sample(model("pointer", text=text), sources, ground="numbers")
    assert {"7"} <= {n for output in outputs for n in numbers(output)} <= {"7", "1,299.00"}


@pytest.mark.parametrize("unit", ["wordpiece", "characters"])
def test_pieces_spell_no_new_number_or_name(unit):
    pieces = ("1", "19", "a", "ne", "##1", "##9", "##8", "##a", "##il", "##th")
    vocabulary = kc.Vocabulary(
        (
            *SPECIAL_WORDS,
            *(p for p in pieces if unit == "wordpiece" or len(p.strip("#")) == 1),
            ".",
        ),
        needed=11,
        generable=11,
        unit=unit,
        pieces=pieces if unit == "wordpiece" else (),
    )
    cutting = model(vocabulary=vocabulary, text=kc.TextSettings(unit=unit))
    sources = varied("Neil 1988 a1a 1.9")
    free, grounded, named = (
        sample(cutting, sources, ground=g) for g in ("none", "numbers", "names")
    )
    given = {"1988", "a1a", "1.9"}
    assert {n for text in free for n in numbers(text)} - given
    assert {n for text in grounded for n in numbers(text)} == given
    assert {w for text in named for w in words(text) if w.isalpha() and w[1:]} <= {"neil", "ne"}

    # Nine pieces take more than seven characters, so the limit cuts every one of these outputs.
    short = sample(cutting, varied("Neil 1988"), ground="all", min_length=9, max_characters=7)
    assert max(map(len, short)) == 7
    assert {w for text in short for w in words(text) if w.isalnum()} == {"neil", "1988"}


def lossless_model(unit, byte_bias):
    """It glues what it can, and likes the bytes of digits, of ٣ and of some letters."""
    known = (*SPECIAL_WORDS, *BYTE_WORDS, *(w for w in COMMON if unit == "words" or len(w) == 1))
    vocabulary = kc.Vocabulary(known, len(known), len(known), unit=unit, lossless=True)
    built = model(vocabulary=vocabulary, text=kc.TextSettings(unit=unit))
    bias = built.head.word_layer.bias.numpy()
    bias[BYTE_IDS] = -20
    bias[[BYTE_IDS[value - 1] for value in "79.-uk٣".encode()]] = byte_bias
    built.head.word_layer.bias.assign(bias)
    built.speller.logits.bias.assign([0] * 5 + [1, 0, 0, 0])
    return built


@pytest.mark.parametrize("unit", ["words", "characters"])
def test_bytes_and_parts_of_words_make_no_new_number(unit):
    draw, untrained = random.Random(0), lossless_model(unit, byte_bias=0)
    sources = [*NUMBERS, *("".join(draw.choices([*PIECES, "aB", "서"], k=8)) for _ in range(400))]
    free, grounded = (
        sample(untrained, sources, ground=ground, ban_unknown=False)
        for ground in ("none", "numbers")
    )
    assert any("7" in text for text in free) and any(map(numbers, grounded))
    for source, output in zip(sources, grounded, strict=True):
        assert set(numbers(output)) <= set(numbers(source)), (source, output)


def test_a_banned_word_is_neither_spelled_nor_glued_together():
    untrained, sources = lossless_model("words", byte_bias=0), varied("u k")
    free, banned = (
        " ".join(sample(untrained, sources, banned=words, ban_unknown=False)).lower()
        for words in ([], ["uk"])
    )
    assert "uk" in free and "uk" not in banned


def test_only_a_byte_that_is_likelier_than_not_is_written():
    guessing, sources = lossless_model("words", byte_bias=1), varied("a", 50)
    assert "7" not in "".join(sample(guessing, sources))
    bias = guessing.head.word_layer.bias.numpy()
    bias[BYTE_IDS[ord("7") - 1]] = 9
    guessing.head.word_layer.bias.assign(bias)
    guessing.head.gate.bias.assign([9])
    assert "777" in sample(guessing, ["a"])[0].replace(" ", "")


@pytest.mark.parametrize(
    ("banned", "written"), [("iphone", "iPhone"), ("McKay", "MCKAY"), ("MCKAY uk", "McKay uk")]
)
def test_a_word_is_banned_however_its_case_splits_it(banned, written):
    untrained, sources = (
        lossless_model("words", byte_bias=-20),
        [f"{written} {written} {written} {n}" for n in range(150)],
    )
    free, held = ("|".join(sample(untrained, sources, banned=x)).lower() for x in ([], [banned]))
    letters = " ?".join(banned.lower().replace(" ", ""))
    assert re.search(letters, free) and not re.search(letters, held)
