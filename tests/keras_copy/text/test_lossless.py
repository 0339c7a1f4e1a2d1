"""Whatever the pair, choices that training counts as right write the target exactly."""

import unicodedata

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from hypothesis import given, settings
from hypothesis import strategies as st

import keras_copy
from keras_copy.data.features import SourceReader
from keras_copy.data.records import parse_record
from keras_copy.layers.speller import Speller, Spelling
from keras_copy.tasks.fixed_shapes import unpad
from keras_copy.text.restoring.byte_words import decode_bytes
from keras_copy.text.restoring.choices import Choices, Material
from keras_copy.text.restoring.restoration import restore
from keras_copy.text.tokens.composition import compose
from keras_copy.text.tokens.tokenizer import Tokenizer, decode_text, tokenize
from keras_copy.text.tokens.words import split_words
from keras_copy.text.vocabulary.ids import BYTE_IDS, UNK
from keras_copy.text.vocabulary.lexicon import Case

TEXT = keras_copy.TextSettings(max_source_tokens=40, max_target_tokens=400)
TOKENIZER = Tokenizer.for_source(TEXT, lossless=True)
STEPS = 400
AWKWARD = [
    *("the", "The", "THE", "file", "is", "616MB", "616", "getUserName", "User", "서울에서", "서울"),
    *("straße", "STRAßE", "ΟΔΟΣ", "οδος", "οδοσ", "İ", "é", "e\u0301", "ệ", "，", ",", "ｆｉｌｅ"),
    *(" ", " ", " ", "  ", "\t", "\n", "\r\n", "\n    ", "\xa0", "\u200b", " " * 40, "好", "👍🏽"),
]
PIECES = st.sampled_from(AWKWARD) | st.characters(exclude_categories=["Cs"], min_codepoint=1)
TEXTS = st.lists(PIECES, max_size=12).map("".join)


def nfc(text):
    return unicodedata.normalize("NFC", text)


def text_of(codes):
    return "".join(map(chr, codes[codes > 0]))


@pytest.fixture(scope="module")
def vocabulary():
    pairs = [(f"the file {n}", f"The file is\n    {n}, οδος") for n in range(5)]
    wanted = keras_copy.VocabularySettings()
    return keras_copy.build_vocabulary(keras_copy.count_words(pairs, TEXT, wanted), wanted)


@pytest.fixture(scope="module")
def labels(vocabulary):
    encoder = keras_copy.PairEncoder(vocabulary, TEXT)

    def labels(source, target):
        (record,) = encoder.encode([(source, target)]).records
        return record and {k: x.numpy() for k, x in parse_record(record, encoder.features).items()}

    return labels


@pytest.fixture(scope="module")
def write(vocabulary):
    """Restores the same choices in TensorFlow and in a TFLite file of builtin ops."""
    lexicon = SourceReader(vocabulary, TEXT).lexicon

    def restored(text, choices):
        tokens = tokenize(text, TOKENIZER)
        words, positions, cases, gaps, copied = tf.unstack(choices[:, None])
        count = tf.reduce_sum(tf.sign(words), 1)
        chosen = Choices(words, positions, cases, gaps, count, None, copied > 0)
        return restore(
            chosen, Material(tokens, lexicon.number_source(tokens), lexicon, TOKENIZER)
        ).codes

    full = tf.function(lambda x, y: restored(decode_text(x, TOKENIZER), y), autograph=False)
    specs = [tf.TensorSpec([TOKENIZER.characters], tf.int32), tf.TensorSpec([5, STEPS], tf.int32)]
    lite = tf.function(lambda x, y: restored(unpad(x), y), specs, autograph=False)
    traced = [lite.get_concrete_function()]
    converter = tf.lite.TFLiteConverter.from_concrete_functions(traced, tf.Module())
    run = Interpreter(model_content=converter.convert()).get_signature_runner()

    def write(source, steps):
        choices = np.zeros((5, STEPS), np.int32)
        choices[:, : len(steps)] = np.transpose(steps)
        codes = np.zeros(TOKENIZER.characters, np.int32)
        codes[: len(source)] = [*map(ord, source)]
        text = text_of(full(tf.constant([source]), tf.constant(choices)).numpy())
        assert [*map(text_of, run(x=codes, y=choices).values())] == [text]
        return text

    return write


def right_choices(record):
    """(word, position, case, gap, whether it is copied) for each step, as a perfect model has."""
    for step, word in enumerate(record["target_words"][:-1]):
        cases, gap, spelling, spacing = (
            record[f"target_{name}"][step] for name in ("cases", "gaps", "spellings", "spacings")
        )
        places = np.flatnonzero(record["source_words"] == word)
        if spacing:
            places = places[record["source_spacings"][places] == spacing]
        alike = places[record["source_spellings"][places] == spelling]
        case = Case.SOURCE if len(alike) else max(int(cases).bit_length() - 1, Case.USUAL)
        yield word, [*alike, *places, -1][0], case, gap, spacing > 0


@settings(max_examples=200, derandomize=True, deadline=None)
@given(source=TEXTS, before=TEXTS, after=TEXTS, cut=st.integers(0, 9))
def test_any_target_can_be_written(labels, write, source, before, after, cut):
    target = before + source[cut:] + after
    record = labels(source, target)
    if record and UNK in record["target_words"]:  # Long numbers are kept out of training.
        assert split_words([target], TOKENIZER)[0].private()
    elif record:
        assert nfc(write(source, [*right_choices(record)])) == nfc(target)


@pytest.mark.parametrize(
    ("source", "target", "steps"),
    [
        ("x", "is, οδος", 3),
        ("it is 616MB", "616", 1),
        ("getUserName", "User", 1),
        ("서울에서", "서울 에서", 4),
        ("keep: a\tb  c\xa0d", "a\tb  c\xa0d", 4),
        ("a:\n      - b", "x:\n      - b", 4),
        ("a b", "a\n    b", 3),
        ("x", "né", 3),
    ],
)
def test_what_can_be_copied_or_generated_takes_one_step(labels, write, source, target, steps):
    choices = [*right_choices(labels(source, target))]
    assert (len(choices), write(source, choices)) == (steps, target)


@pytest.mark.parametrize(
    ("source", "case", "expected"),
    [
        ("straße", Case.UPPER, "STRASSE"),
        ("ΟΔΟΣ", Case.LOWER, "οδος"),
        ("ΣΟΦΟΣ", Case.CAPITALISED, "Σοφος"),
        ("İZMİR", Case.CAPITALISED, "İzmir"),
        ("ß" * 20, Case.UPPER, "ß" * 20),
    ],
)
def test_recasing(labels, write, source, case, expected):
    (word,) = labels(source, "x")["source_words"]
    assert write(source, [(word, 0, case, 0, False)]) == expected


def test_words_are_split_where_their_parts_meet():
    (words,) = split_words(["XMLParser URLs v2b 서울 น้ำ " + "a" * 33], TOKENIZER)
    assert words.spelled() == ["XML", "Parser", "URLs", *"v2b서울น้ำ", "a" * 32, "a"]


def test_every_decomposed_character_is_composed_again():
    whole = [c for c in map(chr, range(0x20000)) if c != unicodedata.normalize("NFD", c)]
    whole = [c for c in whole if nfc(c) == c and len(unicodedata.normalize("NFD", c)) > 1]
    apart = np.array([unicodedata.normalize("NFD", c) + "!" for c in whole], "<U6")
    codes, origins = compose(tf.constant(apart.view("<i4").reshape(-1, 6)))
    assert [*map(text_of, codes.numpy())] == [c + "!" for c in whole]
    assert origins[:, 1].numpy().tolist() == [len(text) - 1 for text in apart]


def test_bytes_are_read_as_python_reads_them():
    rng = np.random.default_rng(0)
    edges = [
        0x01,
        0x41,
        0x7F,
        0x80,
        0x8F,
        0x90,
        0x9F,
        0xA0,
        0xBF,
        0xC1,
        0xC2,
        0xE0,
        0xED,
        0xF0,
        0xF4,
    ]
    values = rng.choice(edges, (20_000, 5)).astype("int32")
    found = decode_bytes(values + BYTE_IDS.start - 1).numpy()
    expected = [bytes(row.tolist()).decode(errors="ignore") for row in values]
    assert [*map(text_of, found)] == expected
    assert {len(c.encode()) for text in expected for c in text} == {1, 2, 3, 4}


def test_training_counts_as_right_only_the_gaps_that_write_the_target(labels):
    batch = {name: x[None] for name, x in labels("a\tb c\td", "a\tb c d").items()}
    positions, continues = np.array([[0, 1, 2, 3, -1]]), np.array([[0, 1, 1, 1, 0]], bool)
    cases = np.tile(np.float32([99, 0, 0, 0, 0]), (1, 5, 1))

    def accepted(choice):
        gaps = np.zeros((1, 5, 4), "float32") + 50 * np.eye(4, dtype="float32")[choice]
        loss = Speller(lossless=True).loss(Spelling(cases, gaps, continues), positions, batch)
        return (np.asarray(loss)[0, 1:4] < 25).tolist()

    space, as_in_source = 1, 3
    assert accepted(space) == [False, True, True]
    assert accepted(as_in_source) == [True, True, False]
