"""Characters, text that is split already, word pieces and hashed trigrams."""

from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_text
from numpy.testing import assert_array_equal

import keras_copy as kc
from keras_copy.text.restoring.choices import Material
from keras_copy.text.restoring.restoration import Choices, restore, to_text
from keras_copy.text.tokens.ngrams import NGRAMS, hash_ngrams
from keras_copy.text.tokens.piece_lists import learn_pieces, read_pieces
from keras_copy.text.tokens.tokenizer import Tokenizer, decode_text, tokenize
from keras_copy.text.tokens.whole_words import WholeWords, align_words
from keras_copy.text.tokens.words import split_words
from keras_copy.text.vocabulary.ids import END, SPECIAL_WORDS
from keras_copy.text.vocabulary.lexicon import Case, Lexicon

pytestmark = pytest.mark.usefixtures("eager")

PIECES = ("mc", "##don", "##ald", "##s", "don", "un", "##do", "19", "##8", "##7", "8", "##th")


def tokenizer(unit, pieces=PIECES, **settings):
    text = kc.TextSettings(unit=unit, **settings)
    return Tokenizer.for_source(text, pieces if unit == "wordpiece" else ())


def tokens_of(text, chosen):
    return tokenize(decode_text(tf.constant([text]), chosen), chosen)


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("words", "McDonalds 你 好 , undone 1987"),
        ("spaces", "McDonalds 你好,undone 1987"),
        ("wordpiece", "Mc ##Don ##ald ##s 你 好 , undone 19 ##8 ##7"),
        (
            "characters",
            "M ##c ##D ##o ##n ##a ##l ##d ##s 你 好 , u ##n ##d ##o ##n ##e 1 ##9 ##8 ##7",
        ),
    ],
)
def test_each_unit_by_hand(unit, expected):
    found = split_words(["McDonalds 你好,undone\t1987", ""], tokenizer(unit))
    assert [words.spelled() for words in found] == [expected.split(), []]


@pytest.mark.parametrize(("keep", "expected"), [("start", "Mc ##Don"), ("end", "##Don ##ald")])
def test_a_limit_counts_pieces_and_cuts_only_a_word_that_fills_it(keep, expected):
    chosen = tokenizer("wordpiece", max_source_tokens=2, keep=keep)
    found = split_words(["un McDonald un", "McDonald"], chosen)
    assert [words.spelled() for words in found] == [["un"], expected.split()]


def test_a_pointer_trains_without_the_words_that_it_has_only_pieces_of(to_examples):
    text = kc.TextSettings(unit="characters")
    vocabulary = kc.Vocabulary(SPECIAL_WORDS, 4, 4, unit="characters")
    model = kc.TextModel(vocabulary, text, kc.ModelSettings(mechanism="pointer"))
    (example,) = to_examples(vocabulary, text, [("red Z7", "Refund Z7")])
    assert model.adapt(example)["target_words"].numpy().tolist() == [7, 8, END]
    with pytest.raises(kc.InputError, match="made for characters"):
        kc.PairEncoder(vocabulary, kc.TextSettings())


def test_a_word_can_be_cased_as_its_pieces_usually_are():
    chosen = tokenizer("wordpiece")
    spellings = (*SPECIAL_WORDS, "Mc", "##Don", "##ald")
    lexicon = Lexicon(kc.Vocabulary(spellings, 7, 7, unit="wordpiece"))
    source = lexicon.number_source(tokens_of("x", chosen))
    cases = lexicon.target_features(tokens_of("McDonald McDonALD", chosen), source)["target_cases"]
    assert cases.numpy().tolist() == [[2**Case.USUAL] * 3 + [0] * 3]


@pytest.mark.parametrize("seed", range(3))
def test_pieces_are_those_of_tensorflow_text(seed):
    rng = np.random.default_rng(seed)

    def word(longest):
        return "".join(rng.choice(list("abé1"), rng.integers(1, longest + 1)))

    pieces = tuple({rng.choice(["", "##"]) + word(3) for _ in range(60)} - {"##b"})
    words = [word(12) for _ in range(300)]
    reference = tensorflow_text.FastWordpieceTokenizer(
        ["[UNK]", *pieces], token_out_type=tf.string, no_pretokenization=True
    )
    expected = [
        [whole if piece == b"[UNK]" else piece.decode() for piece in row]
        for whole, row in zip(words, reference.tokenize(words).to_list(), strict=True)
    ]
    assert {len(row) > 1 for row in expected} == {True, False}
    texts = [" ".join(words[i : i + 3]) for i in range(0, 300, 3)]
    found = [row.spelled() for row in split_words(texts, tokenizer("wordpiece", pieces))]
    assert found == [[*expected[i], *expected[i + 1], *expected[i + 2]] for i in range(0, 300, 3)]


@pytest.mark.parametrize("top", [3, 4, 5, 7, 8, 15])
def test_a_word_in_too_few_rows_is_never_a_piece(top):
    assert "zuckerman" not in learn_pieces(Counter({"the": top, "zuckerman": 2}), 4000, least=3)


def test_learning_finds_stems_and_endings():
    stems = [f"{a}{b}{c}" for a in "bcdfg" for b in "aeiou" for c in "lmnp"]
    words = Counter(dict.fromkeys(stems, 40) | {f"{stem}ing": 1 for stem in stems})
    pieces = learn_pieces(words + Counter({"zuckerman": 2, "好": 50}), 170, least=3)
    found = split_words(["baling zuckerman 好"], tokenizer("wordpiece", pieces))[0].spelled()
    assert found[:3] == ["bal", "##ing", "z"]
    assert max(map(len, pieces)) <= len("##ing")


def test_a_name_with_many_targets_counts_as_one_row():
    pairs = [("Zed won", f"Zed {n}") for n in range(5)] + [(f"{n} won", "ok") for n in range(3)]
    counted = kc.count_words(pairs, kc.TextSettings(), kc.VocabularySettings()).for_pieces()
    assert (counted["zed"], counted["won"]) == (1, 8)


def test_a_vocab_txt_is_folded_and_anything_else_is_refused(tmp_path):
    (tmp_path / "vocab.txt").write_text("\ufeff[PAD]\r\nMc\r\nmc\r\n##S\r\n,\r\n\r\n", "utf-8")
    assert read_pieces(tmp_path / "vocab.txt") == ("##s", "mc")
    (tmp_path / "counts.txt").write_text("the 500\nof 400\n")
    for name, message in [("counts.txt", "not a WordPiece"), ("absent", "Cannot read")]:
        with pytest.raises(kc.InputError, match=message):
            read_pieces(tmp_path / name)


def write(unit, source, steps):
    """Each step is a source position and a case. No gap is ever asked for."""
    chosen = tokenizer(unit)
    lexicon = Lexicon(kc.Vocabulary((*SPECIAL_WORDS, "##s"), 5, 5, unit=unit))
    tokens = tokens_of(source, chosen)
    ids = lexicon.number_source(tokens)
    rows = [(int(ids.words[0, at]) if at >= 0 else 4, at, int(case), 0) for at, case in steps]
    columns = tf.unstack(tf.constant([[*rows, (END, -1, 0, 0)]]), axis=-1)
    restored = restore(
        Choices(*columns, tf.constant([len(rows)])), Material(tokens, ids, lexicon, chosen)
    )
    return to_text(restored)[0].numpy().decode()


@pytest.mark.parametrize(
    ("case", "expected"),
    [(Case.SOURCE, "McDonalds"), (Case.CAPITALISED, "Mcdonalds"), (Case.UPPER, "MCDONALDS")],
)
def test_a_word_takes_the_case_of_its_first_piece(case, expected):
    steps = [(0, case), (1, Case.LOWER), (2, Case.UPPER), (-1, Case.LOWER), (3, Case.SOURCE)]
    assert write("wordpiece", "McDonald Don", steps) == f"{expected} Don"


def test_split_text_keeps_its_spaces_and_a_long_run_comes_back_whole():
    assert write("spaces", "你好 世界 !", [(2, 0), (0, 0), (1, 0)]) == "! 你好 世界"
    assert write("characters", "Ab" * 20, [(at, 0) for at in range(40)]) == "Ab" * 20


def test_a_copied_word_lies_where_the_source_has_it_whole():
    # The source is "ab ac ab"; the output, "ab ad". Copying likes the wrong places best.
    source, words = tf.constant([[5, 6, 5, 7, 5, 6]]), tf.constant([[5, 6, 5, 8]])
    copy = tf.math.log([[[0.1, 0.3, 0.4, 0.0, 0.2, 0.0]] * 4])
    positions = align_words(
        words,
        WholeWords.of(words > 5),
        source,
        WholeWords.of(source > 5),
        copy,
        tf.constant([[2, 1, 2, -1]]),
    )
    assert positions.numpy().tolist() == [[4, 5, 2, -1]]


def test_trigrams_are_shared_by_words_that_share_letters():
    text = "Walking talking 好 internationalisations"
    grams = hash_ngrams(tokens_of(text, tokenizer("words")), 100_003)[0].numpy()
    walking, talking, han, long = (set(row) - {0} for row in grams)
    assert (len(walking), len(walking & talking), len(han), len(long)) == (7, 5, 1, NGRAMS)
    again = hash_ngrams(tokens_of("WALKING nations", tokenizer("words")), 100_003)[0].numpy()
    assert_array_equal(again[0], grams[0])
    assert_array_equal(again[1, 3:7], grams[3, -4:])


@pytest.mark.parametrize(("buckets", "alike"), [(0, True), (500, False)])
def test_trigrams_let_the_encoder_tell_unknown_words_apart(buckets, alike):
    text, vocabulary = kc.TextSettings(ngram_buckets=buckets), kc.Vocabulary(SPECIAL_WORDS, 4, 4)
    model = kc.build_model(vocabulary, text, kc.ModelSettings(encoder_size=8, decoder_size=8))
    reader = model.graph().reader
    tokens = tokens_of(", zorb quux", reader.tokenizer)
    vectors = model.embedder(reader.features(tokens, reader.lexicon.number_source(tokens)))[0]
    assert np.allclose(vectors[1], vectors[2]) == alike
