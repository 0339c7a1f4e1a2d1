"""A grammar as a constraint of the search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import pick
from keras_copy.ops.tensors import Tensor
from keras_copy.search.candidates import Candidates, Prefix
from keras_copy.search.constraints import Constraint
from keras_copy.search.grounding import Grounding
from keras_copy.tasks.extraction.constraint.key_slots import NEVER, KeySlots
from keras_copy.tasks.extraction.constraint.scanning import Scan, Scanner
from keras_copy.tasks.extraction.constraint.stretches import Stretches
from keras_copy.tasks.extraction.constraint.tables import Tables
from keras_copy.tasks.extraction.constraint.word_automaton import Role, State

_ABOVE_ALL_IDS = 2**22


class Position(NamedTuple):
    """Where each beam is. A part that the grammar has no use for is ()."""

    state: Tensor  # int32 [batch, beams]
    slots: Any  # see `KeySlots`
    stretch: Any  # see `Stretches`
    scanned: Any  # int32 [batch, beams]: a state of the `Scanner`
    others: tuple  # the states of the other rules


class Checks:
    """What the search asks of each edge and state, as tables."""

    def __init__(self, tables: Tables, slots: KeySlots, scanner: Scanner | None) -> None:
        self.tables, self.slots, self.scanner = tables, slots, scanner
        self.guards = tables.of_edges(lambda edge: slots.guard(edge.phrase))
        self.changes = tables.of_edges(lambda edge: slots.change(edge.phrase))
        self.roles = tables.of_edges(lambda edge: edge.role)
        self.copies = tables.of_edges(lambda edge: edge.is_copied, np.float32)
        self.copies_number = self.copies * tables.of_edges(lambda e: e.is_unquoted, np.float32)
        self.in_copied_number = tables.of_edges(
            lambda e: e.is_unquoted and bool(e.blank and e.blank.copied)
        )
        self.scans = tables.of_edges(lambda edge: edge.has_pattern and edge.role >= Role.TEXT)
        self.must_match = tables.of_edges(lambda e: e.has_pattern and e.role == Role.LEAVE)
        self.first_scanned, self.begins = tables.beginnings(scanner.starts if scanner else {})
        self._list_choices()

    def _list_choices(self) -> None:
        """Tables for finding the forced word of a state whose ways on depend on the key slots.

        A word is forced if it is the only choice whose guard holds, and one sum finds it. With B
        for `_ABOVE_ALL_IDS`, `forced[state]` is B, and each choice that holds adds its word minus
        B. One choice gives its word. None gives B, and several give less than 0: `FollowGrammar`
        turns both into 0, which forces nothing.
        """
        rows: dict[tuple, int] = {(): 0}

        def choices(state: State) -> tuple:
            edges = [(state.edges[word], word) for word in state.choices]
            guarded = [(self.slots.guard(edge.phrase), word) for edge, word in edges if edge]
            sure = sum(not e.phrase.any_free and not e.phrase.all_filled for e, _ in edges if e)
            return () if state.is_settled or sure > 1 else tuple(guarded)

        self.choice_rows = self.tables.of_states(lambda x: rows.setdefault(choices(x), len(rows)))
        settled = self.tables.of_states(lambda x: x.choices[0] if x.is_settled else 0)
        self.forced = np.where(self.choice_rows > 0, _ABOVE_ALL_IDS, settled).astype(np.int32)
        table = np.full((len(rows), max(map(len, rows)), 2), NEVER, np.int32)
        for number, row in enumerate(list(rows)[1:], 1):
            table[number, : len(row)] = row
        self.choice_guards, self.choice_words = table[..., 0], table[..., 1] - _ABOVE_ALL_IDS


@dataclass(frozen=True)
class FollowGrammar(Constraint):
    """Only what can begin a valid output is written. The `others` have no say in phrases.

    A search may still end early, at its length limit or at a dead end. `Closing` then completes it.
    """

    checks: Checks
    symbols: Tensor  # int32 [batch, extended ids]
    stretches: Stretches | None
    scan: Scan | None
    others: Sequence[Constraint] = ()

    def start(self, rows: Tensor, beams: int) -> Position:
        checks = self.checks
        return Position(
            tf.fill([rows, beams], checks.tables.start),
            tf.zeros([rows, beams, checks.slots.size]) if checks.changes.any() else (),
            self.stretches.start(beams) if self.stretches else (),
            tf.fill([rows, beams], checks.first_scanned) if self.scan else (),
            tuple(rule.start(rows, beams) for rule in self.others),
        )

    def allowed(self, candidates: Candidates, prefix: Prefix, state: Position) -> Tensor:
        checks, words = self.checks, tf.expand_dims(candidates.word, 1)
        edge = checks.tables.edge(tf.expand_dims(state.state, -1), pick(self.symbols, words))
        guards = tf.gather(checks.guards, edge)
        allowed = (
            checks.slots.holds(state.slots, guards) if checks.changes.any() else guards > NEVER
        )
        if self.stretches:
            places = self.stretches.ways(state.stretch, candidates.word)
            allowed &= places >= tf.gather(checks.copies, edge)
        if self.scan and checks.scanner:
            scanned = tf.expand_dims(state.scanned, -1)
            allowed &= self.scan.following(scanned, words) >= tf.gather(checks.scans, edge)
            matched = tf.gather(checks.scanner.accepting, scanned)
            allowed &= matched >= tf.gather(checks.must_match, edge)
        for rule, own in zip(self.others, state.others, strict=True):
            is_free = tf.equal(tf.gather(checks.roles, edge), Role.PHRASE.value)
            if isinstance(rule, Grounding):  # JSON has no 1,500. Restoring makes its 1 whole.
                is_free |= tf.gather(checks.in_copied_number, edge) > 0
            allowed &= is_free | rule.allowed(candidates, prefix, own)
        return allowed

    def forced(self, state: Position) -> Tensor | None:
        checks = self.checks
        if not checks.forced.any():
            return None
        forced = tf.gather(checks.forced, state.state)
        if not checks.choice_rows.any():
            return forced
        row = tf.gather(checks.choice_rows, state.state)
        holds = checks.slots.holds(state.slots, tf.gather(checks.choice_guards, row))
        forced += tf.reduce_sum(tf.where(holds, tf.gather(checks.choice_words, row), 0), -1)
        return tf.maximum(forced, 0) % _ABOVE_ALL_IDS

    def advance(self, state: Position, word: Tensor) -> Position:
        checks = self.checks
        _, slots, stretch, scanned, others = state
        edge = checks.tables.edge(state.state, pick(self.symbols, word))
        if checks.changes.any():
            slots = checks.slots.after(slots, tf.gather(checks.changes, edge))
        if self.stretches:
            stretch = self.stretches.following(stretch, word)
            if checks.copies_number.any():
                may_be_spaced = tf.gather(1 - checks.copies_number[:, None], edge)
                stretch *= tf.maximum(self.stretches.touching, may_be_spaced)
            stretch = tf.maximum(stretch, tf.gather(1 - checks.copies[:, None], edge))
        if self.scan:
            begun, following = tf.gather(checks.begins, edge), self.scan.following(scanned, word)
            scanned = tf.where(begun > 0, begun, scanned)
            scanned = tf.where(tf.gather(checks.scans, edge) > 0, following, scanned)
        others = tuple(x.advance(own, word) for x, own in zip(self.others, others, strict=True))
        return Position(tf.gather(checks.tables.targets, edge), slots, stretch, scanned, others)
