"""Which tokens belong together as one number or one name. All flags are bool [batch, tokens]."""

from typing import NamedTuple

import tensorflow as tf

from keras_copy.ops.tensors import after, before, matches, shift
from keras_copy.text.tokens.characters import HYPHENS, MAGNITUDES, SEPARATORS, Class
from keras_copy.text.tokens.splitting import in_run
from keras_copy.text.tokens.tokenizer import describe

_NAME_LINKS = HYPHENS + "'’.@_&"


class TokenFlags(NamedTuple):
    """What decides whether a token joins its neighbours."""

    first: tf.Tensor  # its first code point, folded; 0 for a full-width comma that ends a clause
    word: tf.Tensor  # of letters and digits
    han: tf.Tensor
    has_digit: tf.Tensor
    starts_digit: tf.Tensor
    ends_digit: tf.Tensor
    single: tf.Tensor  # one character long
    tight: tf.Tensor  # follows a token with no gap

    @classmethod
    def of(cls, codes: tf.Tensor, gaps: tf.Tensor) -> "TokenFlags":
        """From zero-padded code points [batch, tokens, width], and the gap before each token."""
        classes, folded, _ = describe(codes)
        lengths = tf.reduce_sum(tf.cast(codes > 0, tf.int32), -1)
        digits = tf.equal(classes, Class.DIGIT.value)
        at_end = tf.equal(tf.range(tf.shape(codes)[-1]), lengths[..., None] - 1)
        three = tf.equal(lengths, 3) & tf.reduce_all(digits | (codes < 1), -1)
        ends_clause = tf.equal(codes[..., 0], ord("，")) & ~after(three)
        return cls(
            first=tf.where(ends_clause, 0, folded[..., 0]),
            word=in_run(classes[..., 0]),
            han=tf.equal(classes[..., 0], Class.HAN.value),
            has_digit=tf.reduce_any(digits, -1),
            starts_digit=digits[..., 0],
            ends_digit=tf.reduce_any(digits & at_end, -1),
            single=tf.equal(lengths, 1),
            tight=tf.equal(gaps, 0) & (lengths > 0) & (tf.range(tf.shape(gaps)[1]) > 0),
        )

    def is_in(self, characters: str) -> tf.Tensor:
        return tf.reduce_any(tf.equal(self.first[..., None], [*map(ord, characters)]), -1)

    @property
    def attached(self) -> tf.Tensor:
        """Goes on with the word before it, of which it is a part."""
        return self.tight & self.word & before(self.word)

    def between(self, left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
        return self.tight & before(left) & after(self.tight & right)


def number_joins(flags: TokenFlags) -> tf.Tensor:
    """Tokens that go on with the number before them: -5, 1,299.00, 1.5万, SM-G9910."""
    hyphen, magnitude = flags.is_in(HYPHENS), flags.is_in(MAGNITUDES) & flags.tight
    inner = flags.is_in(SEPARATORS) & flags.between(flags.ends_digit, flags.starts_digit)
    inner |= hyphen & flags.between(flags.word, flags.has_digit)
    ranging = flags.tight & before(flags.word | flags.is_in(MAGNITUDES + "%)"))
    sign = hyphen & ~ranging
    point = (
        flags.is_in(".") & (~flags.tight | before(sign)) & after(flags.tight & flags.starts_digit)
    )
    scale = magnitude & before(flags.ends_digit)
    split = flags.attached & (flags.has_digit | before(flags.has_digit))
    signed = before(sign | point) & flags.tight & (flags.starts_digit | point)
    return inner | before(inner) | signed | scale | (magnitude & before(scale)) | split


def part_joins(flags: TokenFlags) -> tf.Tensor:
    """`number_joins` where a run of letters and digits is several tokens: SM, -, G, 9910."""
    by_run = flags._replace(has_digit=_in_compound_with(flags.attached, flags.has_digit))
    linked = number_joins(by_run) | flags.attached
    return linked & _in_compound_with(linked, flags.has_digit)


def rare_joins(flags: TokenFlags, rare: tf.Tensor) -> tf.Tensor:
    """Tokens that go on with a compound that has a `rare` part: O'Neil, a.b@example.com, 鲲鹏."""
    possessive = flags.is_in("'’") & after(flags.single)
    inner = flags.is_in(_NAME_LINKS) & flags.between(flags.word, flags.word) & ~possessive
    linked = inner | before(inner) | flags.attached
    linked |= flags.tight & flags.han & rare & before(flags.han & rare)
    return linked & _in_compound_with(linked, rare)


def _in_compound_with(linked: tf.Tensor, marked: tf.Tensor) -> tf.Tensor:
    """Whether a `marked` token is among those that each token is `linked` with."""
    compound = tf.cumsum(tf.cast(~linked, tf.int32), 1)
    return tf.reduce_any(matches(compound, compound) & marked[:, None], -1)


def find_phrases(words: tf.Tensor, phrases: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Where `phrases` [batch, count, length], padded with zeros in front, stand in `words`.

    Returns the tokens in one, those of them that do not begin it, and [batch, count] the phrases
    that were found.
    """
    length = phrases.shape[-1]
    ends = tf.ones_like(phrases[..., :1], tf.bool)
    for back in range(length):
        word = phrases[:, :, -1 - back, None]
        earlier = shift(words, back, 1) if back else words
        ends &= tf.equal(word, 0) | tf.equal(word, earlier[:, None])
    sizes = tf.reduce_sum(tf.cast(phrases > 0, tf.int32), -1, keepdims=True)
    longest = tf.reduce_max(tf.cast(ends, tf.int32) * sizes, 1)  # of those that end at each token
    steps = tf.range(tf.shape(words)[1])
    later = steps - steps[:, None]
    inside, joined = (
        tf.reduce_any((later >= 0) & (later + first < longest[:, None]), -1) for first in (0, 1)
    )
    return inside, joined, tf.reduce_any(ends, -1)
