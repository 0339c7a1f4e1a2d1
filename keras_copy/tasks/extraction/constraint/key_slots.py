"""Which keys the open objects have: float [..., slots], 1 where a slot is filled."""

from collections.abc import Iterable

import numpy as np
import tensorflow as tf

from keras_copy.ops.tensors import Tensor
from keras_copy.tasks.extraction.constraint.tables import Tables
from keras_copy.tasks.extraction.schema.grammar import Grammar, Phrase

NEVER = 0
"""The guard of a dead edge."""


class KeySlots:
    """A guard is what a phrase asks of the slots, and a change is what it does to them."""

    def __init__(self, grammar: Grammar, tables: Tables) -> None:
        self.size = max(grammar.slots, 1)
        phrases = [Phrase("", 0), *(x for place in grammar.places for x in place.phrases)]
        phrases += [e.phrase for state in tables.states.values() for e in state.edges.values() if e]
        self._guards = _numbered([None, *((x.any_free, x.all_filled) for x in phrases)])
        self._changes = _numbered((x.fills, x.frees_from) for x in phrases)
        # Every guard is a sum over the slots that is positive if it holds.
        self._weights = np.zeros((self.size, len(self._guards)), np.float32)
        self._biases = np.full(len(self._guards), -0.5, np.float32)
        for guard, (any_free, all_filled) in enumerate(list(self._guards)[1:], 1):
            self._weights[list(any_free), guard], self._weights[list(all_filled), guard] = -1, 1
            self._biases[guard] += len(any_free) if any_free else 1 - len(all_filled)
        self._steps = np.zeros((len(self._changes), self.size), np.float32)
        for change, (fills, frees_from) in enumerate(self._changes):
            if fills is not None:
                self._steps[change, fills] = 1
            if frees_from is not None:
                self._steps[change, frees_from:] = -1

    def guard(self, phrase: Phrase) -> int:
        return self._guards[phrase.any_free, phrase.all_filled]

    def change(self, phrase: Phrase) -> int:
        return self._changes[phrase.fills, phrase.frees_from]

    def holds(self, slots: Tensor, guards: Tensor) -> Tensor:
        """bool: whether each of the `guards` [..., n] holds for its `slots` [..., slots]."""
        sums = tf.matmul(slots, self._weights) + self._biases
        return tf.gather(sums, guards, batch_dims=slots.shape.rank - 1) > 0

    def after(self, slots: Tensor, changes: Tensor) -> Tensor:
        return tf.nn.relu(slots + tf.gather(self._steps, changes))

    def after_all(self, changes: Tensor) -> Tensor:
        """[batch, slots] after `changes` [batch, steps]: for each slot, the last one counts."""
        order = tf.cast(tf.range(tf.shape(changes)[1]) + 1, tf.float32)[:, None]
        timed = tf.gather(self._steps, changes) * order
        return tf.cast(tf.reduce_max(timed, 1) > tf.nn.relu(-tf.reduce_min(timed, 1)), tf.float32)


def _numbered(items: Iterable) -> dict:
    return {item: number for number, item in enumerate(dict.fromkeys(items))}
