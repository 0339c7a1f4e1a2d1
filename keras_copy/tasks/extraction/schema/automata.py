"""Sets of texts, as deterministic automata over code points."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from keras_copy.errors import InputError

MOST_STATES = 2000
DEAD, START = 0, 1
END_OF_UNICODE = 0x110000
_UNWRITABLE = (0, 1, 0xD800, 0xE000)
"""The edges of NUL and of the surrogates, which no output can hold."""
_PLAINEST = "0a1A23456789bcdefghijklmnopqrstuvwxyzBCDEFGHIJKLMNOPQRSTUVWXYZ-_. "


class TooLarge(InputError):
    """A schema or a pattern is past a limit on its size."""


@dataclass(frozen=True, eq=False)
class Alphabet:
    """Unicode in classes, whose characters an automaton need not tell apart."""

    starts: np.ndarray  # the first code point of each range, ascending from 0
    classes: np.ndarray  # the class of each range

    @classmethod
    def common(cls, parts: Sequence["Alphabet"]) -> "Alphabet":
        """The classes that tell apart whatever one of the `parts` does."""
        parts = [*parts, cls.of_set(_UNWRITABLE)]
        starts = np.unique(np.concatenate([part.starts for part in parts]))
        return cls(starts, number_rows(np.stack([part.classify(starts) for part in parts], 1)))

    @classmethod
    def of_set(cls, edges: Sequence[int]) -> "Alphabet":
        """Class 1 is from the first of the `edges` to the second, the third to the fourth, ..."""
        starts = np.array([0, *(edge for edge in edges if edge < END_OF_UNICODE)])
        return cls(starts, np.arange(len(starts)) % 2)

    def classify(self, codes: Any) -> np.ndarray:
        return self.classes[np.searchsorted(self.starts, codes, "right") - 1]

    @cached_property
    def examples(self) -> np.ndarray:
        """A code point of each class: a digit, a letter or a visible one where it has such."""
        codes = np.array([*map(ord, _PLAINEST), *range(0x21, 0x7F), *self.starts[::-1]])
        return codes[np.unique(self.classify(codes), return_index=True)[1]]

    @property
    def writable(self) -> np.ndarray:
        """bool [classes]."""
        return Alphabet.of_set(_UNWRITABLE).classify(self.examples) == 0


@dataclass(frozen=True, eq=False)
class Automaton:
    """Begins at START. From every state but DEAD, some text leads to an accepting one."""

    alphabet: Alphabet
    table: np.ndarray  # [states, classes]: the next state
    accepting: np.ndarray  # bool [states]

    @classmethod
    def explore(
        cls,
        alphabet: Alphabet,
        start: Hashable,
        following: Callable[[Any], Iterable[Hashable]],
        accepts: Callable[[Any], bool],
    ) -> "Automaton":
        """The smallest automaton over states of any kind. `following` gives one for each class."""
        table, states = explore(start, following)
        table *= alphabet.writable
        return cls(alphabet, *minimise(table, np.array([False, *map(accepts, states)])))

    @classmethod
    def combine(cls, parts: Sequence["Automaton"], rule: Callable[[list], bool]) -> "Automaton":
        """The texts for which `rule` holds, given whether each of the `parts` accepts them."""
        alphabet = Alphabet.common([part.alphabet for part in parts])
        tables = [part.table_for(alphabet).tolist() for part in parts]
        return cls.explore(
            alphabet,
            (START,) * len(parts),
            lambda at: zip(*(table[i] for table, i in zip(tables, at, strict=True)), strict=True),
            lambda at: rule([part.accepting[i] for part, i in zip(parts, at, strict=True)]),
        )

    @staticmethod
    @lru_cache(maxsize=256)
    def all_of(*parts: "Automaton") -> "Automaton":
        return Automaton.combine(parts, all) if parts[1:] else parts[0]

    @staticmethod
    @lru_cache(maxsize=256)
    def any_of(*parts: "Automaton") -> "Automaton":
        return Automaton.combine(parts, any) if parts[1:] else parts[0]

    @property
    def is_empty(self) -> bool:
        return not self.accepting.any()

    def table_for(self, alphabet: Alphabet) -> np.ndarray:
        """`table` with the columns of an alphabet that has finer classes."""
        return self.table[:, self.alphabet.classify(alphabet.examples)]

    def accepts(self, text: str) -> bool:
        state = START
        for column in self.alphabet.classify(list(map(ord, text))):
            state = self.table[state, column]
        return bool(self.accepting[state])

    @cached_property
    def endings(self) -> list[str]:
        """For each state, a shortest text that leads to an accepting one."""
        characters = list(map(chr, self.alphabet.examples))
        order = sorted(range(len(characters)), key=lambda i: _PLAINEST.find(characters[i]) % 100)
        table, endings = self.table[:, order], [""] * len(self.table)
        reached = self.accepting.copy()
        while (new := ~reached & reached[table].any(1)).any():
            for state in np.flatnonzero(new):
                column = reached[table[state]].argmax()
                endings[state] = characters[order[column]] + endings[table[state, column]]
            reached |= new
        return endings


def explore(
    start: Hashable, following: Callable[[Any], Iterable[Hashable]], most: int = MOST_STATES
) -> tuple[np.ndarray, list]:
    """The table of all that can follow `start`, and those states. They are numbered from START."""
    states, numbers = [start], {start: START}
    rows: list[list[int]] = []
    for state in states:
        rows.append(row := [])
        for target in following(state):
            if target not in numbers:
                states.append(target)
                numbers[target] = len(states)
            row.append(numbers[target])
        if len(states) > most:
            raise TooLarge(f"it needs more than {most:,} states. Make it simpler")
    return np.array([[DEAD] * len(rows[0]), *rows], np.int32), states


def minimise(table: np.ndarray, accepting: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge the states that accept the same texts, by Moore's algorithm."""
    groups, count = number_rows(accepting[:, None]), 0
    while count < (count := groups.max() + 1):
        groups = number_rows(np.column_stack([groups, groups[table]]))
    if groups[START] == DEAD:
        return np.zeros_like(table[:2]), np.zeros(2, bool)
    kept = np.unique(groups, return_index=True)[1]
    return groups[table[kept]], accepting[kept]


def number_rows(rows: np.ndarray) -> np.ndarray:
    """Give equal rows equal numbers, in the order in which they first occur."""
    rows = np.ascontiguousarray(rows)
    whole = rows.view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]
    _, first, numbers = np.unique(whole, return_index=True, return_inverse=True)
    return first.argsort().argsort()[numbers].astype(np.int32)
