"""Joining letters with the accents that are stored after them, as NFC does, in builtin ops."""

import unicodedata
from functools import cache

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import compact
from keras_copy.ops.loops import loop
from keras_copy.ops.tensors import ahead, shift
from keras_copy.text.tokens.keys import KeyTable

_CODES = 0x110000
_END_OF_ALPHABETS = 0x20000
_SECONDS = ((0x0300, 0x1C00), (0x3099, 0x309B), (0x11000, 0x12000))
"""Ranges that hold every code point that can join the one before it."""
# A Hangul syllable is an initial, a vowel and perhaps a final (The Unicode Standard, 3.12).
_SYLLABLE, _INITIAL, _VOWEL, _BEFORE_FINAL = 0xAC00, 0x1100, 0x1161, 0x11A7
_INITIALS, _VOWELS, _FINALS = 19, 21, 28


def compose(codes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The composed `codes` [batch, characters], and for each the index of its first part."""

    def join_neighbours(state: tuple) -> tuple:
        codes, origins, _ = state
        joined = _composite(codes, ahead(codes, 1))
        joined *= tf.cast(shift(joined, 1, 1) < 1, tf.int32)
        kept, width = shift(joined, 1, 1) < 1, tf.shape(codes)[1]
        codes = tf.where(joined > 0, joined, codes)
        return compact(codes, kept, width), compact(origins, kept, width), tf.reduce_max(joined) > 0

    origins = tf.zeros_like(codes) + tf.range(tf.shape(codes)[1])
    first = (codes, origins, tf.reduce_any(within(codes, _SECONDS)))
    return loop(lambda state: state[2], join_neighbours, first)[:2]


def within(codes: tf.Tensor, ranges: tuple[tuple[int, int], ...]) -> tf.Tensor:
    """Whether each code point is in one of the ranges, which leave out their ends."""
    starts, ends = np.array(ranges, np.int32).T
    codes = tf.expand_dims(codes, -1)
    return tf.reduce_any((codes >= starts) & (codes < ends), -1)


def _composite(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    """The code point that each pair makes, or 0."""
    table, composites = _pairs()
    found = table.find(tf.cast(first, tf.int64) * _CODES + tf.cast(second, tf.int64))
    initial, vowel, final = first - _INITIAL, second - _VOWEL, second - _BEFORE_FINAL
    syllable = first - _SYLLABLE
    opens = (initial >= 0) & (initial < _INITIALS) & (vowel >= 0) & (vowel < _VOWELS)
    closes = (syllable >= 0) & (syllable < _INITIALS * _VOWELS * _FINALS)
    closes &= tf.equal(syllable % _FINALS, 0) & (final > 0) & (final < _FINALS)
    hangul = tf.where(opens, _SYLLABLE + (initial * _VOWELS + vowel) * _FINALS, first + final)
    return tf.where(opens | closes, hangul, tf.gather(composites, found + 1))


@cache
def _pairs() -> tuple[KeyTable, np.ndarray]:
    """Every pair outside Hangul whose NFC is one character, and those characters after a 0."""
    firsts, seconds = set(), set()
    for code in range(_END_OF_ALPHABETS):
        parts = unicodedata.decomposition(chr(code)).split()
        if len(parts) == 2 and parts[0][0] != "<":
            firsts |= {chr(code), chr(int(parts[0], 16))}
            seconds.add(chr(int(parts[1], 16)))
    pairs = {
        ord(first) * _CODES + ord(second): ord(whole)
        for first in sorted(firsts)
        for second in sorted(seconds)
        if len(whole := unicodedata.normalize("NFC", first + second)) == 1
    }
    return KeyTable(np.array(list(pairs))), np.array([0, *pairs.values()], np.int32)
