"""Values that are held to the source: each is a stretch of its consecutive tokens."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import argmax, pick, place
from keras_copy.ops.tensors import Tensor, matches, shift
from keras_copy.settings import LONGEST_TOKEN
from keras_copy.tasks.extraction.constraint.phrase_words import Token
from keras_copy.text.tokens.keys import token_codes, word_keys
from keras_copy.text.tokens.tokenizer import Tokens
from keras_copy.text.vocabulary.lexicon import SourceIds, first_match

_QUOTE, _BACKSLASH = word_keys(['"', "\\"])
_MISFIT, _MOST_TWINS = -1e4, 3


class Stretches(NamedTuple):
    """The source as a JSON string has it, with a backslash before each quote and backslash.

    A beam's state is float [batch, beams, words]: 1 where the value may go on.
    """

    words: Tensor  # int32 [batch, 1, words]; the last is padding
    before: Tensor  # int32 [batch, words]: the word that each can follow, or else the last
    touching: Tensor  # float [batch, 1, words]: 1 where no gap stands before the word
    same: Tensor  # float [batch, words, words]: 1 for two places of one word
    places: Tensor  # int32 [batch, extended ids]: each word's first place, or else the last

    @classmethod
    def of(cls, tokens: Tokens, ids: SourceIds, backslash: Token, id_limit: Tensor) -> "Stretches":
        is_backslash = tf.equal(ids.keys, _BACKSLASH)
        escaped = tf.cast(is_backslash | tf.equal(ids.keys, _QUOTE), tf.int32)
        at = tf.range(tf.shape(escaped)[1]) + tf.cumsum(escaped, 1)
        # The width comes from a shape, so it stays the same when a search sets rows aside.
        first, width = at - escaped, 2 * tf.shape(escaped)[1] + 1
        own = tf.reduce_max(tf.where(is_backslash, ids.words, 0), 1, keepdims=True)
        escape = tf.where(own > 0, own, (backslash.stand_in or [backslash.word])[0])
        words = place(ids.words, at, width) + place(escape * escaped, first, width)
        parted = place(tf.cast(~_gap_can_be_copied(tokens), tf.int32), first, width) > 0
        before = tf.where(parted, width - 1, (tf.range(width) - 1) % width)
        touching = place(tokens.gaps, first, width) < 1
        same = tf.cast(matches(words, words) & (words > 0)[:, None], tf.float32)
        is_first = tf.equal(first_match(words, words), tf.range(width))
        from_last = place(tf.where(is_first, tf.range(width) + 1 - width, 0), words, id_limit)
        places = from_last + (width - 1)
        return cls(words[:, None], before, tf.cast(touching, tf.float32)[:, None], same, places)

    def start(self, beams: int) -> Tensor:
        return tf.ones_like(self.touching) + np.zeros((beams, 1), np.float32)

    def following(self, state: Tensor, word: Tensor) -> Tensor:
        """Where a value goes on once each beam has added its `word` to it."""
        matched = tf.where(tf.equal(self.words, tf.expand_dims(word, -1)), state, 0.0)
        return pick(matched, self.before, 1, 2)

    def ways(self, state: Tensor, words: Tensor) -> Tensor:
        """float [batch, beams, n]: at how many places each of `words` [batch, n] goes on."""
        return pick(tf.matmul(state, self.same), pick(self.places, words), 1, 2)


def align(
    words: Tensor,
    likeliest: Tensor,
    tokens: Tokens,
    ids: SourceIds,
    *,
    same_value: Tensor,
    unspaced: Tensor,
) -> tuple[Tensor, Tensor]:
    """The source positions [batch, steps] at which each value stands whole, and whether it does.

    `same_value` [batch, steps, steps] is 1 for two words of one value, and those that are
    `unspaced` must touch. Of several places, the one with the most `likeliest` positions is taken.
    Values that would then overlap take the first free places in turn.
    """
    steps, positions = tf.range(tf.shape(words)[1]), tf.range(tf.shape(ids.words)[1])
    rank = tf.reduce_sum(tf.where(steps < steps[:, None], same_value, 0.0), -1, keepdims=True)
    joined = _gap_can_be_copied(tokens)[:, None] & (
        (tokens.gaps < 1)[:, None] | ~unspaced[..., None]
    )
    fits = matches(words, ids.words) & (joined | (rank < 1))
    rank, is_value = tf.cast(rank, tf.int32), tf.reduce_max(same_value, 2) > 0
    moved = tf.minimum(rank + positions, tf.size(positions))

    def best(votes: Tensor) -> tuple[Tensor, Tensor]:
        votes = tf.pad(
            tf.where(fits, votes, _MISFIT), [[0, 0], [0, 0], [0, 1]], constant_values=_MISFIT
        )
        by_start = tf.matmul(same_value, pick(votes, moved, 2))
        at = tf.minimum(argmax(by_start) + rank[..., 0], positions[-1])
        return at, tf.reduce_max(by_start, 2) > _MISFIT / 2

    def marked(at: Tensor) -> Tensor:
        return tf.cast(tf.equal(positions, at[..., None]), tf.float32)

    at, is_there = best(marked(likeliest))
    others = tf.where((is_value & is_there)[:, None], 1 - same_value, 0.0)
    overlaps = tf.reduce_max(others * tf.cast(matches(at, at), tf.float32), 2, keepdims=True)
    votes = tf.where(tf.matmul(same_value, overlaps) > 0, 0.0, marked(likeliest))
    at, earlier = best(votes)[0], tf.where(steps < steps[:, None], others, 0.0)
    for _ in range(_MOST_TWINS - 1):
        at, _ = best(votes - 2 * tf.matmul(earlier, marked(at)))
    return at, is_there


def source_gaps(tokens: Tokens, positions: Tensor) -> Tensor:
    """The white space [batch, steps, LONGEST_TOKEN] before the tokens at these `positions`."""
    begin, end = pick(shift(tokens.end, 1, 1), positions), pick(tokens.begin, positions)
    return token_codes(tokens.text.codes, begin, end, LONGEST_TOKEN)


def _gap_can_be_copied(tokens: Tokens) -> Tensor:
    """bool [batch, positions]. A gap that is too long, or has a NUL, would not come out whole."""
    begin, end = shift(tokens.end, 1, 1), tokens.begin
    weights = tf.where(tokens.text.codes > 0, 1, LONGEST_TOKEN + 1)
    sums = tf.cumsum(weights, 1, exclusive=True)
    return pick(sums, end) - pick(sums, begin) <= LONGEST_TOKEN
