import random

import pytest
import tensorflow as tf

import keras_copy as kc
from keras_copy import InputError, PairEncoder, Vocabulary, build_vocabulary, count_words
from keras_copy.data.records import read_records
from keras_copy.settings import TextSettings, VocabularySettings
from keras_copy.text.vocabulary.ids import BYTE_WORDS, END, SPECIAL_WORDS, UNK

pytestmark = pytest.mark.usefixtures("eager")

TEXT = TextSettings()
AB = Vocabulary((*SPECIAL_WORDS, "a", "B"), needed=6, generable=6)


def vocabulary_of(pairs, dictionary=None, **changes):
    settings = VocabularySettings(**changes)
    return build_vocabulary(count_words(pairs, TEXT, settings, dictionary), settings, dictionary)


def features(record):
    found = tf.train.Example.FromString(record).features.feature
    return {k: list(v.int64_list.value or v.bytes_list.value) for k, v in found.items()}


def test_groups_ties_and_usual_spellings():
    pairs = [(f"pear fig plum x{i}", "Eat fig" if i else "eat fig") for i in range(3)]
    vocabulary = vocabulary_of(pairs, lossless=False)
    assert vocabulary.spellings[4:] == ("Eat", "fig", "pear", "plum")
    assert (vocabulary.needed, vocabulary.generable, vocabulary.targets.longest) == (5, 6, 2)
    lossless = vocabulary_of(pairs)
    assert lossless.spellings[4:] == (*BYTE_WORDS, "Eat", "fig", "pear", "plum", "x")
    assert (lossless.needed, lossless.generable) == (5 + len(BYTE_WORDS), 6 + len(BYTE_WORDS))


def test_repeating_a_row_does_not_make_its_words_known():
    assert vocabulary_of([("Ada Lovelace", "Ada")] * 50).spellings == SPECIAL_WORDS + BYTE_WORDS


@pytest.mark.parametrize(
    "detail", ["ada.king@secret.example", "13800138000", "(415) 555-2671", "１３８００１３８０００"]
)
def test_addresses_and_long_numbers_are_only_copied(detail):
    vocabulary = vocabulary_of([(f"{i} call {detail}", f"call {detail}") for i in range(9)])
    assert [word for word in vocabulary.words[4:] if word.isalnum()] == ["call"]


def test_an_address_that_is_not_in_the_source_is_not_taught():
    (record,) = PairEncoder(AB, TEXT).encode([("x", "a a@b.a")]).records
    assert features(record)["target_words"] == [4, UNK, UNK, UNK, UNK, UNK, END]
    (record,) = PairEncoder(vocabulary_of([]), TEXT).encode([("x", "a@b.a")]).records
    at, dot = (4 + BYTE_WORDS.index(word) for word in ("<0x40>", "<0x2E>"))
    assert features(record)["target_words"] == [UNK, at, UNK, dot, UNK, END]


def test_counts_merge_in_any_order_and_split():
    draw, settings = random.Random(0), VocabularySettings(size=20)
    words = [f"w{i}" for i in range(60)]
    pairs = [tuple(" ".join(draw.choices(words, k=3)) for _ in "st") for _ in range(60)]
    total = count_words([], TEXT, settings)
    for start in (40, 0, 20):
        for share in count_words(pairs[start : start + 20], TEXT, settings).split(3):
            total.merge(share)
    assert build_vocabulary(total, settings) == vocabulary_of(pairs, size=20)


def test_each_example_numbers_its_unknown_words_after_truncation():
    encoder = PairEncoder(AB, TextSettings(max_source_tokens=4, max_target_tokens=5))
    encoded = encoder.encode([("b Y x y z", "X y z A b"), ("z", "z " * 6), ("", "a"), ("a", " ")])
    first, second = map(features, encoded.records[:2])
    assert first["source_words"] == [5, 6, 7, 6]
    assert first["oov_words"] == [b"y", b"x"]
    assert first["target_words"] == [7, 6, UNK, 4, 5, END]
    assert second["target_words"] == [6] * 5  # a truncated target gets no END
    assert encoded.reasons == [None, None, "empty source", "empty target"]
    assert encoded.counts["sources_truncated"] == encoded.counts["targets_truncated"] == 1
    assert (encoded.counts["target_copyable"], encoded.counts["rows_reachable_copy"]) == (8, 1)


def test_pointers_follow_spelling_then_the_dictionary():
    dictionary = {"chien": ["hound", "dog"], "Chat": ["cat"], "à pied": ["on foot"]}
    pairs = [(f"le chien n{i}", "the dog") for i in range(3)] + [("le", "the")]
    vocabulary = vocabulary_of(pairs, dictionary, shared=False, target_size=1, lossless=False)
    assert vocabulary.words[4:] == ["the", "le", "chien"]
    assert vocabulary.source_start == 5
    assert vocabulary.translations == {"chat": "cat", "chien": "dog"}
    encoder = PairEncoder(vocabulary, TEXT, dictionary)
    (record,) = encoder.encode([("le chien Rex chat", "the hound Rex cat bird")]).records
    assert features(record)["oov_words"] == [b"dog", b"rex", b"cat"]
    assert features(record)["target_words"] == [4, 7, 8, 9, UNK, END]


def test_stored_vocabularies_and_records_carry_a_version(tmp_path):
    AB.save(tmp_path / "vocabulary.json")
    assert Vocabulary.load(tmp_path / "vocabulary.json") == AB
    example = tf.train.Example.FromString(PairEncoder(AB, TEXT).encode([("a", "a")]).records[0])
    example.features.feature["format_version"].int64_list.value[0] = 99
    with tf.io.TFRecordWriter(str(tmp_path / "new.tfrecord")) as writer:
        writer.write(example.SerializeToString())
    with pytest.raises(InputError, match="format version 99"):
        read_records([tmp_path / "new.tfrecord"])


def test_one_source_with_many_targets_is_one_row():
    pairs = [("call Zelda", f"ring {word}") for word in ("now", "soon", "later")]
    pairs += [(f"call {i}", "ring") for i in range(3)]
    settings = kc.VocabularySettings()
    vocabulary = kc.build_vocabulary(kc.count_words(pairs, kc.TextSettings(), settings), settings)
    assert set(vocabulary.words[4 + len(BYTE_WORDS) :]) == {"call", "ring"}
