"""What stands between the chosen words. `gaps` are int32 [batch, steps] of `Gap`."""

import tensorflow as tf

from keras_copy.ops.indexing import pick
from keras_copy.ops.tensors import after, before, extend, matches, shift
from keras_copy.settings import LONGEST_TOKEN
from keras_copy.text.restoring.choices import Choices, Material
from keras_copy.text.restoring.spelling import widened
from keras_copy.text.tokens.characters import HYPHENS, Class
from keras_copy.text.tokens.compounds import TokenFlags, number_joins, part_joins
from keras_copy.text.tokens.keys import token_codes
from keras_copy.text.tokens.splitting import in_run, stands_alone
from keras_copy.text.tokens.tokenizer import Gap, Tokenizer, Tokens, describe
from keras_copy.text.tokens.whole_words import WholeWords

_GAP_CODES = {Gap.NONE: 0, Gap.SPACE: ord(" "), Gap.NEWLINE: ord("\n")}


def beside_han(classes: tf.Tensor) -> tf.Tensor:
    """Whether each word, by the class of its first character, or the one before it is Han."""
    han = tf.equal(classes, Class.HAN.value)
    return han | before(han)


def in_copied_run(positions: tf.Tensor) -> tf.Tensor:
    """Whether each word follows the one before it in the source too."""
    return (positions > 0) & tf.equal(positions, shift(positions, 1, 1) + 1)


def plain_gaps(positions: tf.Tensor, tokens: Tokens, classes: tf.Tensor) -> tf.Tensor:
    """As in the source within a copied run; else a space, unless before a symbol or beside Han."""
    spaced = ~beside_han(classes) & tf.not_equal(classes, Class.SYMBOL.value)
    copied = pick(tokens.gaps, tf.maximum(positions, 0))
    return tf.where(in_copied_run(positions), copied, tf.cast(spaced, tf.int32))


def keep_units(
    choices: Choices, material: Material, codes: tf.Tensor, gaps: tf.Tensor, classes: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Space and punctuate units as the source does, and part those that would form a new number."""
    tokens, _, _, tokenizer = material
    inside: tf.Tensor = choices.inside
    at = tf.maximum(choices.positions, 0)
    begin, end, in_source = (pick(x, at) for x in (tokens.begin, tokens.end, tokens.gaps))
    mark = inside & tf.equal(classes, Class.SYMBOL.value)
    codes = tf.where(
        mark[..., None], token_codes(tokens.text.codes, begin, end, LONGEST_TOKEN), codes
    )
    gaps = tf.where(inside, in_source, gaps)
    flags = TokenFlags.of(codes, gaps)
    joins = part_joins(flags) if tokenizer.lossless else number_joins(flags)
    lost_sign = flags.is_in(HYPHENS + ".") & after(inside & ~joins)
    return codes, tf.maximum(gaps, tf.cast(~inside & (joins | lost_sign), tf.int32))


def part_words(
    choices: Choices, material: Material, codes: tf.Tensor, gaps: tf.Tensor
) -> tf.Tensor:
    """`gaps`, with a space between words that would be read as one, and none between pieces.

    In a lossless tokenizer, words that touch in the source may touch.
    """
    tokens, ids, lexicon, tokenizer = material
    classes, _, _ = describe(codes[..., 0])
    runs = in_run(classes)
    if tokenizer.lossless:
        runs &= ~stands_alone(codes[..., 0])
        pairs = extend(tf.cast(matches(choices.words, ids.words), tf.int32))
        touching = tf.reduce_max(pairs * tf.cast(tokens.gaps < 1, tf.int32)[:, None], -1) > 0
        return tf.maximum(gaps, tf.cast(runs & before(runs) & ~touching, tf.int32))
    lengths = tf.reduce_sum(tf.cast(codes > 0, tf.int32), -1)
    if tokenizer.cuts_words:
        continues = lexicon.continues(choices.words, choices.positions, tokens)
        lengths = WholeWords.of(continues).total(lengths)
    would_merge = shift(lengths, 1, 1) < tokenizer.token_length
    if tokenizer.unit != "spaces":
        would_merge &= runs & before(runs)
    gaps = tf.maximum(gaps, tf.cast(would_merge, tf.int32))
    return tf.where(continues & before(runs), 0, gaps) if tokenizer.cuts_words else gaps


def gap_codes(choices: Choices, tokens: Tokens, gaps: tf.Tensor, tokenizer: Tokenizer) -> tf.Tensor:
    """[batch, steps, width]: the source's own white space where that was chosen, or the `Gap`."""
    plain = tf.gather([_GAP_CODES[gap] for gap in Gap], gaps)
    if not tokenizer.lossless or choices.copied_gaps is None:
        return plain[..., None]
    at = tf.maximum(choices.positions, 0)
    begin, end = pick(shift(tokens.end, 1, 1), at), pick(tokens.begin, at)
    copied = choices.copied_gaps & (gaps > 0) & (end > begin) & (end - begin <= LONGEST_TOKEN)
    own = token_codes(tokens.text.codes, begin, end, LONGEST_TOKEN)
    return tf.where((copied & (at > 0))[..., None], own, widened(plain))
