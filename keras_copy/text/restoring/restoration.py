"""From chosen words, positions, cases and gaps back to text, as code points."""

from typing import NamedTuple

import tensorflow as tf

from keras_copy.ops.indexing import pick
from keras_copy.ops.loops import if_any
from keras_copy.ops.tensors import shift
from keras_copy.settings import LONGEST_TOKEN
from keras_copy.text.restoring import spacing
from keras_copy.text.restoring.choices import Choices, Material
from keras_copy.text.restoring.spelling import spell
from keras_copy.text.restoring.whole_numbers import Spelled, with_whole_numbers
from keras_copy.text.tokens.characters import Class
from keras_copy.text.tokens.tokenizer import describe


class Restored(NamedTuple):
    """Output text. Dropping the zeros from a row of `codes` gives its code points."""

    codes: tf.Tensor  # [batch, lines, width]; without a grammar, a line is a gap and a token
    count: tf.Tensor  # [batch]
    tokens: tf.Tensor  # [batch, steps, LONGEST_TOKEN]
    begin: tf.Tensor = ()  # from the search, these three as in `Spelled`
    end: tf.Tensor = ()
    shortened: tf.Tensor = ()


def restore(
    choices: Choices,
    material: Material,
    max_characters: int | None = None,
    guards_words: bool = False,
) -> Restored:
    """The text of the chosen words, within `max_characters`."""
    steps = tf.range(tf.shape(choices.words)[1])
    spelled = mend_numbers(spell_and_space(choices, material, guards_words), choices, material)
    gaps, words = spelled.gaps, spelled.codes
    codes, count = tf.concat([gaps, words], -1), choices.count
    if max_characters is not None:
        # Keep whole words: cut only at a gap or beside Han, never inside O'Neil or 3.14.
        used = tf.cumsum(tf.reduce_sum(tf.cast(codes > 0, tf.int32), -1), 1, exclusive=True)
        boundary = (tf.reduce_max(gaps, -1) > 0) | spacing.beside_han(describe(words[..., 0])[0])
        boundary |= tf.equal(steps, count[:, None])
        if choices.inside is not None:
            boundary &= ~choices.inside
        fits = boundary & (used <= max_characters) & (steps <= count[:, None])
        count = tf.reduce_max(tf.where(fits, steps, 0), 1)
    codes *= tf.cast(steps < count[:, None], tf.int32)[..., None]
    return Restored(codes, count, codes[..., -LONGEST_TOKEN:], *spelled[2:])


def spell_and_space(
    choices: Choices, material: Material, guards_words: bool, same_letters: bool = False
) -> Spelled:
    """The code points of the gap before each chosen word, and of the word.

    A lossless model may put words together, unless it `guards_words` that they could make. See
    `spell` for `same_letters`.
    """
    tokens, _, _, tokenizer = material
    codes = spell(choices, material, same_letters)
    classes, _, _ = describe(codes[..., 0])
    if (gaps := choices.gaps) is None:
        gaps = spacing.plain_gaps(choices.positions, tokens, classes)
    if choices.inside is not None:
        codes, gaps = spacing.keep_units(choices, material, codes, gaps, classes)
    if not tokenizer.lossless or (guards_words and tokenizer.token_length > 1):
        gaps = spacing.part_words(choices, material, codes, gaps)
    gaps = tf.where((tf.range(tf.shape(gaps)[1]) > 0) & (codes[..., 0] > 0), gaps, 0)
    begin, end = (pick(x, tf.maximum(choices.positions, 0)) for x in (tokens.begin, tokens.end))
    is_long = (gaps > 0) & (begin - shift(end, 1, 1) > LONGEST_TOKEN)
    shortened = spacing.in_copied_run(choices.positions) & is_long & tokenizer.lossless
    return Spelled(
        spacing.gap_codes(choices, tokens, gaps, tokenizer), codes, begin, end, shortened
    )


def mend_numbers(spelled: Spelled, choices: Choices, material: Material) -> Spelled:
    style = material.lexicon.vocabulary.targets.numbers
    if style is None or choices.copied is None:
        return spelled
    digits = tf.equal(describe(spelled.codes[..., 0])[0], Class.DIGIT.value)
    return if_any(
        digits, lambda: with_whole_numbers(spelled, choices, material.tokens, style), spelled
    )


def to_strings(codes: tf.Tensor) -> tf.Tensor:
    """UTF-8 strings from code points on the last axis, leaving out zeros."""
    rows = tf.reshape(codes, [tf.reduce_prod(tf.shape(codes)[:-1]), tf.shape(codes)[-1]])
    kept = tf.RaggedTensor.from_row_lengths(
        tf.boolean_mask(rows, rows > 0), tf.math.count_nonzero(rows, 1), validate=False
    )
    return tf.reshape(tf.strings.unicode_encode(kept, "UTF-8"), tf.shape(codes)[:-1])


def to_text(restored: Restored) -> tf.Tensor:
    """string[batch]."""
    shape = tf.shape(restored.codes)
    return to_strings(tf.reshape(restored.codes, [shape[0], shape[1] * shape[2]]))
