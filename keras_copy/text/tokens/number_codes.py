"""`numbers` in the graph, on code points."""

import tensorflow as tf

from keras_copy.ops.tensors import after, ahead, before, shift
from keras_copy.text.tokens.characters import HYPHENS, MAGNITUDES, Class
from keras_copy.text.tokens.numbers import GROUPING, SIGNS, NumberStyle


def is_in(codes: tf.Tensor, characters: str) -> tf.Tensor:
    return tf.reduce_any(tf.equal(codes[..., None], [*map(ord, characters), -1]), -1)


def inside_numbers(
    codes: tf.Tensor, folded: tf.Tensor, classes: tf.Tensor, joiners: str
) -> tf.Tensor:
    """bool [batch, characters]: those that go on with a number, where its digits do not."""

    def among(characters: str) -> tf.Tensor:
        return is_in(folded, "".join(x for x in characters if x in joiners))

    digit = tf.equal(classes, Class.DIGIT.value)
    before_digit, after_digit = after(digit), before(digit)
    after_word = before(
        (classes >= Class.LETTER.value) & (classes <= Class.DIGIT.value) | is_in(folded, ".%)")
    )
    # The full-width comma is also how Chinese ends a clause.
    parts = tf.not_equal(codes, ord("，")) | _three_ahead(digit)
    inner = among(".," + GROUPING) & after_digit & before_digit & parts
    point = among(".") & before_digit & ~after_word
    sign = among(SIGNS) & (before_digit | after(point)) & ~after_word
    return inner | before(inner | point | sign) | (among(MAGNITUDES) & after_digit)


def as_json(folded: tf.Tensor, style: NumberStyle) -> tf.Tensor:
    """[batch, tokens, width, 2] from tokens [batch, tokens, width]: with the zeros left out, what
    `style.as_json` gives. What is no number keeps a character that no JSON number has."""
    digit = (folded >= ord("0")) & (folded <= ord("9"))
    point = is_in(folded, style.decimal)

    def so_far(flags: tf.Tensor) -> tf.Tensor:
        return tf.cumsum(tf.cast(flags, tf.int32), -1)

    significant = so_far((digit & (folded > ord("0"))) | point)
    leading_zero = tf.equal(folded, ord("0")) & (significant < 1)
    group = is_in(folded, style.grouping) & _three_ahead(digit) & (so_far(point) < 1)
    group &= before(digit) & (so_far(leading_zero) < 1)
    group &= (so_far(digit) < 4) | (so_far(group) > 1)
    plus = (tf.range(tf.shape(folded)[-1]) < 1) & tf.equal(folded, ord("+"))
    dropped = group | (leading_zero & _ahead(digit)) | (plus & _ahead(digit | point))
    codes = tf.where(digit | (folded < 1), folded, ord("?"))
    codes = tf.where(point, ord("."), tf.where(is_in(folded, HYPHENS), ord("-"), codes))
    needs_zero = point & (shift(tf.cast(digit, tf.int32), 1, -1) < 1)
    return tf.stack([tf.where(needs_zero, ord("0"), 0), tf.where(dropped, 0, codes)], -1)


def _ahead(flags: tf.Tensor) -> tf.Tensor:
    return ahead(tf.cast(flags, tf.int32), flags.shape.rank - 1) > 0


def _three_ahead(digit: tf.Tensor) -> tf.Tensor:
    """Whether exactly three digits follow."""
    return _ahead(digit & _ahead(digit & _ahead(digit & ~_ahead(digit))))
