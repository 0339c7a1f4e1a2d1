"""Cutting words into pieces, longest match first (Wu et al. 2016), in builtin TFLite ops."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import tensorflow as tf

from keras_copy.ops.indexing import compact, pick, place, roomy
from keras_copy.ops.loops import loop
from keras_copy.settings import LONGEST_TOKEN
from keras_copy.text.tokens.characters import JOINER
from keras_copy.text.tokens.keys import KeyTable, hash_prefixes, token_codes, with_joiner, word_keys

_LETTERS = 16


class Pieces(NamedTuple):
    """int32 [batch, pieces + 1], zero-padded."""

    begin: tf.Tensor
    end: tf.Tensor
    word: tf.Tensor  # the index of the word that it is from
    entry: tf.Tensor  # its index in the list of pieces, plus 1; 0 if it is not listed


class WordPieceTokenizer:
    """Cuts words into the `listed` pieces, or into characters if that is None.

    A piece that goes on with a word is listed after `##`. A word that cannot be made of the pieces,
    or has more than `longest_word` characters, stays whole.
    """

    def __init__(self, listed: Sequence[str] | None, longest_word: int = LONGEST_TOKEN) -> None:
        self._longest_word, self._table = longest_word, None
        if listed is not None:
            keys = word_keys(listed)
            keys[[len(piece) > LONGEST_TOKEN for piece in listed]] = 1  # no token's key
            self._table = KeyTable(keys)
            self._longest = min(max(map(len, listed), default=1), LONGEST_TOKEN)

    def __call__(self, codes: tf.Tensor, begin: tf.Tensor, end: tf.Tensor) -> Pieces:
        """Cut the spans [batch, words] of `codes` [batch, characters], which end with a zero."""
        words = tf.zeros_like(begin) + tf.range(tf.shape(begin)[1])
        size = tf.shape(codes)[1]

        def advance(state: tuple) -> tuple:
            at, failed, found = state
            length, entry = self._match(codes, at, end, at > begin)
            taken = tf.cast((at < end) & (length > 0), tf.int32)
            values = (length, words, entry)
            found = [x + place(v * taken, at, size) for x, v in zip(found, values, strict=True)]
            failed = tf.maximum(failed, tf.cast(at < end, tf.int32) - taken)
            return tf.where(taken > 0, at + length, end), failed, found

        too_long = end - begin > self._longest_word
        first = (
            tf.where(too_long, end, begin),
            tf.cast(too_long, tf.int32),
            [tf.zeros_like(codes)] * 3,
        )
        # `found` holds each piece's length, word and entry at its first character.
        _, failed, found = loop(lambda state: tf.reduce_max(end - state[0]) > 0, advance, first)
        kept = 1 - pick(failed, found[1])
        length, word = (
            x * kept + place(whole * failed, begin, size)
            for x, whole in zip(found[:2], (end - begin, words), strict=True)
        )
        at = tf.zeros_like(codes) + tf.range(size)
        return Pieces(*(compact(x, length > 0) for x in (at, at + length, word, found[2] * kept)))

    def first(self, codes: tf.Tensor, begin: tf.Tensor, end: tf.Tensor, count: int) -> tf.Tensor:
        """[batch, words, count]: the entries of each word's first pieces, zero-padded. A character
        that no piece has is passed over."""

        def advance(state: tuple) -> tuple:
            step, at, found = state
            length, entry = self._match(codes, at, end, at > begin)
            found += entry[..., None] * tf.cast(tf.equal(tf.range(count), step), tf.int32)
            return step + 1, tf.minimum(at + tf.maximum(length, 1), end), found

        def goes_on(state: tuple) -> tf.Tensor:
            return (state[0] < count) & (tf.reduce_max(end - state[1]) > 0)

        return loop(goes_on, advance, (0, begin, tf.stack([tf.zeros_like(begin)] * count, 2)))[2]

    def _match(
        self, codes: tf.Tensor, at: tf.Tensor, end: tf.Tensor, continues: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The length and entry of the longest piece from `at` on, or zeros."""
        if self._table is None:
            return tf.ones_like(at), tf.zeros_like(at)
        width = tf.minimum(roomy(tf.reduce_max(end - at), _LETTERS), self._longest)
        rest = with_joiner(token_codes(codes, at, end, width), continues)
        entries = self._table.find(hash_prefixes(rest)) + 1
        joiner = len(JOINER) * tf.cast(continues, tf.int32)
        lengths = tf.range(1, tf.shape(rest)[2] + 1) - joiner[..., None]
        usable = (entries > 0) & (lengths > 0) & (rest > 0)
        length = tf.reduce_max(tf.where(usable, lengths, 0), -1)
        longest = usable & tf.equal(lengths, length[..., None])
        return length, tf.reduce_max(tf.where(longest, entries, 0), -1)


@lru_cache(maxsize=4)
def wordpiece_tokenizer(
    listed: tuple[str, ...] | None, longest_word: int = LONGEST_TOKEN
) -> WordPieceTokenizer:
    return WordPieceTokenizer(listed, longest_word)
