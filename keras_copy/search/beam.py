"""Batched beam search on fixed-size buffers: the same code in Python, SavedModel and TFLite."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import tensorflow as tf

from keras_copy.ops.indexing import pick
from keras_copy.ops.loops import loop
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor, is_possible
from keras_copy.search.candidates import Candidates, Prefix
from keras_copy.search.constraints import Constraint
from keras_copy.text.vocabulary import END, START

Step = Callable[[Tensor, Any, Tensor], tuple[Candidates, Any]]
"""(feed [batch, beams], state, step number) to the candidates and the next state."""
Select = Callable[[Tensor, Tensor, Tensor], Tensor]
"""(log-probabilities [batch, beams, candidates], beams' totals, step number) to the indices
[batch, beams] of the survivors in beams * candidates."""


class Hypotheses(NamedTuple):
    """Finished outputs, best first. A slot that is not filled has the score IMPOSSIBLE."""

    words: Tensor  # int32 [batch, beams, max_length + 1]: ends with END, then zeros
    feeds: Tensor  # the same shape
    lengths: Tensor  # int32 [batch, beams], without END
    scores: Tensor  # float [batch, beams]


class Searching(NamedTuple):
    """A search between two steps."""

    index: Tensor  # int32 scalar
    feed: Tensor  # int32 [batch, beams]
    totals: Tensor  # float [batch, beams]: log-probability so far; IMPOSSIBLE if not live
    live: Tensor  # int32 [batch, beams, 2, steps]: words and feeds
    states: Any  # the model's state, then each constraint's; leaves are [batch, beams, ...]
    finished: Tensor  # as `live`
    scores: Tensor  # float [batch, beams], descending

    def unsettled(self) -> Tensor:
        """bool [batch]."""
        return is_possible(tf.reduce_max(self.totals, 1))

    def hypotheses(self) -> Hypotheses:
        found = tf.cast(is_possible(self.scores), tf.int32)
        words, feeds = tf.unstack(self.finished * found[:, :, None, None], axis=2)
        lengths = tf.reduce_sum(tf.cast(words > 0, tf.int32), -1) - found
        return Hypotheses(words, feeds, lengths, tf.maximum(self.scores, IMPOSSIBLE))


@dataclass(frozen=True)
class BeamSearch:
    """Keeps the `beams` likeliest continuations. One that ends takes its place with it into a pool
    of finished hypotheses, so no search goes on for long with what was left over.

    A hypothesis scores log-probability / (length + 1) ** length_penalty, plus `final_penalty`,
    which gets the model's state and must not be positive. Width 1 is greedy decoding.
    """

    beams: int
    max_length: int
    length_penalty: float = 0.0
    constraints: Sequence[Constraint] = ()
    final_penalty: Callable[[Any], Tensor] | None = None
    sampler: Select | None = None
    """Chooses in place of the search; then every beam is an independent sample."""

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
        buffer = tf.zeros([rows, self.beams, 2, self.max_length + 1], tf.int32)
        return Searching(
            index=tf.constant(0),
            feed=tf.fill([rows, self.beams], START),
            totals=tf.where(active[:, None] & first, 0.0, IMPOSSIBLE),
            live=buffer,
            states=(state, *(rule.start(rows, self.beams) for rule in self.constraints)),
            finished=buffer,
            scores=tf.fill([rows, self.beams], IMPOSSIBLE),
        )

    def go_on(self, now: Searching, step: Step, n_best: Tensor, left: Tensor = 0) -> Searching:
        """Take steps until no more than `left` rows are unsettled."""
        return loop(
            lambda now: tf.reduce_sum(tf.cast(now.unsettled(), tf.int32)) > left,
            lambda now: self._advance(now, step, n_best),
            now,
        )

    def _advance(self, now: Searching, step: Step, n_best: Tensor) -> Searching:
        candidates, state = step(now.feed, now.states[0], now.index)
        log_probs, columns = self._best_allowed(candidates, now)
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
        word, feed = pick(candidates.word, column), pick(candidates.feed, column)
        slot = tf.cast(tf.equal(tf.range(self.max_length + 1), now.index), tf.int32)
        live = pick(now.live, parent) + tf.stack([word, feed], -1)[..., None] * slot
        state, *rules = tf.nest.map_structure(lambda x: pick(x, parent), (state, *now.states[1:]))
        rules = [rule.advance(s, word) for rule, s in zip(self.constraints, rules, strict=True)]

        ended = tf.equal(word, END)
        ends = totals / tf.cast(now.index + 1, tf.float32) ** self.length_penalty
        if self.final_penalty is not None:
            ends += self.final_penalty(state)
        ends = tf.where(ended & is_possible(totals), ends, IMPOSSIBLE)
        scores, best = tf.math.top_k(tf.concat([now.scores, ends], 1), self.beams)
        finished = pick(tf.concat([now.finished, live], 1), best)

        totals = tf.where(ended | ~is_possible(totals), IMPOSSIBLE, totals)
        if self.sampler is None:
            # Totals only fall, so the longest length gives the best score that a beam can reach.
            reach = tf.reduce_max(totals, 1) / (self.max_length + 1.0) ** self.length_penalty
            settled = reach <= tf.gather(scores, n_best - 1, axis=1)
            totals = tf.where(settled[:, None], IMPOSSIBLE, totals)
        return Searching(now.index + 1, feed, totals, live, (state, *rules), finished, scores)

    def _best_allowed(self, candidates: Candidates, now: Searching) -> tuple[Tensor, Tensor]:
        """The log-probabilities and columns [batch, beams, n] of each beam's likeliest allowed
        candidates."""
        prefix = Prefix(now.live[:, :, 0], now.index)
        ends = tf.equal(candidates.word, END)
        allowed = ends[:, None] | (now.index < self.max_length)
        for rule, state in zip(self.constraints, now.states[1:], strict=True):
            allowed &= rule.allowed(candidates, prefix, state)
        log_probs = candidates.log_prob + tf.cast(~allowed, tf.float32) * IMPOSSIBLE
        width = tf.shape(log_probs)[2]
        wanted = (getattr(self.sampler, "top_k", 0) or width) if self.sampler else self.beams
        best, columns = tf.math.top_k(log_probs, tf.minimum(wanted, width))
        # A dead end may end.
        stuck = ~is_possible(best) & (tf.range(tf.shape(best)[2]) < 1)
        end = tf.reduce_max(tf.cast(ends, tf.int32) * tf.range(width), 1, keepdims=True)
        ending = pick(candidates.log_prob, end, 1, 2)
        return tf.where(stuck, ending, best), tf.where(stuck, end[:, None], columns)
