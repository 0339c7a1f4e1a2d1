"""The code points of each chosen word, in its chosen case."""

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import pick, place
from keras_copy.ops.loops import if_any
from keras_copy.settings import LONGEST_TOKEN
from keras_copy.text.restoring.byte_words import decode_bytes, is_byte
from keras_copy.text.restoring.choices import Choices, Material
from keras_copy.text.tokens.keys import token_codes
from keras_copy.text.tokens.whole_words import WholeWords
from keras_copy.text.vocabulary.ids import END, UNK
from keras_copy.text.vocabulary.lexicon import Case, recase


def spell(choices: Choices, material: Material, same_letters: bool = False) -> tf.Tensor:
    """[batch, steps, LONGEST_TOKEN], zero-padded.

    With `same_letters`, each folds to the word that was chosen, so ß does not become SS.
    """
    tokens, ids, lexicon, _ = material
    if lexicon.vocabulary.cuts_words:
        whole_words = WholeWords.of(lexicon.continues(choices.words, choices.positions, tokens))
        choices = choices._replace(cases=_one_case_a_word(choices.cases, whole_words))
    at, in_source = tf.maximum(choices.positions, 0), choices.positions >= 0
    begin, end, translation = (pick(x, at) for x in (tokens.begin, tokens.end, ids.translations))
    translated = in_source & (translation >= 0)
    generable = choices.words < lexicon.vocabulary.generable
    entries = tf.where(generable, choices.words, tf.where(translated, translation, UNK))
    listed = ~in_source | translated | (generable & tf.equal(choices.cases, Case.USUAL.value))
    codes = tf.where(
        listed[..., None],
        lexicon.spell(entries),
        token_codes(tokens.text.codes, begin, end, LONGEST_TOKEN),
    )
    lossless, words = lexicon.vocabulary.lossless, choices.words
    cases = tf.where((words > END) & tf.not_equal(words, UNK), choices.cases, Case.SOURCE.value)
    by_language = lossless and not same_letters
    cased = if_any(cases >= Case.LOWER.value, lambda: _in_cases(codes, cases, by_language), codes)
    if not lossless:
        return cased
    is_spelled = is_byte(words)[..., None]
    return if_any(
        is_spelled, lambda: tf.where(is_spelled, widened(decode_bytes(words)), cased), cased
    )


def _in_cases(codes: tf.Tensor, cases: tf.Tensor, by_language: bool) -> tf.Tensor:
    forms = recase(codes, by_language)
    if by_language:
        upper = forms[Case.UPPER]
        forms[Case.UPPER] = if_any(tf.equal(upper, ord("ß")), lambda: _with_double_s(upper), upper)
    for case, form in forms.items():
        codes = tf.where(tf.equal(cases, case.value)[..., None], form, codes)
    return codes


def _with_double_s(upper: tf.Tensor) -> tf.Tensor:
    """Upper-case tokens with SS for each ß, unless they would then be too long."""
    flat = tf.reshape(upper, [-1, LONGEST_TOKEN])
    sharp = tf.cast(tf.equal(flat, ord("ß")), tf.int32)
    at = tf.range(LONGEST_TOKEN) + tf.cumsum(sharp, 1, exclusive=True)
    letters, room = tf.where(sharp > 0, ord("S"), flat), 2 * LONGEST_TOKEN + 1
    wide = place(letters, at, room) + place(letters * sharp, at + 1, room)
    fits = wide[:, LONGEST_TOKEN, None] < 1
    return tf.reshape(tf.where(fits, wide[:, :LONGEST_TOKEN], flat), tf.shape(upper))


def _one_case_a_word(cases: tf.Tensor, whole_words: WholeWords) -> tf.Tensor:
    cases = pick(cases, whole_words.first)
    later = (whole_words.rank > 0) & tf.equal(cases, Case.CAPITALISED.value)
    return tf.where(later, Case.LOWER.value, cases)


def widened(characters: tf.Tensor) -> tf.Tensor:
    """Single code points [batch, steps] as zero-padded tokens."""
    return characters[..., None] * np.eye(1, LONGEST_TOKEN, dtype=np.int32)[0]
