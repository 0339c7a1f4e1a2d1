"""The one definition of a token, as TensorFlow ops.

A token is one Han character, a run of other letters and digits, or one other visible character.
Only `decode_text` and `split_tokens` need string ops; the rest works on code points, and converts
to TFLite as it is.
"""

import hashlib
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import tensorflow as tf
import tensorflow_text

from keras_copy.settings import LONGEST_TOKEN, TextSettings
from keras_copy.text import characters
from keras_copy.text.characters import Class

# A word's key is the sum of its code points (21 bits) times these (37 bits), which fits an int64.
_MULTIPLIERS = np.array(
    [int.from_bytes(hashlib.sha256(bytes([i])).digest()[:5]) >> 3 | 1 for i in range(LONGEST_TOKEN)]
)

Splitter = Callable[[tf.Tensor, int], tuple[tf.Tensor, tf.Tensor]]


class Gap(IntEnum):
    """What stands before a token."""

    NONE = 0
    SPACE = 1
    NEWLINE = 2


class Shape(IntEnum):
    """What a token looks like, which is all that the model can see of an unknown word."""

    PADDING = 0
    LOWER = 1
    CAPITALISED = 2
    UPPER = 3
    MIXED = 4
    NUMBER = 5
    CODE = 6
    HAN = 7
    SYMBOL = 8


class Window(NamedTuple):
    """The longest stretch of a text that is read."""

    characters: int
    tokens: int
    keep_end: bool
    token_length: int

    @classmethod
    def for_source(cls, text: TextSettings) -> "Window":
        return cls(
            text.max_source_characters,
            text.max_source_tokens,
            text.keep == "end",
            text.max_token_length,
        )

    @classmethod
    def for_target(cls, text: TextSettings) -> "Window":
        return cls(text.max_target_characters, text.max_target_tokens, False, text.max_token_length)


class Text(NamedTuple):
    """A batch of texts, cut to a window's characters."""

    codes: tf.Tensor  # int32 [batch, characters], zero-padded, at least one wide
    offset: tf.Tensor  # int32 [batch]: code points cut from the start
    cut: tf.Tensor  # bool [batch]


class Tokens(NamedTuple):
    """Tokens of a batch of texts. Fields are [batch, tokens], at least one wide, zero-padded."""

    text: Text
    begin: tf.Tensor  # int32, into `text.codes`
    end: tf.Tensor
    keys: tf.Tensor  # int64 hash of the folded token
    spellings: tf.Tensor  # int64 hash of the token as written
    shapes: tf.Tensor  # int32 Shape
    gaps: tf.Tensor  # int32 Gap
    truncated: tf.Tensor  # bool [batch]


def word_keys(words: Sequence[str]) -> np.ndarray:
    """The keys that the graph gives to these tokens."""
    codes = np.array(words, f"<U{LONGEST_TOKEN}").view("<u4").reshape(-1, LONGEST_TOKEN)
    return codes.astype(np.int64) @ _MULTIPLIERS


def hash_codes(codes: tf.Tensor) -> tf.Tensor:
    """`word_keys` for zero-padded code points [..., width]."""
    multipliers = tf.constant(_MULTIPLIERS, tf.int64)[: tf.shape(codes)[-1]]
    return tf.reduce_sum(tf.cast(codes, tf.int64) * multipliers, -1)


def describe(codes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The class, folded form and capital of each code point."""
    index, pages, kinds = characters.table()
    page = tf.cast(tf.gather(index, codes // characters.PAGE), tf.int32)
    kind = tf.cast(tf.gather(pages, page * characters.PAGE + codes % characters.PAGE), tf.int32)
    classes, to_folded, to_capital = (tf.gather(column, kind) for column in kinds.T)
    return classes, codes + to_folded, codes + to_capital


def in_run(classes: tf.Tensor) -> tf.Tensor:
    """Whether characters of these classes join their neighbours into one token."""
    return (classes >= Class.LETTER.value) & (classes <= Class.DIGIT.value)


def decode_text(strings: tf.Tensor, window: Window) -> Text:
    """Turn string[batch] into code points. Invalid UTF-8 becomes U+FFFD."""
    strings = tf.strings.unicode_transcode(strings, "UTF-8", "UTF-8")
    excess = tf.maximum(tf.strings.length(strings, "UTF8_CHAR") - window.characters, 0)
    offset = excess if window.keep_end else tf.zeros_like(excess)
    length = tf.fill(tf.shape(offset), window.characters)
    kept = tf.strings.substr(strings, offset, length, unit="UTF8_CHAR")
    codes = tf.strings.unicode_decode(kept, "UTF-8").to_tensor()
    return Text(tf.pad(codes, [[0, 0], [0, 1]]), offset, excess > 0)


def split_tokens(classes: tf.Tensor, token_length: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Begins and ends [batch, tokens + 1] of the tokens in rows of character classes."""
    # One byte stands for each character, so byte offsets count code points.
    letters = tf.where(
        in_run(classes), ord("w"), tf.where(classes >= Class.HAN.value, ord("s"), 32)
    )
    token = f" *(?:w{{1,{token_length}}}|s)"  # with its spaces, which halves the matches
    tokens, _, ends = tensorflow_text.regex_split_with_offsets(
        tf.strings.unicode_encode(letters, "UTF-8"), f"{token}| +", keep_delim_regex_pattern=token
    )
    end = tf.cast(ends.flat_values, tf.int32)
    begin = end - tf.strings.length(tf.strings.strip(tokens.flat_values))
    begin, end = (tf.pad(ends.with_values(x).to_tensor(), [[0, 0], [0, 1]]) for x in (begin, end))
    return begin, end


def tokenize(text: Text, window: Window, split: Splitter = split_tokens) -> Tokens:
    """Split and truncate a batch of texts."""
    classes, all_folded, _ = describe(text.codes)
    begin, end = split(classes, window.token_length)
    count = tf.reduce_sum(tf.cast(end > 0, tf.int32), 1)
    excess = tf.maximum(count - window.tokens, 0)
    width = tf.maximum(tf.reduce_max(count - excess), 1)
    if window.keep_end:
        columns = excess[:, None] + tf.range(width)
        begin, end = (tf.gather(x, columns, batch_dims=1) for x in (begin, end))
    else:
        begin, end = begin[:, :width], end[:, :width]
    longest = tf.maximum(tf.reduce_max(end - begin), 1)
    codes, folded = (token_codes(x, begin, end, longest) for x in (text.codes, all_folded))
    return Tokens(
        text=text,
        begin=begin,
        end=end,
        keys=hash_codes(folded),
        spellings=hash_codes(codes),
        shapes=_shapes(classes, begin, end),
        gaps=_gaps(classes, begin, end),
        truncated=text.cut | (excess > 0),
    )


def token_codes(
    codes: tf.Tensor, begin: tf.Tensor, end: tf.Tensor, width: tf.Tensor | int
) -> tf.Tensor:
    """Code points [batch, tokens, width] of spans of `codes` [batch, characters], zero-padded."""
    at = begin[..., None] + tf.range(width)
    inside = tf.cast(at < end[..., None], tf.int32)
    return tf.gather(codes, at * inside, batch_dims=1) * inside


def _shapes(classes: tf.Tensor, begin: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
    # One running sum counts all three kinds, as the digits of a number in this base.
    base = LONGEST_TOKEN + 1
    worth = {Class.LETTER: 1, Class.CAPITAL: base, Class.DIGIT: base**2}
    sums = tf.cumsum(tf.gather([worth.get(kind, 0) for kind in Class], classes), 1, exclusive=True)
    counts = tf.gather(sums, end, batch_dims=1) - tf.gather(sums, begin, batch_dims=1)
    letters, capitals, digits = counts % base, counts // base % base, counts // base**2
    first = tf.gather(classes, begin, batch_dims=1) * tf.cast(end > 0, tf.int32)
    shapes = tf.zeros_like(first)
    for shape, applies in [  # later rules win
        (Shape.LOWER, letters > 0),
        (Shape.MIXED, capitals > 0),
        (Shape.UPPER, (capitals > 0) & tf.equal(letters, 0)),
        (Shape.CAPITALISED, tf.equal(capitals, 1) & tf.equal(first, Class.CAPITAL.value)),
        (Shape.NUMBER, digits > 0),
        (Shape.CODE, (digits > 0) & (letters + capitals > 0)),
        (Shape.HAN, tf.equal(first, Class.HAN.value)),
        (Shape.SYMBOL, tf.equal(first, Class.SYMBOL.value)),
    ]:
        shapes = tf.where(applies, shape.value, shapes)
    return shapes


def _gaps(classes: tf.Tensor, begin: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
    lines = tf.cumsum(tf.cast(tf.equal(classes, Class.NEWLINE.value), tf.int32), 1)
    line = tf.gather(lines, begin, batch_dims=1)
    previous = tf.maximum(tf.range(tf.shape(begin)[1]) - 1, 0)
    spaced = begin > tf.gather(end, previous, axis=1)
    new_line = line > tf.gather(line, previous, axis=1)
    return tf.cast(spaced, tf.int32) + tf.cast(spaced & new_line, tf.int32)
