"""Batched beam search on fixed-size buffers: the same code in Python, SavedModel and TFLite."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from keras_copy.ops.indexing import argmax, pick
from keras_copy.ops.loops import loop
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor, is_possible
from keras_copy.search.candidates import Candidates
from keras_copy.search.constraints import Constraint
from keras_copy.search.fast_forward import fast_forward, forced_words
from keras_copy.search.state import Hypotheses, Searching
from keras_copy.text.vocabulary.ids import END, START

Step = Callable[[Tensor, Any, Tensor], tuple[Candidates, Any]]
"""(the last words [batch, beams], state, `Prefix.length`) to the candidates and the next state."""
Select = Callable[[Tensor, Tensor, Tensor], Tensor]
"""(log-probabilities [batch, beams, candidates], beams' totals, step number) to the indices
[batch, beams] of the survivors in beams * candidates."""

_FAR_BEHIND = 5.0  # in log-probability
_CERTAIN_STEPS = 4
"""Under a length penalty, a beam could always win by a long run of certain words. It is dropped
once so many would not be enough, which saves up to a quarter of the steps."""


@dataclass(frozen=True)
class BeamSearch:
    """Keeps the `beams` likeliest continuations. One that ends takes its place with it into a pool
    of finished hypotheses, so no search goes on for long with what was left over.

    A hypothesis scores log-probability / (length + 1) ** length_penalty, plus `final_penalty`,
    which gets the model's state and must not be positive. Words that a constraint forced do
    not count towards that length. Width 1 is greedy decoding.
    """

    beams: int
    max_length: int
    length_penalty: float = 0.0
    constraints: Sequence[Constraint] = ()
    final_penalty: Callable[[Any], Tensor] | None = None
    sampler: Select | None = None
    """Chooses in place of the search; then every beam is an independent sample."""
    margin: float = 0.0
    """A beam goes on while it can come this close to the `n_best`, for a caller that rescores."""

    @property
    def candidates_needed(self) -> int | None:
        """It finds the same if a step offers only END and so many of each beam's likeliest other
        words. None if it needs them all."""
        refused = [rule.most_refused for rule in self.constraints]
        if self.sampler or None in refused:
            return None
        return self.beams + sum(filter(None, refused))

    def __call__(self, step: Step, state: Any, active: Tensor, n_best: Tensor = 1) -> Hypotheses:
        """Search the rows that are `active` [batch], until no live beam can enter the `n_best`."""
        return self.go_on(self.begin(state, active), step, n_best).hypotheses()

    def begin(self, state: Any, active: Tensor) -> Searching:
        rows = tf.shape(active)[0]
        first = tf.range(self.beams) < (self.beams if self.sampler else 1)
        buffer = tf.zeros([rows, self.beams, self.max_length + 1], tf.int32)
        last = tf.fill([rows, self.beams], START)
        rules = [rule.start(rows, self.beams) for rule in self.constraints]
        forces = forced_words(self.constraints, rules) is not None
        return Searching(
            index=tf.constant(0),
            last=last,
            totals=tf.where(active[:, None] & first, 0.0, IMPOSSIBLE),
            live=buffer,
            states=(state, *rules),
            finished=buffer,
            scores=tf.fill([rows, self.beams], IMPOSSIBLE),
            forced=tf.zeros_like(last) if forces else (),
        )

    def go_on(self, now: Searching, step: Step, n_best: Tensor, left: Tensor = 0) -> Searching:
        """Take steps until no more than `left` rows are unsettled."""
        return loop(
            lambda now: tf.reduce_sum(tf.cast(now.unsettled(), tf.int32)) > left,
            lambda now: self._advance(now, step, n_best),
            now,
        )

    def _advance(self, now: Searching, step: Step, n_best: Tensor) -> Searching:
        if now.forces:
            now = fast_forward(now, step, self.constraints, self.max_length)
        if self.beams == 1 and not self.sampler:
            return self._advance_alone(now, step)
        now = self._finish(self._extend(now, step))
        return now if self.sampler else self._prune(now, n_best)

    def _advance_alone(self, now: Searching, step: Step) -> Searching:
        """The same for one beam, which has no rival to be ranked against, and no other parent."""
        candidates, state = step(now.last, now.states[0], now.lengths)
        is_end = tf.equal(candidates.word, END)[:, None]
        refused = tf.where(is_end, 0.75 * IMPOSSIBLE, 2 * IMPOSSIBLE)  # A dead end may end.
        column = argmax(tf.where(self._allowed(candidates, now), candidates.log_prob, refused))
        totals = now.totals + pick(candidates.log_prob, column, 2)
        word = pick(candidates.word, column)
        rules = (x.advance(s, word) for x, s in zip(self.constraints, now.states[1:], strict=True))
        live = now.appended(tf.where(is_possible(now.totals), word, 0))
        now = now._replace(index=now.index + 1, last=word, totals=totals, states=(state, *rules))
        ended = tf.equal(word, END)
        return now._replace(
            totals=tf.where(ended, IMPOSSIBLE, totals),
            live=live,
            finished=live,
            scores=tf.where(ended & is_possible(totals), self._scores(now), now.scores),
        )

    def _extend(self, now: Searching, step: Step) -> Searching:
        """The best continuations, each by one word."""
        candidates, state = step(now.last, now.states[0], now.lengths)
        log_probs, columns = self._best(candidates, self._allowed(candidates, now))
        rows, width = tf.shape(log_probs)[0], tf.shape(log_probs)[2]
        everything = tf.reshape(now.totals[..., None] + log_probs, [rows, -1])
        if self.sampler is None:
            totals, chosen = tf.math.top_k(everything, self.beams)
            # The pool fills from its start, so its free places are as many as may go on.
            totals = tf.where(is_possible(tf.reverse(now.scores, [1])), IMPOSSIBLE, totals)
        else:
            chosen = self.sampler(log_probs, now.totals, now.index)
            totals = pick(everything, chosen)
        parent, column = chosen // width, pick(tf.reshape(columns, [rows, -1]), chosen)
        word = pick(candidates.word, column)
        live, forced, state, *rules = tf.nest.map_structure(
            lambda x: pick(x, parent), (now.live, now.forced, state, *now.states[1:])
        )
        rules = [rule.advance(s, word) for rule, s in zip(self.constraints, rules, strict=True)]
        now = now._replace(totals=totals, live=live, states=(state, *rules), forced=forced)
        return now._replace(index=now.index + 1, last=word, live=now.appended(word))

    def _allowed(self, candidates: Candidates, now: Searching) -> Tensor:
        """bool [batch, beams or 1, candidates]."""
        room = tf.expand_dims(now.lengths < self.max_length, -1)
        allowed, prefix = tf.equal(candidates.word, END)[:, None] | room, now.prefix
        for rule, state in zip(self.constraints, now.states[1:], strict=True):
            allowed &= rule.allowed(candidates, prefix, state)
        return allowed

    def _best(self, candidates: Candidates, allowed: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probabilities and columns [batch, beams, n] of each beam's likeliest allowed
        candidates."""
        log_probs = candidates.log_prob + tf.cast(~allowed, tf.float32) * IMPOSSIBLE
        width = tf.shape(log_probs)[2]
        wanted = (getattr(self.sampler, "top_k", 0) or width) if self.sampler else self.beams
        best, columns = tf.math.top_k(log_probs, tf.minimum(wanted, width))
        # A dead end may end.
        stuck = ~is_possible(best) & (tf.range(tf.shape(best)[2]) < 1)
        ends = tf.cast(tf.equal(candidates.word, END), tf.int32)
        end = tf.reduce_max(ends * tf.range(width), 1, keepdims=True)
        ending = pick(candidates.log_prob, end, 1, 2)
        return tf.where(stuck, ending, best), tf.where(stuck, end[:, None], columns)

    def _finish(self, now: Searching) -> Searching:
        """Move the beams that have just written END into the pool."""
        alive, ended = is_possible(now.totals), tf.equal(now.last, END)
        scores = tf.concat([now.scores, tf.where(ended & alive, self._scores(now), IMPOSSIBLE)], 1)
        scores, best = tf.math.top_k(scores, self.beams)
        return now._replace(
            totals=tf.where(ended | ~alive, IMPOSSIBLE, now.totals),
            finished=pick(tf.concat([now.finished, now.live], 1), best),
            scores=scores,
        )

    def _scores(self, now: Searching) -> Tensor:
        """Of the beams, if they have just ended."""
        scores = now.totals / tf.cast(now.index, tf.float32) ** self.length_penalty
        return scores + self.final_penalty(now.states[0]) if self.final_penalty else scores

    def _prune(self, now: Searching, n_best: Tensor) -> Searching:
        """Drop the beams that cannot enter the `n_best`."""
        to_beat = tf.gather(now.scores, [n_best - 1], axis=1) - self.margin
        best = tf.reduce_max(now.totals, 1, keepdims=True)
        steps = tf.minimum(now.index + _CERTAIN_STEPS, self.max_length + 1)
        dropped = best / tf.cast(steps, tf.float32) ** self.length_penalty <= to_beat
        if now.forces:
            # A beam that is far behind has other words forced on it, and all would wait for those.
            rivals = tf.math.top_k(now.totals, self.beams).values
            dropped |= now.totals < tf.gather(rivals, [n_best - 1], axis=1) - _FAR_BEHIND
        return now._replace(totals=tf.where(dropped, IMPOSSIBLE, now.totals))
