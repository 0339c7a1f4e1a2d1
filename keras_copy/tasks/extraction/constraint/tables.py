"""A word automaton, and texts of any length, as graph constants.

The automaton's rows are laid over each other (Tarjan and Yao, 1979): a state is the index of its
row's start, and its edge for a word stands at that index plus the word's symbol.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import pick, place
from keras_copy.ops.loops import Accumulator, scan
from keras_copy.ops.tensors import Tensor
from keras_copy.tasks.extraction.constraint.word_automaton import ANY_OTHER, Edge, State
from keras_copy.tasks.extraction.schema.automata import Automaton
from keras_copy.text.tokens.keys import KeyTable, word_keys
from keras_copy.text.vocabulary.lexicon import SourceIds, first_match


class Tables:
    """State 0 and edge 0 are dead."""

    def __init__(self, states: Mapping[Any, State], vocabulary_size: int) -> None:
        words = dict.fromkeys([ANY_OTHER, *(word for x in states.values() for word in x.edges)])
        symbols = {word: symbol for symbol, word in enumerate(words)}
        rows = [[0, *(symbols[word] for word in state.edges)] for state in states.values()]
        numbers = dict(zip(states, _overlay(rows), strict=True))
        self.states = {numbers[name]: state for name, state in states.items()}
        self.start = next(iter(self.states))
        self._size = max(self.states) + len(symbols)
        self._owners = np.full(self._size, -1, np.int32)
        self._edges: dict[int, Edge] = {}
        for number, state in self.states.items():
            for word, edge in state.edges.items():
                self._owners[number + symbols[word]] = number
                if edge:
                    self._edges[number + symbols[word]] = edge
        self.targets = self.of_edges(lambda edge: numbers[edge.target])
        self._listed = np.array([symbols.get(i, 0) for i in range(vocabulary_size)], np.int32)
        unlisted = [word for word in symbols if isinstance(word, str)]
        self._unlisted = KeyTable(word_keys(unlisted)) if unlisted else None
        self._unlisted_symbols = np.array([0, *map(symbols.get, unlisted)], np.int32)

    def of_edges(self, value: Callable[[Edge], Any], dtype: type = np.int32) -> np.ndarray:
        """A table by edge, with 0 for a dead one."""
        return self._table({index: value(edge) for index, edge in self._edges.items()}, dtype)

    def of_states(self, value: Callable[[State], Any]) -> np.ndarray:
        return self._table({index: value(state) for index, state in self.states.items()}, np.int32)

    def beginnings(self, starts: Mapping[Automaton, int]) -> tuple[int, np.ndarray]:
        """Which of the `starts` the next word is read from, or 0: at first, and after each edge."""
        begun = self.of_states(lambda state: starts[state.begins] if state.begins else 0)
        return int(begun[self.start]), begun[self.targets]

    def symbols(self, ids: SourceIds) -> Tensor:
        """int32 [batch, extended ids]."""
        own = None
        if self._unlisted:
            own = tf.gather(self._unlisted_symbols, self._unlisted.find(ids.keys) + 1)
        return by_id(self._listed, own, ids)

    def edge(self, state: Tensor, symbol: Tensor) -> Tensor:
        own = state + symbol
        return tf.where(tf.equal(tf.gather(self._owners, own), state), own, state)

    def replay(self, words: Tensor, ids: SourceIds, accumulator: Accumulator) -> Tensor:
        """The edges [batch, steps] that the `words` took."""

        def step(state: Tensor, symbol: Tensor) -> tuple[Tensor, Tensor]:
            edge = self.edge(state, symbol)
            return tf.gather(self.targets, edge), edge

        symbols = tf.transpose(pick(self.symbols(ids), words))
        start = tf.zeros_like(words[:, 0]) + self.start
        return tf.transpose(scan(step, start, symbols, False, accumulator))

    def _table(self, values: Mapping[int, Any], dtype: type) -> np.ndarray:
        table: np.ndarray = np.zeros(self._size, dtype)
        table[list(values)] = list(values.values())
        return table


class TextPool:
    """Numbers texts, and lays them end to end. Text 0 is empty."""

    def __init__(self) -> None:
        self._numbers = {"": 0}

    def add(self, text: str) -> int:
        return self._numbers.setdefault(text, len(self._numbers))

    @property
    def longest(self) -> int:
        return max(1, *map(len, self._numbers))

    def lengths(self, numbers: Tensor) -> Tensor:
        return tf.gather(np.array(list(map(len, self._numbers)), np.int32), numbers)

    def spell(self, numbers: Tensor, at: Tensor) -> Tensor:
        """[..., n]: the code points `at` [..., n] of the texts `numbers` [...]; 0 outside them."""
        codes = np.array([0, *map(ord, "".join(self._numbers))], np.int32)
        starts = np.cumsum([1, *map(len, self._numbers)], dtype=np.int32)
        inside = (at >= 0) & (at < tf.expand_dims(self.lengths(numbers), -1))
        at += tf.expand_dims(tf.gather(starts, numbers), -1)
        return tf.gather(codes, tf.where(inside, at, 0))


def by_id(listed: np.ndarray, own: Tensor | None, ids: SourceIds) -> Tensor:
    """int32 [batch, extended ids]: the vocabulary's `listed` values, plus the values `own`
    [batch, positions] of the source's words."""
    none = tf.zeros_like(ids.words)
    values = tf.concat([none[:, :1] + listed, none], 1)
    if own is None:
        return values
    is_first = tf.equal(first_match(ids.words, ids.words), tf.range(tf.shape(none)[1]))
    return values + place(tf.where(is_first, own, 0), ids.words, tf.shape(values)[1])


def _overlay(rows: Sequence[Sequence[int]]) -> list[int]:
    """A start above 0 for each row of columns, such that no two rows need the same index."""
    starts, taken = [0] * len(rows), set[int]()
    longest_first = sorted(range(len(rows)), key=lambda row: -len(rows[row]))
    for _, alike in groupby(longest_first, key=lambda row: len(rows[row]).bit_length()):
        start = 1
        for row in alike:
            while not taken.isdisjoint(start + column for column in rows[row]):
                start += 1
            taken.update(start + column for column in rows[row])
            starts[row] = start
    return starts
