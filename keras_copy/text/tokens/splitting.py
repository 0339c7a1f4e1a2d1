"""Where tokens begin and end in rows of characters: int32 of the same shape, zero-padded."""

import tensorflow as tf

from keras_copy.ops.indexing import compact, pick
from keras_copy.ops.tensors import after, before
from keras_copy.text.tokens.characters import Class
from keras_copy.text.tokens.composition import within

_UNSPACED = ((0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800), (0xAC00, 0xD7A4))
"""Thai and Lao, Burmese, Khmer, and Hangul, whose particles follow a name with no space."""


def stands_alone(codes: tf.Tensor) -> tf.Tensor:
    """Letters that are a token each, as Han characters are."""
    return within(codes, _UNSPACED)


def in_run(classes: tf.Tensor) -> tf.Tensor:
    """Whether characters of these classes join their neighbours into one token."""
    return (classes >= Class.LETTER.value) & (classes <= Class.DIGIT.value)


def split_tokens(classes: tf.Tensor, token_length: int) -> tuple[tf.Tensor, tf.Tensor]:
    """A run of letters and digits is one token."""
    return _spans(classes, in_run(classes) & before(in_run(classes)), token_length)


def split_parts(
    codes: tf.Tensor, classes: tf.Tensor, token_length: int, joined: tf.Tensor | bool = False
) -> tuple[tf.Tensor, tf.Tensor]:
    """Each part of a run is a token: 616|MB, get|User|Name, 서|울. A `joined` character goes on
    with the token before it in any case."""
    letter, capital, digit = (
        tf.equal(classes, kind.value) for kind in (Class.LETTER, Class.CAPITAL, Class.DIGIT)
    )
    letter &= ~stands_alone(codes)
    # The P of XMLParser begins a part, and the L of URLs does not.
    capital_goes_on = capital & before(capital) & ~after(letter & after(letter))
    goes_on = (letter & before(letter | capital)) | capital_goes_on | (digit & before(digit))
    return _spans(classes, goes_on | joined, token_length)


def _spans(
    classes: tf.Tensor, goes_on: tf.Tensor, token_length: int
) -> tuple[tf.Tensor, tf.Tensor]:
    at = tf.zeros_like(classes) + tf.range(tf.shape(classes)[1])
    part = tf.cumsum(tf.cast(~goes_on, tf.int32), 1) - 1
    width = tf.shape(classes)[1]
    goes_on &= (at - pick(compact(at, ~goes_on, width), part)) % token_length > 0
    visible = classes >= Class.LETTER.value
    return compact(at, visible & ~goes_on, width), compact(at + 1, visible & ~after(goes_on), width)
