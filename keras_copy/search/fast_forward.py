"""Words that need no decision, because a constraint forces them.

The model only reads them. Its step's candidates are not used, so a graph leaves out its attention
and its head, and there is nothing to rank or reorder.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import tensorflow as tf

from keras_copy.ops.loops import loop
from keras_copy.ops.tensors import Tensor, is_possible
from keras_copy.search.constraints import Constraint
from keras_copy.search.state import Searching


def forced_words(constraints: Sequence[Constraint], states: Sequence[Any]) -> Tensor | None:
    """int32 [batch, beams]: the word that must come next, or 0. None if no rule ever forces one."""
    forced = (rule.forced(state) for rule, state in zip(constraints, states, strict=True))
    words = [word for word in forced if word is not None]
    return reduce(tf.maximum, words) if words else None


def fast_forward(
    now: Searching,
    step: Callable[[Tensor, Any, Tensor], tuple[Any, Any]],
    constraints: Sequence[Constraint],
    max_length: int,
) -> Searching:
    """Go on until every beam faces a decision, or has `max_length` words."""
    alive = is_possible(now.totals)

    def following(now: Searching) -> tuple[Searching, Tensor]:
        """With each beam's next word, or 0."""
        room = alive & (now.lengths < max_length)
        return now, tf.where(room, forced_words(constraints, now.states[1:]), 0)

    def write(pending: tuple[Searching, Tensor]) -> tuple[Searching, Tensor]:
        now, word = pending
        writes = word > 0
        _, read = step(now.last, now.states[0], now.lengths)
        rules = (rule.advance(s, word) for rule, s in zip(constraints, now.states[1:], strict=True))

        def choose(new: Tensor, old: Tensor) -> Tensor:
            return tf.where(
                tf.reshape(writes, [-1, old.shape[1], *[1] * (old.shape.rank - 2)]), new, old
            )

        return following(
            now._replace(
                last=tf.where(writes, word, now.last),
                live=now.appended(word),
                states=tf.nest.map_structure(choose, (read, *rules), now.states),
                forced=now.forced + tf.sign(word),
            )
        )

    # What the loop does not change stays out of it, since TFLite copies a loop's state each time.
    fixed = {name: getattr(now, name) for name in ("totals", "finished", "scores")}
    first = following(now._replace(**dict.fromkeys(fixed, ())))
    return loop(lambda pending: tf.reduce_max(pending[1]) > 0, write, first)[0]._replace(**fixed)
