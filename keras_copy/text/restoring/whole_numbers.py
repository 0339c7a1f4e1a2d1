"""A number is copied whole or not at all: what is copied from a part of one becomes all of it."""

from typing import NamedTuple

import tensorflow as tf

from keras_copy.ops.indexing import compact, pick
from keras_copy.ops.tensors import Tensor, after, before, matches, shift
from keras_copy.settings import LONGEST_TOKEN
from keras_copy.text.restoring.choices import Choices
from keras_copy.text.tokens.characters import Class
from keras_copy.text.tokens.keys import token_codes
from keras_copy.text.tokens.number_codes import as_json, inside_numbers, is_in
from keras_copy.text.tokens.numbers import SIGNS, NumberStyle
from keras_copy.text.tokens.splitting import in_run
from keras_copy.text.tokens.tokenizer import Tokens, describe


class Spelled(NamedTuple):
    """The chosen words as code points, and where in the source's codes each would be from."""

    gaps: Tensor  # [batch, steps, width]
    codes: Tensor  # [batch, steps, LONGEST_TOKEN]
    begin: Tensor  # [batch, steps]
    end: Tensor
    shortened: Tensor  # bool [batch, steps]: what it copies, or the gap before it, had no room


class _Numbers(NamedTuple):
    """[batch, tokens]: the number that each token of a source is a part of."""

    index: Tensor  # from 1, or 0 for none
    begin: Tensor
    end: Tensor
    size: Tensor  # its characters, less those that only part thousands

    @classmethod
    def of(cls, tokens: Tokens, style: NumberStyle) -> "_Numbers":
        codes, width = tokens.text.codes, tf.shape(tokens.end)[1]
        classes, folded, _ = describe(codes)
        digit = tf.equal(classes, Class.DIGIT.value)
        joined = inside_numbers(codes, folded, classes, style.joiners) | (digit & before(digit))
        flags = tf.stack([joined, digit, is_in(folded, style.grouping)], -1)
        joined, digit, groups = tf.unstack(pick(tf.cast(flags, tf.int32), tokens.begin), 3, -1)
        index = tf.cumsum(1 - joined, 1)
        sizes = tf.cumsum((tokens.end - tokens.begin) * (1 - groups), 1)
        first, last = joined < 1, ~after(joined > 0)
        begin, end, before_it, with_it = (
            pick(compact(values, marked, width), index - 1)
            for values, marked in [
                (tokens.begin, first),
                (tokens.end, last),
                (shift(sizes, 1, 1), first),
                (sizes, last),
            ]
        )
        is_number = (digit > 0) | ~(first & last)
        return cls(tf.where(is_number, index, 0), begin, end, with_it - before_it)


def with_whole_numbers(
    spelled: Spelled, choices: Choices, tokens: Tokens, style: NumberStyle
) -> Spelled:
    """The first word of a number that lacks a part holds all of it, and the others nothing."""
    at, steps = tf.maximum(choices.positions, 0), tf.range(tf.shape(choices.words)[1])
    index, begin, end, size = (pick(x, at) for x in _Numbers.of(tokens, style))
    lengths, is_tight = tf.reduce_sum(tf.sign(spelled.codes), -1), spelled.gaps[..., 0] < 1
    classes, folded, _ = describe(spelled.codes[..., 0])
    is_written = (lengths > 0) & (steps < choices.count[:, None]) & ~choices.patterned
    digit = tf.equal(classes, Class.DIGIT.value) & is_written
    index = tf.where(choices.copied & is_written, index, 0)

    leads = after(digit & is_tight) & is_written
    inner = leads & is_tight & before(digit) & is_in(folded, ".,'")
    in_word = is_tight & before(in_run(classes))
    is_part = digit | inner | (index > 0) | (leads & ~in_word & is_in(folded, SIGNS))
    goes_on = (index > 0) & tf.equal(index, shift(index, 1, 1)) & (at > shift(at, 1, 1))
    goes_on |= is_tight & (digit | inner) & before(is_part) & ~(digit & (index > 0) & before(digit))
    run = tf.cumsum(tf.cast(~goes_on, tf.int32), 1)
    together = tf.cast(matches(run, run), tf.int32)

    def most(values: Tensor) -> Tensor:
        return tf.reduce_max(together * tf.cast(values, tf.int32)[:, None], 2)

    own = most(tf.where(digit, index, 0))
    is_copy = (own > 0) & (most(digit & tf.not_equal(index, own)) < 1)
    begin, end, size = (most(tf.where(digit, x, 0)) for x in (begin, end, size))
    sizes = tf.where(is_in(folded, style.grouping), 0, lengths)
    lacks = tf.reduce_sum(together * sizes[:, None], 2) < size
    lacks |= most(goes_on & ~is_tight) > 0
    whole = token_codes(tokens.text.codes, begin, end, LONGEST_TOKEN)
    if choices.unquoted is not None:
        lacks |= choices.unquoted
        whole = tf.where(choices.unquoted[..., None], _json_numbers(whole, style), whole)
    is_mended = is_copy & lacks
    is_dropped = (is_mended & goes_on)[..., None]
    return Spelled(
        gaps=tf.where(is_dropped, 0, spelled.gaps),
        codes=tf.where(is_dropped, 0, tf.where(is_mended[..., None], whole, spelled.codes)),
        begin=tf.where(is_mended, begin, spelled.begin),
        end=tf.where(is_mended, end, spelled.end),
        shortened=spelled.shortened | (is_mended & (end - begin >= LONGEST_TOKEN)),
    )


def _json_numbers(codes: Tensor, style: NumberStyle) -> Tensor:
    wide = tf.reshape(as_json(describe(codes)[1], style), [-1, 2 * LONGEST_TOKEN])
    packed = compact(wide, wide > 0, 2 * LONGEST_TOKEN + 1)[:, :LONGEST_TOKEN]
    return tf.reshape(packed, tf.shape(codes))
