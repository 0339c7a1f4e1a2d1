"""From chosen words, positions, cases and gaps back to text, as code points."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import pick, place
from keras_copy.ops.tensors import after, before, extend, matches, shift
from keras_copy.settings import LONGEST_TOKEN
from keras_copy.text.byte_words import decode_bytes, is_byte
from keras_copy.text.characters import HYPHENS, Class
from keras_copy.text.compounds import TokenFlags, number_joins, part_joins
from keras_copy.text.keys import token_codes
from keras_copy.text.lexicon import Case, Lexicon, SourceIds, recase
from keras_copy.text.splitting import in_run, stands_alone
from keras_copy.text.tokenizer import Gap, Tokens, Window, describe
from keras_copy.text.vocabulary import UNK
from keras_copy.text.whole_words import WholeWords

_FIRST = np.eye(1, LONGEST_TOKEN, dtype=np.int32)[0]
_GAP_CODES = {Gap.NONE: 0, Gap.SPACE: ord(" "), Gap.NEWLINE: ord("\n")}


class Choices(NamedTuple):
    """What a model decided to write. int32 [batch, steps], but for `count`."""

    words: tf.Tensor
    positions: tf.Tensor  # where the word is in the source, or -1
    cases: tf.Tensor
    gaps: tf.Tensor | None  # None leaves spacing to `restore`
    count: tf.Tensor  # [batch]
    inside: tf.Tensor | None = None  # bool, with grounding: goes on with a unit of the source
    copied_gaps: tf.Tensor | None = None  # bool: the gap is the source's own white space


class Restored(NamedTuple):
    """Output text. Dropping the zeros from a row of `codes` gives its code points."""

    codes: tf.Tensor  # [batch, steps, width]: the gap, then the token
    count: tf.Tensor  # [batch]

    @property
    def tokens(self) -> tf.Tensor:
        return self.codes[..., -LONGEST_TOKEN:]


def restore(
    choices: Choices,
    tokens: Tokens,
    source: SourceIds,
    lexicon: Lexicon,
    window: Window,
    max_characters: int | None = None,
    part_words: bool = False,
) -> Restored:
    """Spell and space each chosen word.

    Words that would run into one get a space between them. In a lossless window that happens only
    with `part_words`, and not where the source has them so.
    """
    steps = tf.range(tf.shape(choices.words)[1])
    if window.cuts_words:
        continues = lexicon.continues(choices.words, choices.positions, tokens)
        whole_words = WholeWords.of(continues)
        choices = choices._replace(cases=_one_case_a_word(choices.cases, whole_words))
    codes = _spell(choices, tokens, source, lexicon)
    lengths = tf.reduce_sum(tf.cast(codes > 0, tf.int32), -1)
    classes, _, _ = describe(codes[..., 0])
    previous = tf.maximum(steps - 1, 0)
    previous_classes = tf.gather(classes, previous, axis=1)
    beside_han = tf.equal(classes, Class.HAN.value) | tf.equal(previous_classes, Class.HAN.value)
    gaps = choices.gaps
    if gaps is None:
        gaps = _plain_gaps(choices.positions, tokens, previous, classes, beside_han)
    if choices.inside is not None:
        codes, gaps = _keep_units(choices, tokens, codes, gaps, classes, window)
    if not window.lossless:
        word_lengths = whole_words.total(lengths) if window.cuts_words else lengths
        would_merge = tf.gather(word_lengths, previous, axis=1) < window.token_length
        if window.unit != "spaces":
            would_merge &= in_run(classes) & in_run(previous_classes)
        gaps = tf.maximum(gaps, tf.cast(would_merge, tf.int32))
    elif part_words and window.token_length > 1:
        words = in_run(classes) & ~stands_alone(codes[..., 0])
        would_merge = words & before(words) & ~_as_in_source(choices, tokens, source)
        gaps = tf.maximum(gaps, tf.cast(would_merge, tf.int32))
    gaps = tf.where((steps > 0) & (lengths > 0), gaps, 0)
    if window.cuts_words:
        gaps = tf.where(continues & in_run(previous_classes), 0, gaps)
    gap_codes = tf.gather([_GAP_CODES[gap] for gap in Gap], gaps)[..., None]
    if window.lossless and choices.copied_gaps is not None:
        gap_codes = _copy_gaps(choices, tokens, gaps, gap_codes)
    codes = tf.concat([gap_codes, codes], -1)
    count = choices.count
    if max_characters is not None:
        # Keep whole words: cut only at a gap or beside Han, never inside O'Neil or 3.14.
        used = tf.cumsum(tf.reduce_sum(tf.cast(codes > 0, tf.int32), -1), 1, exclusive=True)
        boundary = (gaps > 0) | beside_han | tf.equal(steps, count[:, None])
        if choices.inside is not None:
            boundary &= ~choices.inside
        fits = boundary & (used <= max_characters) & (steps <= count[:, None])
        count = tf.reduce_max(tf.where(fits, steps, 0), 1)
    written = tf.cast(steps < count[:, None], tf.int32)
    return Restored(codes * written[..., None], count)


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


def _one_case_a_word(cases: tf.Tensor, whole_words: WholeWords) -> tf.Tensor:
    cases = tf.gather(cases, whole_words.first, batch_dims=1)
    later = (whole_words.rank > 0) & tf.equal(cases, Case.CAPITALISED.value)
    return tf.where(later, Case.LOWER.value, cases)


def _spell(choices: Choices, tokens: Tokens, source: SourceIds, lexicon: Lexicon) -> tf.Tensor:
    at, in_source = tf.maximum(choices.positions, 0), choices.positions >= 0
    begin, end, translation = (
        tf.gather(x, at, batch_dims=1) for x in (tokens.begin, tokens.end, source.translations)
    )
    translated = in_source & (translation >= 0)
    generable = choices.words < lexicon.vocabulary.generable
    entries = tf.where(generable, choices.words, tf.where(translated, translation, UNK))
    listed = ~in_source | translated | (generable & tf.equal(choices.cases, Case.USUAL.value))
    codes = tf.where(
        listed[..., None],
        lexicon.spell(entries),
        token_codes(tokens.text.codes, begin, end, LONGEST_TOKEN),
    )
    forms = recase(codes, lexicon.vocabulary.lossless)
    if lexicon.vocabulary.lossless:
        forms[Case.UPPER] = _with_double_s(forms[Case.UPPER])
    for case, form in forms.items():
        chosen = tf.equal(choices.cases, case.value) & tf.not_equal(choices.words, UNK)
        codes = tf.where(chosen[..., None], form, codes)
    if lexicon.vocabulary.lossless:
        characters = decode_bytes(choices.words)[..., None] * _FIRST
        codes = tf.where(is_byte(choices.words)[..., None], characters, codes)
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


def _as_in_source(choices: Choices, tokens: Tokens, source: SourceIds) -> tf.Tensor:
    """Whether each word touches the word before it somewhere in the source."""
    pairs = extend(tf.cast(matches(choices.words, source.words), tf.int32))
    return tf.reduce_max(pairs * tf.cast(tokens.gaps < 1, tf.int32)[:, None], -1) > 0


def _copy_gaps(choices: Choices, tokens: Tokens, gaps: tf.Tensor, plain: tf.Tensor) -> tf.Tensor:
    """[batch, steps, LONGEST_TOKEN]: the source's white space where that was chosen, or `plain`."""
    at = tf.maximum(choices.positions, 0)
    begin, end = pick(shift(tokens.end, 1, 1), at), pick(tokens.begin, at)
    copied = choices.copied_gaps & (gaps > 0) & (end > begin) & (end - begin <= LONGEST_TOKEN)
    own = token_codes(tokens.text.codes, begin, end, LONGEST_TOKEN)
    return tf.where((copied & (at > 0))[..., None], own, plain * _FIRST)


def _keep_units(
    choices: Choices,
    tokens: Tokens,
    codes: tf.Tensor,
    gaps: tf.Tensor,
    classes: tf.Tensor,
    window: Window,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Space and punctuate units as the source does, and part those that would form a new number."""
    inside: tf.Tensor = choices.inside
    at = tf.maximum(choices.positions, 0)
    begin, end, in_source = (
        tf.gather(x, at, batch_dims=1) for x in (tokens.begin, tokens.end, tokens.gaps)
    )
    mark = inside & tf.equal(classes, Class.SYMBOL.value)
    codes = tf.where(
        mark[..., None], token_codes(tokens.text.codes, begin, end, LONGEST_TOKEN), codes
    )
    gaps = tf.where(inside, in_source, gaps)
    flags = TokenFlags.of(codes, gaps)
    joins = part_joins(flags) if window.lossless else number_joins(flags)
    lost_sign = flags.is_in(HYPHENS + ".") & after(inside & ~joins)
    return codes, tf.maximum(gaps, tf.cast(~inside & (joins | lost_sign), tf.int32))


def _plain_gaps(
    positions: tf.Tensor,
    tokens: Tokens,
    previous: tf.Tensor,
    classes: tf.Tensor,
    beside_han: tf.Tensor,
) -> tf.Tensor:
    """As in the source within a copied run; else a space, unless before a symbol or beside Han."""
    continues = (positions > 0) & tf.equal(positions, tf.gather(positions, previous, axis=1) + 1)
    spaced = ~beside_han & tf.not_equal(classes, Class.SYMBOL.value)
    copied = tf.gather(tokens.gaps, tf.maximum(positions, 0), batch_dims=1)
    return tf.where(continues, copied, tf.cast(spaced, tf.int32))
