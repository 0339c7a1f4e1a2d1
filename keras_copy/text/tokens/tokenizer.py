"""The one definition of a token, as TensorFlow ops.

A word is one Han character, a run of other letters and digits, or one other visible character; or
for text that is split already, whatever stands between spaces. A token is a word, or a part or a
piece of one. Only `decode_text` needs string ops; the rest works on code points, and converts
to TFLite as it is.
"""

from enum import IntEnum
from typing import NamedTuple

import tensorflow as tf

from keras_copy.errors import InputError
from keras_copy.ops.indexing import compact, pick, roomy
from keras_copy.settings import CUTTING_UNITS, LONGEST_TOKEN, TextSettings, Unit
from keras_copy.text.tokens import characters
from keras_copy.text.tokens.characters import Class
from keras_copy.text.tokens.composition import compose
from keras_copy.text.tokens.keys import hash_codes, token_codes, with_joiner
from keras_copy.text.tokens.number_codes import inside_numbers
from keras_copy.text.tokens.splitting import split_parts, split_tokens
from keras_copy.text.tokens.wordpiece import wordpiece_tokenizer

_LETTERS = 16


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


class Tokenizer(NamedTuple):
    """The longest stretch of a text that is read, and what its tokens are."""

    characters: int
    tokens: int
    keep_end: bool
    token_length: int
    unit: Unit = "words"
    pieces: tuple[str, ...] = ()
    lossless: bool = False
    joiners: str = ""
    """With `lossless`, the characters that join digits into one token; see `NumberStyle`."""
    room: int = 0
    """Unless it is 0, the tokens are padded to a `roomy` width of at least this."""

    @classmethod
    def for_source(
        cls, text: TextSettings, pieces: tuple[str, ...] = (), lossless: bool = False
    ) -> "Tokenizer":
        if bool(pieces) != (text.unit == "wordpiece"):
            raise InputError(
                f"text.unit is {text.unit}, and the vocabulary has {len(pieces)} word pieces. "
                "Keep the unit that the vocabulary was made for, or make one with `pieces_for`."
            )
        limits = text.max_source_characters, text.max_source_tokens, text.keep == "end"
        length = 1 if lossless and text.unit == "characters" else text.max_token_length
        return cls(*limits, length, text.unit, pieces, lossless)

    @classmethod
    def for_target(
        cls, text: TextSettings, pieces: tuple[str, ...] = (), lossless: bool = False
    ) -> "Tokenizer":
        return cls.for_source(text, pieces, lossless)._replace(
            characters=text.max_target_characters, tokens=text.max_target_tokens, keep_end=False
        )

    @property
    def cuts_words(self) -> bool:
        return self.unit in CUTTING_UNITS and not self.lossless


class Text(NamedTuple):
    """A batch of texts, cut to a tokenizer's characters."""

    codes: tf.Tensor  # int32 [batch, characters], zero-padded, at least one wide
    offset: tf.Tensor  # int32 [batch]: code points cut from the start
    cut: tf.Tensor  # bool [batch]
    origins: tf.Tensor | None = None  # as `codes`, once they are composed: where each one began

    def in_input(self, indices: tf.Tensor) -> tf.Tensor:
        """Indices [batch, n] into `codes`, as code points of the text that was given."""
        if self.origins is not None:
            indices = pick(self.origins, indices)
        return indices + self.offset[:, None]


class Tokens(NamedTuple):
    """Tokens of a batch of texts. Fields are [batch, tokens], at least one wide, zero-padded."""

    text: Text
    begin: tf.Tensor  # int32, into `text.codes`
    end: tf.Tensor
    word_begin: tf.Tensor  # the same for the word that the token is, or is a piece of
    word_end: tf.Tensor
    keys: tf.Tensor  # int64 hash of the folded token, after `##` if it goes on with a word
    spellings: tf.Tensor  # int64 hash of the word as written
    shapes: tf.Tensor  # int32 Shape of the word
    gaps: tf.Tensor  # int32 Gap
    truncated: tf.Tensor  # bool [batch]

    @property
    def continues(self) -> tf.Tensor:
        """Whether each token goes on with a word."""
        return self.begin > self.word_begin


def describe(codes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The class, folded form and capital of each code point."""
    index, pages, kinds = characters.table()
    page = tf.cast(tf.gather(index, codes // characters.PAGE), tf.int32)
    kind = tf.cast(tf.gather(pages, page * characters.PAGE + codes % characters.PAGE), tf.int32)
    classes, to_folded, to_capital = (tf.gather(column, kind) for column in kinds.T)
    return classes, codes + to_folded, codes + to_capital


def decode_text(strings: tf.Tensor, tokenizer: Tokenizer) -> Text:
    """Turn string[batch] into code points. Invalid UTF-8 becomes U+FFFD."""
    strings = tf.strings.unicode_transcode(strings, "UTF-8", "UTF-8")
    excess = tf.strings.length(strings, "UTF8_CHAR") - tokenizer.characters
    offset = tf.maximum(excess, 0) if tokenizer.keep_end else tf.zeros_like(excess)
    length = tf.fill(tf.shape(offset), tokenizer.characters)
    kept = tf.strings.substr(strings, offset, length, unit="UTF8_CHAR")
    codes = tf.strings.unicode_decode(kept, "UTF-8").to_tensor()
    # A TFLite file cannot tell a text that just fills its input from a longer one.
    return Text(tf.pad(codes, [[0, 0], [0, 1]]), offset, excess >= 0)


def tokenize(text: Text, tokenizer: Tokenizer) -> Tokens:
    """Split and truncate a batch of texts."""
    if tokenizer.lossless:
        codes, origins = compose(text.codes)
        text = text._replace(codes=codes, origins=origins)
    classes, all_folded, _ = describe(text.codes)
    spans: tuple[tf.Tensor, ...]
    if tokenizer.lossless:
        joined = False
        if tokenizer.joiners:
            joined = inside_numbers(text.codes, all_folded, classes, tokenizer.joiners)
        spans = split_parts(text.codes, classes, tokenizer.token_length, joined)
    else:
        runs = tf.minimum(classes, Class.LETTER.value) if tokenizer.unit == "spaces" else classes
        spans = split_tokens(runs, tokenizer.token_length)
    if tokenizer.cuts_words:
        pieces = wordpiece_tokenizer(tokenizer.pieces or None)(all_folded, *spans)
        words = (tf.gather(x, pieces.word, batch_dims=1) for x in spans)
        spans = (pieces.begin, pieces.end, *(tf.where(pieces.end > 0, x, 0) for x in words))
    count = tf.reduce_sum(tf.cast(spans[1] > 0, tf.int32), 1)
    excess = tf.maximum(count - tokenizer.tokens, 0)
    width = tf.maximum(tf.reduce_max(count - excess), 1)
    if tokenizer.room:
        width = tf.minimum(roomy(width, tokenizer.room), tokenizer.tokens)
    if tokenizer.keep_end:
        at = tf.minimum(excess[:, None] + tf.range(width), tf.shape(spans[0])[1] - 1)
        spans = tuple(pick(x, at) for x in spans)
    else:
        spans = tuple(x[:, :width] for x in spans)
    if tokenizer.cuts_words:
        spans = _whole_words(*spans)
    (begin, end), (word_begin, word_end) = spans[:2], spans[-2:]
    longest = roomy(tf.reduce_max(word_end - word_begin), _LETTERS)
    folded = token_codes(all_folded, begin, end, longest)
    return Tokens(
        text=text,
        begin=begin,
        end=end,
        word_begin=word_begin,
        word_end=word_end,
        keys=hash_codes(
            with_joiner(folded, begin > word_begin) if tokenizer.cuts_words else folded
        ),
        spellings=hash_codes(token_codes(text.codes, word_begin, word_end, longest)),
        shapes=_shapes(classes, word_begin, word_end),
        gaps=_gaps(classes, begin, end),
        truncated=text.cut | (excess > 0),
    )


def _whole_words(*spans: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """Drop the pieces of a word that truncation has cut, unless they are all that is left."""
    begin, end, word_begin, word_end = spans
    last = tf.reduce_max(end, 1, keepdims=True)
    whole = (end > 0) & (word_begin >= begin[:, :1]) & (word_end <= last)
    whole |= (end > 0) & ~tf.reduce_any(whole, 1, keepdims=True)
    return tuple(compact(x, whole, tf.shape(end)[1]) for x in spans)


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
