"""Words that need no decision: the rest of a copied span, and what a constraint forces.

The model only reads them. Its step's candidates are not used, so a graph leaves out its attention
and its head, and there is nothing to rank or reorder.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import tensorflow as tf

from keras_copy.ops.indexing import pick
from keras_copy.ops.loops import loop
from keras_copy.ops.tensors import Tensor, is_possible
from keras_copy.search.candidates import Candidates
from keras_copy.search.constraints import Constraint
from keras_copy.search.state import Cursors, Searching, appended


def forced_words(constraints: Sequence[Constraint], states: Sequence[Any]) -> Tensor | None:
    """int32 [batch, beams]: the word that must come next, or 0. None if no rule ever forces one."""
    forced = (rule.forced(state) for rule, state in zip(constraints, states, strict=True))
    words = [word for word in forced if word is not None]
    return reduce(tf.maximum, words) if words else None


def fast_forward(
    now: Searching,
    step: Callable[[Tensor, Any, Tensor], tuple[Any, Any]],
    constraints: Sequence[Constraint],
    source: Tensor | None,
    max_length: int,
) -> Searching:
    """Go on until every beam faces a decision. A span of `source` stops early at `max_length`, and
    before a word that a constraint refuses."""
    alive = is_possible(now.totals)

    def following(now: Searching) -> tuple[Searching, Tensor, Tensor]:
        """Each beam's next word, or 0, and what stands for it in `Hypotheses.feeds`."""
        cursors, room = now.cursors, alive & (now.lengths < max_length)
        word = feed = forced = forced_words(constraints, now.states[1:])
        if forced is not None:
            word = feed = tf.where(room, forced, 0)
            cursors = cursors._replace(forced=cursors.forced + tf.sign(word))
            room &= forced < 1
        if source is not None:
            copying, at = room & (cursors.at < cursors.end), cursors.at
            copied = pick(source, tf.minimum(at, tf.shape(source)[1] - 1))
            for rule, state in zip(constraints, now.states[1:], strict=True):
                if rule.cuts_spans:
                    copying &= _allows(rule, state, now, copied, at)
            word = tf.where(copying, copied, 0 if word is None else word)
            feed = tf.where(copying, -1 - at, 0 if feed is None else feed)
            cursors = cursors._replace(at=tf.where(copying, at + 1, cursors.end))
        return now._replace(cursors=cursors), word, feed

    def write(pending: tuple[Searching, Tensor, Tensor]) -> tuple[Searching, Tensor, Tensor]:
        now, word, feed = pending
        writes = word > 0
        _, read = step(now.feed, now.states[0], now.lengths)
        rules = (rule.advance(s, word) for rule, s in zip(constraints, now.states[1:], strict=True))

        def choose(new: Tensor, old: Tensor) -> Tensor:
            return tf.where(
                tf.reshape(writes, [-1, old.shape[1], *[1] * (old.shape.rank - 2)]), new, old
            )

        return following(
            now._replace(
                feed=tf.where(writes, word, now.feed),
                live=appended(now.live, now.lengths, word, feed),
                states=tf.nest.map_structure(choose, (read, *rules), now.states),
                cursors=now.cursors._replace(lengths=now.lengths + tf.sign(word)),
            )
        )

    # What the loop does not change stays out of it, since TFLite copies a loop's state each time.
    fixed = {name: getattr(now, name) for name in ("totals", "finished", "scores", "divisors")}
    first = following(now._replace(**dict.fromkeys(fixed, ())))
    return loop(lambda pending: tf.reduce_max(pending[1]) > 0, write, first)[0]._replace(**fixed)


def start_cursors(feed: Tensor) -> Cursors:
    return Cursors(*[tf.zeros_like(feed)] * len(Cursors._fields))


def _allows(rule: Constraint, state: Any, now: Searching, word: Tensor, at: Tensor) -> Tensor:
    """bool [batch, beams]. All beams' words are offered to each, which heeds its own."""
    sure = tf.zeros_like(tf.cast(word, tf.float32))[:, None] + tf.zeros([word.shape[1], 1])
    allowed = rule.allowed(Candidates(sure, word, at, word, sure + 1), now.prefix, state)
    return tf.reduce_any(allowed & (tf.eye(word.shape[1]) > 0), -1)
