"""Patterns and numbers during the search, which knows a word's letters but not its spelling.

So it asks whether *some* case and spacing of the words so far can still match. That is an automaton
again, whose states are sets of a pattern's states. `respelling` finds that spelling afterwards.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import pick
from keras_copy.ops.loops import loop
from keras_copy.ops.tensors import Tensor
from keras_copy.settings import LONGEST_TOKEN
from keras_copy.tasks.extraction.constraint.tables import by_id
from keras_copy.tasks.extraction.schema.automata import (
    DEAD,
    END_OF_UNICODE,
    MOST_STATES,
    START,
    Alphabet,
    Automaton,
    TooLarge,
    explore,
    minimise,
    number_rows,
)
from keras_copy.text.tokens import characters
from keras_copy.text.tokens.characters import JOINER
from keras_copy.text.tokens.keys import token_codes
from keras_copy.text.tokens.tokenizer import Tokens
from keras_copy.text.vocabulary.ids import BYTE_IDS, SPECIAL_WORDS
from keras_copy.text.vocabulary.lexicon import Lexicon, SourceIds

GAPS = " \n"
"""What may be put between two words, besides nothing."""
_MOST_SPELLINGS = 6
"""A set keeps no more states than this. Any part of it is safe, and only allows less."""


class CodeTable:
    """A number for each code point. Pages that are alike are stored once."""

    def __init__(self, values: np.ndarray) -> None:
        pages = values.astype(np.int16).reshape(-1, characters.PAGE)
        self._index = number_rows(pages).astype(np.int16)
        self._pages = pages[np.unique(self._index, return_index=True)[1]].ravel()

    def __call__(self, codes: Tensor) -> Tensor:
        page = tf.cast(tf.gather(self._index, codes // characters.PAGE), tf.int32)
        at = page * characters.PAGE + codes % characters.PAGE
        return tf.cast(tf.gather(self._pages, at), tf.int32)


class Joined(NamedTuple):
    """Several automata as one, with one DEAD state."""

    table: np.ndarray  # [classes + 1, states]; the last class leaves the state as it is
    accepting: np.ndarray
    starts: list[int]

    @classmethod
    def of(cls, parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> "Joined":
        """From each one's table and accepting states, over the same classes."""
        offsets = np.cumsum([0, *(len(table) - 1 for table, _ in parts)])[:-1]
        moved = [np.where(x > 0, x + n, DEAD)[1:] for (x, _), n in zip(parts, offsets, strict=True)]
        table = np.concatenate([np.zeros_like(moved[0][:1]), *moved]).T
        return cls(
            np.vstack([table, np.arange(table.shape[1])]).astype(np.int32),
            np.concatenate([[False], *(accepting[1:] for _, accepting in parts)]),
            (offsets + START).tolist(),
        )


class Scan(NamedTuple):
    """What each word does to each state, for one batch of sources."""

    table: Tensor  # int32: rows of states, end to end
    rows: Tensor  # int32 [batch, extended ids]: where each word's row begins

    def following(self, states: Tensor, words: Tensor) -> Tensor:
        """Both are [batch, ...], and are broadcast."""
        return tf.gather(self.table, pick(self.rows, words) + states)


class Scanner:
    """For the `automata` of a grammar, and a model that generates the ids below `generable`."""

    def __init__(self, automata: Sequence[Automaton], lexicon: Lexicon, generable: int) -> None:
        self._lexicon, self._generable = lexicon, generable
        alphabet = Alphabet.common([automaton.alphabet for automaton in automata])
        # To the search, a character is the pair of classes that its two cases have.
        count, (folded, capital) = len(alphabet.examples), map(alphabet.classify, _both_cases())
        pairs, letters = np.unique(folded * np.int64(count) + capital, return_inverse=True)
        cases = np.stack(np.divmod(pairs, count), 1)
        gaps = alphabet.classify(list(map(ord, GAPS)))
        joined = Joined.of(
            [_any_spelling(x.table_for(alphabet), x.accepting, cases, gaps) for x in automata]
        )
        letters[0] = len(joined.table) - 1
        self.starts = dict(zip(automata, joined.starts, strict=True))
        self.accepting = joined.accepting.astype(np.int32)
        self._table, self._after_gap = joined.table, joined.table[len(pairs)]
        self._letters = CodeTable(letters)
        rows = {np.zeros_like(self._after_gap).tobytes(): 0}
        numbers = [
            rows.setdefault(self._row(letters[list(map(ord, word))]).tobytes(), len(rows))
            if word
            else 0
            for word in self._generated_words()
        ]
        self._listed_table = np.frombuffer(b"".join(rows), np.int32)
        self._listed_rows = np.zeros(len(lexicon.vocabulary), np.int32)
        self._listed_rows[:generable] = np.array(numbers) * len(self._after_gap)

    def scan(self, tokens: Tokens, ids: SourceIds) -> Scan:
        """Run each word of the sources from every state."""
        codes = token_codes(tokens.text.codes, tokens.begin, tokens.end, LONGEST_TOKEN)
        if self._lexicon.vocabulary.translations:
            translations = self._lexicon.spell(tf.maximum(ids.translations, 0))
            codes = tf.where(ids.translations[..., None] >= 0, translations, codes)
        longest = tf.reduce_max(tf.where(codes > 0, tf.range(LONGEST_TOKEN) + 1, 0))
        size, table = len(self._after_gap), self._table.ravel()
        letters = self._letters(codes) * size

        def read(index: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
            return index + 1, tf.gather(table, tf.gather(letters, index[None], axis=2) + states)

        first = (tf.constant(0), tf.zeros_like(codes[..., :1]) + self._after_gap)
        _, states = loop(lambda now: now[0] < longest, lambda now: read(*now), first)
        own = tf.reshape(tf.range(tf.size(ids.words)), tf.shape(ids.words)) * size
        own = tf.where(ids.words >= self._generable, own + len(self._listed_table), 0)
        return Scan(
            tf.concat([self._listed_table, tf.reshape(states, [-1])], 0),
            by_id(self._listed_rows, own, ids),
        )

    def _row(self, letters: np.ndarray) -> np.ndarray:
        states = self._after_gap
        for letter in letters:
            states = self._table[letter, states]
        return states

    def _generated_words(self) -> list[str]:
        """Their texts by id, and an empty one for what is no character by itself."""
        vocabulary = self._lexicon.vocabulary
        words = [w.removeprefix(JOINER * vocabulary.cuts_words) for w in vocabulary.spellings]
        words[: len(SPECIAL_WORDS)] = [""] * len(SPECIAL_WORDS)
        if vocabulary.lossless:
            for value, word in enumerate(BYTE_IDS, 1):
                words[word] = chr(value) if value < 0x80 else ""
        return words[: self._generable]


def _both_cases() -> tuple[np.ndarray, np.ndarray]:
    """The folded form and the capital of every code point."""
    index, pages, kinds = characters.table()
    kind = pages.reshape(-1, characters.PAGE)[index].ravel()
    codes = np.arange(END_OF_UNICODE)
    return codes + kinds[kind, 1], codes + kinds[kind, 2]


def _any_spelling(
    table: np.ndarray, accepting: np.ndarray, cases: np.ndarray, gaps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The automaton that reads each pair of `cases` as either, and last a gap that may be there."""
    options = [table[:, pair] for pair in cases]
    options.append(np.column_stack([np.arange(len(table)), table[:, gaps]]))
    kinds = {option.tobytes(): option.tolist() for option in options}
    columns = [list(kinds).index(option.tobytes()) for option in options]

    def explored(most: int) -> tuple[np.ndarray, list]:
        def following(states: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
            for option in kinds.values():
                yield tuple(sorted({x for state in states for x in option[state]} - {DEAD})[:most])

        return explore((START,), following, _MOST_SPELLINGS * MOST_STATES)

    try:
        rows, sets = explored(_MOST_SPELLINGS)
    except TooLarge:
        rows, sets = explored(1)
    rows, accepts = minimise(rows, np.array([False, *(accepting[list(x)].any() for x in sets)]))
    return rows[:, columns], accepts
