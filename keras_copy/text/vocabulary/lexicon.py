"""The vocabulary as graph constants: from tokens to ids, and from ids to spellings."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.ops.tensors import ahead
from keras_copy.settings import LONGEST_TOKEN
from keras_copy.text.tokens.characters import JOINER, fold
from keras_copy.text.tokens.keys import KeyTable, hash_codes, token_codes, with_joiner, word_keys
from keras_copy.text.tokens.tokenizer import Tokens, describe
from keras_copy.text.tokens.whole_words import WholeWords
from keras_copy.text.vocabulary.ids import PAD, UNK
from keras_copy.text.vocabulary.vocabulary import Vocabulary

_SPELLING_MODULUS = 16_381  # spellings are compared only within one word, so two bytes do


class Case(IntEnum):
    """Ways to write a word."""

    SOURCE = 0
    USUAL = 1
    LOWER = 2
    CAPITALISED = 3
    UPPER = 4


class SourceIds(NamedTuple):
    """int32 [batch, tokens], but for `keys`."""

    ids: tf.Tensor  # the token's id, UNK if it has none
    words: tf.Tensor  # extended id of what copying the token writes
    keys: tf.Tensor  # int64 key of that word
    translations: tf.Tensor  # the entry that spells it, or -1 if it is the token itself


class Lexicon:
    """Numbers tokens. An entry is a generable word's id, or after those a translation."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, cuts_words = vocabulary, vocabulary.cuts_words
        self.continuing = np.array(
            [cuts_words and w.startswith(JOINER) for w in vocabulary.spellings]
        )
        written = [w.removeprefix(JOINER) if cuts_words else w for w in vocabulary.spellings]
        translations = list(vocabulary.translations.values())
        self._ids = KeyTable(word_keys(vocabulary.words))
        self._translations = KeyTable(word_keys(list(vocabulary.translations)))
        self._translated_keys = word_keys([fold(word) for word in translations])
        self._usual_spellings = word_keys(vocabulary.spellings)
        entries = [*written[: vocabulary.generable], *translations]
        self._codes = np.array([[ord(c) for entry in entries for c in entry]], np.int32)
        self._offsets = np.cumsum([0, *map(len, entries)], dtype=np.int32)

    def number_source(self, tokens: Tokens) -> SourceIds:
        """Give each row's distinct unknown words the ids after the vocabulary's, in order."""
        keys, ids = tokens.keys, self.find(tokens.keys)
        written, translations = ids, tf.fill(tf.shape(ids), -1)
        if self.vocabulary.translations:
            found = self._translations.find(keys)
            keys = tf.where(found < 0, keys, tf.gather(self._translated_keys, tf.maximum(found, 0)))
            translations = tf.where(found < 0, -1, found + self.vocabulary.generable)
            written = self.find(keys)
        unknown = tf.equal(written, UNK)
        first = first_match(keys, keys)
        is_new = unknown & tf.equal(first, tf.range(tf.shape(keys)[1]))
        rank = tf.gather(tf.cumsum(tf.cast(is_new, tf.int32), 1), first, batch_dims=1)
        words = tf.where(unknown, len(self.vocabulary) + rank - 1, written)
        return SourceIds(ids, words, keys, translations)

    def number_target(self, keys: tf.Tensor, source: SourceIds) -> tf.Tensor:
        """Extended ids of words; UNK for those in neither the vocabulary nor the source."""
        first = first_match(keys, source.keys)
        in_source = tf.equal(tf.gather(source.keys, first, batch_dims=1), keys)
        return tf.where(in_source, tf.gather(source.words, first, batch_dims=1), self.find(keys))

    def source_features(self, tokens: Tokens, source: SourceIds) -> dict[str, tf.Tensor]:
        """A model's inputs."""
        return {
            "source_ids": source.ids,
            "source_words": source.words,
            "source_shapes": tokens.shapes,
            "source_gaps": tokens.gaps,
            "source_spellings": _short(tokens.spellings),
        }

    def target_features(self, tokens: Tokens, source: SourceIds) -> dict[str, tf.Tensor]:
        """A model's labels, without END. Bit `c` of a case is set if Case `c` writes the word."""
        width = tf.maximum(tf.reduce_max(tokens.word_end - tokens.word_begin), 1)
        codes = token_codes(tokens.text.codes, tokens.word_begin, tokens.word_end, width)
        forms = {
            case: hash_codes(form) for case, form in recase(codes, self.vocabulary.lossless).items()
        }
        forms[Case.USUAL] = tf.gather(self._usual_spellings, self.find(tokens.keys))
        if self.vocabulary.cuts_words:  # A word is as usual if all its pieces are.
            own = token_codes(tokens.text.codes, tokens.begin, tokens.end, width)
            unusual = tf.not_equal(
                forms[Case.USUAL], hash_codes(with_joiner(own, tokens.continues))
            )
            faults = WholeWords.of(tokens.continues).total(
                tf.cast(unusual & (tokens.end > 0), tf.int32)
            )
            forms[Case.USUAL] = tf.where(faults > 0, tf.zeros_like(tokens.keys), tokens.spellings)
        right = [tf.cast(tf.equal(f, tokens.spellings), tf.int32) * 2**c for c, f in forms.items()]
        return {
            "target_words": self.number_target(tokens.keys, source),
            "target_cases": tf.add_n(right),
            "target_gaps": tokens.gaps,
            "target_spellings": _short(tokens.spellings),
        }

    def spell(self, entries: tf.Tensor) -> tf.Tensor:
        """Zero-padded code points [batch, steps, LONGEST_TOKEN] of entries [batch, steps]."""
        flat = tf.reshape(entries, [1, -1])
        begin, end = tf.gather(self._offsets, flat), tf.gather(self._offsets, flat + 1)
        codes = token_codes(tf.constant(self._codes), begin, end, LONGEST_TOKEN)
        return tf.reshape(codes, [tf.shape(entries)[0], tf.shape(entries)[1], LONGEST_TOKEN])

    def continues(self, words: tf.Tensor, positions: tf.Tensor, source: Tokens) -> tf.Tensor:
        """Whether each output token goes on with a word. `positions` are as in `Choices`."""
        known = tf.gather(self.continuing.astype("int32"), words % len(self.vocabulary))
        copied = tf.cast(source.continues, tf.int32)
        copied = tf.gather(copied, tf.maximum(positions, 0), batch_dims=1)
        return tf.where(positions < 0, known, copied) > 0

    def find(self, keys: tf.Tensor) -> tf.Tensor:
        found = self._ids.find(keys)
        return tf.where(found >= 0, found, tf.where(keys > 0, UNK, PAD))


def recase(codes: tf.Tensor, lossless: bool) -> dict[Case, tf.Tensor]:
    """The lower-case, capitalised and upper-case forms of tokens [..., width]."""
    _, lower, upper = describe(codes)
    if lossless:  # Folding leaves İ as it is, and gives every sigma the form it has inside a word.
        last = tf.equal(ahead(codes, 2), 0) & (tf.range(tf.shape(codes)[-1]) > 0)
        lower = tf.where(tf.equal(lower, ord("σ")) & last, ord("ς"), lower)
        lower = tf.where(tf.equal(lower, ord("İ")), ord("i"), lower)
    capitalised = tf.where(tf.range(tf.shape(codes)[-1]) < 1, upper, lower)
    return {Case.LOWER: lower, Case.CAPITALISED: capitalised, Case.UPPER: upper}


def first_match(keys: tf.Tensor, among: tf.Tensor) -> tf.Tensor:
    """For each key, the first column of its row of `among` that equals it, or 0."""
    same = tf.equal(keys[:, :, None], among[:, None, :])
    width = tf.shape(among)[1]  # A maximum is several times faster than an argmax.
    return (width - tf.reduce_max(tf.cast(same, tf.int32) * tf.range(width, 0, -1), -1)) % width


def _short(spellings: tf.Tensor) -> tf.Tensor:
    return tf.cast(spellings % _SPELLING_MODULUS, tf.int32)
