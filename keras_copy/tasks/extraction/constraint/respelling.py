"""The spelling of finished words that their patterns match, and that is nearest to the model's."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import argmax, compact, pick, place, swap_leading
from keras_copy.ops.loops import Accumulator, scan
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor, ahead
from keras_copy.settings import LONGEST_TOKEN
from keras_copy.tasks.extraction.constraint.scanning import GAPS, CodeTable, Joined
from keras_copy.tasks.extraction.schema.automata import DEAD, END_OF_UNICODE, Alphabet, Automaton
from keras_copy.text.tokens.tokenizer import describe

_COSTS = np.array([[0.0], [1.0], [1.0], [1.5]], np.float32)
"""Of a character as it is, folded or as a capital; of a gap as it is, dropped or one of GAPS."""
_UNFINISHED = 1e6  # more than any number of changes costs


class Respeller:
    """Viterbi's algorithm over the characters, through the patterns' own automata."""

    def __init__(self, automata: Sequence[Automaton]) -> None:
        alphabet = Alphabet.common([automaton.alphabet for automaton in automata])
        joined = Joined.of([(x.table_for(alphabet), x.accepting) for x in automata])
        self.starts = dict(zip(automata, joined.starts, strict=True))
        self._table = joined.table
        classes = alphabet.classify(np.arange(END_OF_UNICODE))
        classes[0] = len(joined.table) - 1
        self._classes = CodeTable(classes)
        self._at_end = np.where(joined.accepting, 0, -_UNFINISHED).astype(np.float32)
        self._at_end[DEAD] = IMPOSSIBLE

    def __call__(
        self, codes: Tensor, scanned: Tensor, starts: Tensor, first: int, accumulator: Accumulator
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`codes` [batch, steps, width], each a gap and a token, changed where they are `scanned`;
        the last state [batch]; and whether they match, or at their end still can. A step with a
        state in `starts` begins a pattern after it."""
        rows, width = tf.shape(codes)[0], codes.shape[2]
        flat = tf.reshape(codes, [rows, tf.shape(codes)[1] * width])
        # A step's first column is always read: a gap may be put there, or a pattern begun.
        leads = (scanned | (starts > 0))[..., None] & (np.arange(width) < 1)
        read = tf.reshape(leads | (scanned[..., None] & (codes > 0)), tf.shape(flat))
        at = compact(tf.range(tf.shape(flat)[1]) + tf.ones_like(flat), read)
        filled, at = at > 0, tf.maximum(at - 1, 0)
        begins = tf.where(filled, pick(starts, at // width), 0)
        own = pick(flat, at)
        _, folded, capital = describe(own)
        as_gap = own[..., None] * np.eye(1, 4, dtype=np.int32)[0] + [0, 0, *map(ord, GAPS)]
        in_gap = at % width < width - LONGEST_TOKEN
        options = tf.where(in_gap[..., None], as_gap, tf.stack([own, folded, capital, own], -1))
        changeable = filled & (begins < 1)
        classes = self._classes(tf.where(changeable[..., None], options, 0))

        chosen, states = self._best_path(classes, begins, first, accumulator)
        is_open = (ahead(begins, 1) > 0) & (tf.gather(self._at_end, states) < 0)
        fits = ~tf.reduce_any(changeable & (is_open | tf.equal(states, DEAD)), 1)
        changes = tf.where(changeable, pick(options, chosen, 2) - own, 0)
        codes += tf.reshape(place(changes, at, tf.shape(flat)[1]), tf.shape(codes))
        return codes, states[:, -1], fits

    def _best_path(
        self, classes: Tensor, begins: Tensor, first: int, accumulator: Accumulator
    ) -> tuple[Tensor, Tensor]:
        """The best of the `classes` [batch, characters, options], and the state after each."""

        def back(worth: Tensor, now: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
            options, is_last = now
            worth = tf.where(is_last[:, None] > 0, self._at_end, worth)
            worths = pick(worth, tf.gather(self._table, options)) - _COSTS
            return tf.reduce_max(worths, 1), argmax(tf.transpose(worths, [0, 2, 1]))

        def forth(state: Tensor, now: tuple[Tensor, ...]) -> tuple[Tensor, tuple[Tensor, Tensor]]:
            options, best, begun = now
            chosen = pick(best, state)
            at = pick(options, chosen) * self._table.shape[1] + state
            state = tf.where(begun > 0, begun, tf.gather(self._table.ravel(), at))
            return state, (chosen, state)

        classes, is_last, begins = swap_leading((classes, ahead(begins, 1), begins))
        none = tf.zeros_like(begins[0])
        at_end = tf.cast(none, tf.float32)[:, None] + self._at_end
        backwards = (tf.reverse(classes, [0]), tf.reverse(is_last, [0]))
        best = tf.reverse(scan(back, at_end, backwards, False, accumulator), [0])
        chosen, states = scan(forth, none + first, (classes, best, begins), False, accumulator)
        return swap_leading((chosen, states))
