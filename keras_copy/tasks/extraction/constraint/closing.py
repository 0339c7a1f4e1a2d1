"""The text that completes an output, wherever the search has stopped."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.ops.loops import loop
from keras_copy.ops.tensors import Tensor
from keras_copy.tasks.extraction.constraint.key_slots import KeySlots
from keras_copy.tasks.extraction.constraint.tables import Tables, TextPool
from keras_copy.tasks.extraction.schema.automata import START
from keras_copy.tasks.extraction.schema.grammar import Grammar, Phrase, Place
from keras_copy.tasks.extraction.schema.json_text import dump, escape_controls

_DONE = 0


class _Closed(NamedTuple):
    line: Tensor  # int32 [batch]
    slots: Tensor  # float [batch, slots]
    length: Tensor  # int32 [batch]
    codes: Tensor  # int32 [batch, longest_closing]


class Closing:
    """A list of phrases that is run as a program: one that is allowed is written, and goes to the
    first line of its target. Any other passes on to the next line."""

    def __init__(self, grammar: Grammar, tables: Tables, slots: KeySlots) -> None:
        self._slots, self._longest = slots, max(grammar.longest_closing, 1)
        self.texts = TextPool()
        lines: list[Phrase] = [Phrase("", -1)]

        def add(phrases: Sequence[Phrase]) -> int:
            first = len(lines)
            for phrase in phrases:
                lines.append(phrase)
                if not phrase.any_free and not phrase.all_filled:
                    break
            return first if phrases else _DONE

        of_places = [*(add(_closings(place)) for place in grammar.places), _DONE]
        self._first = tables.of_states(
            lambda x: of_places[x.closings] if isinstance(x.closings, int) else add(x.closings)
        )
        self._lines = np.array(
            [
                (
                    self.texts.add(escape_controls(phrase.text)),
                    slots.guard(phrase),
                    slots.change(phrase),
                    of_places[phrase.target],
                )
                for phrase in lines
            ],
            np.int32,
        )

    def __call__(self, state: Tensor, slots: Tensor, first_text: Tensor) -> Tensor:
        """Zero-padded code points [batch, n]. They begin with `first_text`, one of `texts`."""
        at = tf.range(self._longest)

        def run(now: _Closed) -> _Closed:
            text, guard, change, target = tf.unstack(tf.gather(self._lines, now.line), 4, 1)
            holds = self._slots.holds(now.slots, guard[:, None])[:, 0]
            text, change = (tf.where(holds, x, 0) for x in (text, change))
            return _Closed(
                tf.where(holds, target, now.line + 1),
                self._slots.after(now.slots, change),
                now.length + self.texts.lengths(text),
                now.codes + self.texts.spell(text, at - now.length[:, None]),
            )

        begun = self.texts.lengths(first_text), self.texts.spell(first_text, at[None])
        first = _Closed(tf.gather(self._first, state), slots, *begun)
        return loop(lambda now: tf.reduce_max(now.line) > _DONE, run, first).codes


def _closings(place: Place) -> Sequence[Phrase]:
    if (blank := place.blank) is None:
        return place.phrases
    shortest = blank.texts.endings[START] if blank.texts else ""
    return [*place.phrases, Phrase(dump(shortest)[1:] if blank.quoted else shortest, blank.target)]
