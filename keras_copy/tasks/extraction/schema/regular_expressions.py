"""Regular expressions as automata.

Python's own parser reads them and its own matcher says what each set of characters holds, so a
pattern means here what it means to `re`.
"""

import re
import warnings
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

import numpy as np

from keras_copy.errors import InputError
from keras_copy.tasks.extraction.schema.automata import (
    END_OF_UNICODE,
    MOST_STATES,
    Alphabet,
    Automaton,
    TooLarge,
)

MOST_NODES = 5000
MOST_SETS = 100
_ANYTHING = _parser.parse("(?s:.*)")
_AT_START, _AT_END = "start", "end"
_ANCHORS = {
    "AT_BEGINNING": _AT_START,
    "AT_BEGINNING_STRING": _AT_START,
    "AT_END": _AT_END,
    "AT_END_STRING": _AT_END,
}
_REFUSED = {
    "AT": r"\b, \B or an anchor under the flag m",
    "ASSERT": "a lookahead or lookbehind",
    "ASSERT_NOT": "a lookahead or lookbehind",
    "FAILURE": "a lookahead or lookbehind",
    "GROUPREF": "a backreference",
    "GROUPREF_EXISTS": "a conditional group",
    "ATOMIC_GROUP": "an atomic group",
    "POSSESSIVE_REPEAT": "a possessive repeat",
}


@lru_cache(maxsize=256)
def compile_pattern(pattern: str, anywhere: bool = False) -> Automaton:
    """The texts that match as a whole, or with `anywhere` those in which some part matches."""
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = _parser.parse(pattern)
        graph = _Graph()
        items = [*_ANYTHING, *parsed, *_ANYTHING] if anywhere else parsed
        return graph.automaton(graph.add(items, 0, parsed.state.flags))
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"it is not a regular expression that Python reads ({error})") from None


@lru_cache(maxsize=256)
def one_of(*texts: str) -> Automaton:
    """Just these texts."""
    whole = set(texts)
    beginnings = {text[:end] for text in whole for end in range(min(len(text), MOST_STATES) + 1)}
    starts = np.unique([0, *(ord(x) + step for x in set("".join(whole)) for step in (0, 1))])
    starts = starts[starts < END_OF_UNICODE]
    alphabet = Alphabet.common([Alphabet(starts, np.arange(len(starts)))])
    characters = list(map(chr, alphabet.examples))

    def following(text: str | None) -> list[str | None]:
        longer = [None if text is None else text + character for character in characters]
        return [x if x in beginnings else None for x in longer]

    return Automaton.explore(alphabet, "", following, whole.__contains__)


class _Graph:
    """A nondeterministic automaton, by Thompson's construction. It begins at node 0."""

    def __init__(self) -> None:
        self._jumps: list[list[tuple[int, str | None]]] = [[]]  # to a node, perhaps at an anchor
        self._reads: dict[int, tuple[int, int]] = {}  # from a node, by a set, to a node
        self._sets: dict[tuple, int] = {}

    def add(self, items: Any, node: int, flags: int) -> int:
        """Add parsed `items` after `node`, and return the node at their end."""
        for operation, argument in items:
            name = operation.name
            if name in ("LITERAL", "NOT_LITERAL", "ANY", "IN"):
                key = (operation, tuple(argument) if name == "IN" else argument, flags)
                before, node = self._node(node), self._node()
                self._reads[before] = self._sets.setdefault(key, len(self._sets)), node
            elif name == "SUBPATTERN":
                _, added, removed, inner = argument
                node = self.add(inner, node, _compiler._combine_flags(flags, added, removed))
            elif name == "BRANCH":
                node = self._node(*(self.add(x, self._node(node), flags) for x in argument[1]))
            elif name in ("MAX_REPEAT", "MIN_REPEAT"):
                node = self._repeat(argument, node, flags)
            elif name == "AT" and argument.name in _ANCHORS and not flags & re.MULTILINE:
                node = self._node(node, anchor=_ANCHORS[argument.name])
            else:
                raise InputError(f"{_REFUSED.get(name, name)} cannot be enforced. Do without it")
        return node

    def automaton(self, last: int) -> Automaton:
        if sum(not _is_plain(*key) for key in self._sets) > MOST_SETS:
            raise TooLarge(f"it has more than {MOST_SETS} sets of characters. Make it simpler")
        sets = [_character_set(*key) for key in self._sets]
        alphabet = Alphabet.common(sets)
        members = [np.flatnonzero(x.classify(alphabet.examples)).tolist() for x in sets]

        def following(state: tuple[frozenset[int], bool]) -> Iterator[tuple]:
            targets: list[list[int]] = [[] for _ in alphabet.examples]
            for node in self._reach(state[0], state[1], False) & self._reads.keys():
                characters, target = self._reads[node]
                for column in members[characters]:
                    targets[column].append(target)
            return ((frozenset(nodes), False) for nodes in targets)

        first = (frozenset([0]), True)
        return Automaton.explore(
            alphabet, first, following, lambda state: last in self._reach(state[0], state[1], True)
        )

    def _repeat(self, repeat: tuple[int, int, Any], node: int, flags: int) -> int:
        least, most, items = repeat
        for _ in range(least):
            node = self.add(items, self._node(node), flags)
        if most == _parser.MAXREPEAT:
            again = self._node(node)
            self._jumps[self.add(items, self._node(again), flags)].append((again, None))
            return self._node(again)
        ends = [node]
        for _ in range(most - least):
            ends.append(self.add(items, self._node(ends[-1]), flags))
        return self._node(*ends)

    def _node(self, *before: int, anchor: str | None = None) -> int:
        """A new node, which those `before` it reach without reading."""
        if (node := len(self._jumps)) > MOST_NODES:
            raise TooLarge("it is too long once its repeats are written out. Make it simpler")
        self._jumps.append([])
        for earlier in before:
            self._jumps[earlier].append((node, anchor))
        return node

    def _reach(self, nodes: Iterable[int], at_start: bool, at_end: bool) -> set[int]:
        passable = {None: True, _AT_START: at_start, _AT_END: at_end}
        reached, waiting = set(nodes), list(nodes)
        while waiting:
            for target, anchor in self._jumps[waiting.pop()]:
                if passable[anchor] and target not in reached:
                    reached.add(target)
                    waiting.append(target)
        return reached


def _is_plain(operation: Any, argument: Any, flags: int) -> bool:
    return operation.name == "LITERAL" and not flags & re.IGNORECASE


@lru_cache(maxsize=1024)
def _character_set(operation: Any, argument: Any, flags: int) -> Alphabet:
    if _is_plain(operation, argument, flags):
        return Alphabet.of_set([argument, argument + 1])
    state = _parser.State()
    state.flags = flags
    one = _parser.SubPattern(state, [(operation, argument)])
    runs = _parser.SubPattern(state, [(_parser.MAX_REPEAT, (1, _parser.MAXREPEAT, one))])
    found = _compiler.compile(runs).finditer(every_character())
    return Alphabet.of_set([edge for run in found for edge in run.span()])


@cache
def every_character() -> str:
    return np.arange(END_OF_UNICODE, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
