"""A constraint under which some words are written only within a whole unit of the source."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import tensorflow as tf

from keras_copy.ops.indexing import argmax, pick, swap_leading
from keras_copy.ops.loops import IN_BUFFERS, Accumulator, scan
from keras_copy.ops.tensors import Tensor, after, before, matches
from keras_copy.search.candidates import Candidates, Prefix
from keras_copy.search.constraints import Constraint, among


class Progress(NamedTuple):
    """How far each beam is into a unit. Flags are int32, which TFLite can gather."""

    at: Tensor  # [batch, beams, positions]: where the last word stands in a unit matched so far
    continued: Tensor  # [batch, beams]: the last word went on with a unit
    owing: Tensor  # [batch, beams]: a guarded word is written, and its unit is not yet whole


class Alignment(NamedTuple):
    """The whole units of finished outputs, each [batch, steps] but for `count`."""

    positions: Tensor
    inside: Tensor  # bool: goes on with the unit of the word before
    count: Tensor  # [batch]: words left once an unfinished unit is taken off the end


@dataclass(frozen=True)
class Grounding(Constraint):
    """The source is cut into units, such as 3.14 or a single word. A guarded word can be written
    only as part of one, from its first word to its last.

    A word that can go on with the current unit always does, so an output has just one reading.
    """

    words: Tensor  # int32 [batch, positions]
    joined: Tensor  # bool [batch, positions]: in the unit of the position before
    starts: Tensor  # bool [batch, positions]: begins a unit that may be written
    guarded: Tensor  # int32 [batch, ids]
    closed: Tensor  # bool [batch, positions]: no word of `suffixes` may be added here
    suffixes: Tensor  # int32 [batch, ids]

    # With these two, `tf.nest` sees the fields.
    def __tf_flatten__(self) -> tuple[tuple, tuple]:
        return (), tuple(getattr(self, field.name) for field in fields(self))

    @classmethod
    def __tf_unflatten__(cls, metadata: Any, tensors: tuple) -> "Grounding":
        return cls(*tensors)

    def start(self, rows: Tensor, beams: int) -> Progress:
        none = tf.zeros([rows, beams], tf.int32)
        return Progress(none[..., None] + tf.zeros_like(self.words[:, None]), none, none)

    def advance(self, state: Progress, word: Tensor) -> Progress:
        here = matches(word, self.words)
        onward = here & self._next(state)
        continued = tf.reduce_any(onward, -1)
        at = onward | (here & self.starts[:, None] & ~continued[..., None])
        whole = tf.reduce_any(at & ~after(self.joined)[:, None], -1)
        owing = ~whole & ((continued & (state.owing > 0)) | (pick(self.guarded, word) > 0))
        return Progress(*(tf.cast(flags, tf.int32) for flags in (at, continued, owing)))

    def allowed(self, candidates: Candidates, prefix: Prefix, state: Progress) -> Tensor:
        words, limit = self.words[:, None], tf.shape(self.guarded)[1]
        goes_on = among(words + tf.zeros_like(state.at), self._next(state), candidates, limit)
        begins = among(words, self.starts[:, None], candidates, limit)
        free, plain = (pick(x, candidates.word)[:, None] < 1 for x in (self.guarded, self.suffixes))
        closed = tf.reduce_any((state.at > 0) & self.closed[:, None], -1, keepdims=True)
        return goes_on | ((state.owing[..., None] < 1) & (free | begins) & (plain | ~closed))

    def align(
        self,
        words: Tensor,
        lengths: Tensor,
        likeliest: Tensor,
        accumulator: Accumulator = IN_BUFFERS,
    ) -> Alignment:
        """Read outputs [batch, steps] again. Of equal units, the one at `likeliest` is taken."""

        def step(state: Progress, word: Tensor) -> tuple[Progress, tuple[Tensor, ...]]:
            state = self.advance(state, word[:, None])
            return state, tuple(x[:, 0] for x in state)

        first = self.start(tf.shape(words)[0], 1)
        at, continued, owing = swap_leading(
            scan(step, first, swap_leading(words), False, accumulator)
        )
        steps = tf.range(tf.shape(words)[1])
        ends = at * tf.cast(~after(self.joined), tf.int32)[:, None]
        likely = tf.equal(tf.range(tf.shape(ends)[2]), likeliest[..., None])
        end_positions = argmax(ends * (1 + tf.cast(likely, tf.int32)))
        run = tf.cumsum(1 - continued, 1)
        completes = matches(run, run) & (tf.reduce_max(ends, -1) > 0)[:, None]
        last = tf.reduce_max(tf.where(completes, steps, -1), -1)  # the run's last whole step
        inside = (continued > 0) & (steps <= last)
        held = inside | after(inside) | ((pick(self.guarded, words) > 0) & (steps <= last))
        aligned = pick(end_positions, tf.maximum(last, 0)) - (last - steps)
        count = tf.reduce_max(tf.where((owing < 1) & (steps < lengths[:, None]), steps + 1, 0), 1)
        return Alignment(tf.where(held, aligned, likeliest), inside, count)

    def _next(self, state: Progress) -> Tensor:
        return before(state.at) & self.joined[:, None]
