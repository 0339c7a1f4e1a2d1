"""The likeliest reading of each call that keeps the schema's rules.

Limits on how often a slot is filled, and on its text, tie far-apart tokens together, which no pass
over a chain can follow. So the best reading is checked, what is wrong with it is ruled out, and the
best is sought again. Most calls take one round.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from keras_copy.ops.indexing import argmax, one_hot, pick, place
from keras_copy.ops.loops import Accumulator, loop
from keras_copy.ops.tensors import Tensor
from keras_copy.tasks.extraction.tagger import crf
from keras_copy.tasks.extraction.tagger.crf import NEVER, Path, Scores, Sweeps
from keras_copy.tasks.extraction.tagger.rules import MARKS, SlotRules
from keras_copy.tasks.extraction.tagger.spans import Spans

FORCE = 100.0
"""Added to a score, it decides for that."""
FAR_FETCHED = math.log(1000)
"""A valid reading that is this much less likely than the best one would be made up."""
_MOST_ROUNDS = 16


class Question(NamedTuple):
    """A row is a call."""

    spans: Scores
    options: Tensor  # log-probabilities [calls, tags, options]
    texts: Tensor  # the same shape: of each option
    rules: SlotRules
    sweeps: Sweeps
    """Of `spans`."""


class Biased(NamedTuple):
    """A question's scores, with what is forced or ruled out."""

    spans: Scores
    options: Tensor


class Filling(NamedTuple):
    """int32 [calls, tags]: what a reading puts in each slot."""

    spans: Tensor  # how many
    text: Tensor  # that of its option, unless it has spans or keys
    has_keys: Tensor
    is_written: Tensor

    @classmethod
    def of(cls, path: Path, options: Tensor, question: Question) -> "Filling":
        spans = place(path.begins * tf.sign(path.labels), path.labels, options.shape[1])
        text = pick(question.texts, options, 2)
        so_far = tf.cumsum(spans + text, 1)
        has_keys = tf.sign(pick(so_far, question.rules.last) - so_far)
        text *= 1 - tf.sign(spans + has_keys)
        return cls(spans, text, has_keys, tf.sign(spans + has_keys + text))


class Reading(NamedTuple):
    path: Path
    filling: Filling
    of_options: Tensor  # [calls, tags]: the log-probability of each option that counts
    log_prob: Tensor  # [calls]
    is_valid: Tensor  # bool [calls]


def read(
    question: Question,
    break_rules: Callable[[Spans], Tensor] | None,
    accumulator: Accumulator,
    biased: Biased | None = None,
) -> Reading:
    """`break_rules` tells which spans have a text that their slot may not have."""
    log_total = question.sweeps.log_total
    _, begins, ends = question.sweeps.log_marginals()

    def judged(path: Path, options: Tensor) -> tuple[Reading, _Faults]:
        options = argmax(options)
        filling, spans = Filling.of(path, options, question), Spans.of(path)
        of_options = pick(question.options, options, 2)
        of_options *= tf.cast(filling.spans + filling.has_keys < 1, tf.float32)
        of_path = crf.path_scores(question.spans, Path(*(x[:, None] for x in path)))[:, 0]
        log_prob = tf.reduce_sum(of_options, 1) + of_path - log_total
        faults = _Faults(question, path, spans, filling, break_rules)
        return Reading(path, filling, of_options, log_prob, ~faults.any), faults

    def again(state: tuple) -> tuple:
        rounds, _, biased, top, _ = state
        reading, faults = judged(crf.best_path(biased.spans, accumulator), biased.options)
        top = tf.where(top > NEVER, top, reading.log_prob)
        is_likely = reading.log_prob > top - FAR_FETCHED
        goes_on = tf.reduce_any(faults.any & is_likely) & (rounds < _MOST_ROUNDS)
        reading = reading._replace(is_valid=reading.is_valid & is_likely)
        # Choosing among too many values makes nothing up, so the next reading sets the standard.
        top = tf.where(faults.has_too_many & is_likely, NEVER, top)
        return rounds + 1, goes_on, faults.ruled_out(biased, begins, ends), top, reading

    first, _ = judged(question.sweeps.path(), question.options)
    is_settled = tf.reduce_all(first.is_valid & (first.log_prob > -math.log(2))) & (biased is None)
    top = tf.zeros_like(first.log_prob) + NEVER
    state = (0, ~is_settled, biased or Biased(*question[:2]), top, first)
    return loop(lambda state: state[1], again, state)[-1]


def span_log_probs(sweeps: Sweeps, path: Path, spans: Spans) -> Tensor:
    """[calls, spans]: that just these tokens are one value of that slot."""
    parts = sweeps.opened, sweeps.scores.token, sweeps.closed
    opened, token, closed = (pick(x, path.labels, 2) for x in parts)
    so_far = tf.cumsum(token, 1)
    whole = pick(opened + token - so_far, spans.first) + pick(closed + so_far, spans.last)
    return tf.minimum(whole - sweeps.log_total[:, None], 0.0)


class _Faults:
    """What is wrong with a reading."""

    def __init__(
        self,
        question: Question,
        path: Path,
        spans: Spans,
        filling: Filling,
        break_rules: Callable | None,
    ) -> None:
        rules, count = question.rules, filling.spans
        self._question, self._path, self._spans = question, path, spans
        self._too_many = count > rules.most
        is_object = filling.has_keys + tf.cast(tf.equal(filling.text, MARKS.index("{}")), tf.int32)
        is_inside = (rules.parent < 1) | (pick(is_object, rules.parent) > 0)
        self._missing = is_inside & (rules.is_required > filling.is_written)
        self._too_few = self._missing | ((count > rules.single) & (count < rules.least))
        self._bad = break_rules(self._spans) if break_rules else self._spans.tags < 0
        self._has_bad = tf.reduce_any(self._bad, 1)
        self.any = tf.reduce_any(self._too_many | self._too_few, 1) | self._has_bad

    @property
    def has_too_many(self) -> Tensor:
        """bool [calls]: whether that is the fault to mend now."""
        return tf.reduce_any(self._too_many, 1) & ~self._has_bad

    def ruled_out(self, biased: Biased, begins: Tensor, ends: Tensor) -> Biased:
        """One kind of fault a round, since mending it often mends the others. The last two are the
        log-probabilities that a span begins and ends at each token."""
        spans = self._spans
        has_bad, has_too_many = (x[:, None, None] for x in (self._has_bad, self.has_too_many))

        # A bad text loses the less sure of its two edges.
        first, last = (pick(x, self._path.labels, 2) for x in (begins, ends))
        at_begin = pick(first, spans.first) <= pick(last, spans.last)
        begin = NEVER * self._marks(spans.first, self._bad & at_begin)
        end = NEVER * self._marks(spans.last, self._bad & ~at_begin)

        # Of too many, only the surest may begin.
        sureness = span_log_probs(self._question.sweeps, self._path, spans)
        _, order = tf.math.top_k(sureness, tf.shape(sureness)[1])
        tags = pick(spans.tags, order)
        earlier = tf.cumsum(one_hot(tags, begins.shape[2]), 1, exclusive=True)
        stays = tf.cast(pick(earlier, tags, 2), tf.int32) < pick(self._question.rules.most, tags)
        kept = self._marks(pick(spans.first, order), stays & (tags > 0))
        begin += tf.where(self._too_many[:, None] & ~has_bad, NEVER * (1 - kept), 0.0)

        forced, options = self._supplied(begins, biased.spans.begin - self._question.spans.begin)
        begin += tf.where(has_bad | has_too_many, 0.0, forced)
        options = tf.where(has_bad | has_too_many, 0.0, options)
        scores = biased.spans._replace(begin=biased.spans.begin + begin, end=biased.spans.end + end)
        return Biased(scores, biased.options + options)

    def _supplied(self, begins: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """Biases that give the first slot with too little its likeliest further span or option."""
        question, too_few = self._question, tf.cast(self._too_few, tf.float32)
        slot = too_few * tf.cast(tf.cumsum(too_few, 1) < 2, tf.float32)
        is_taken = tf.reduce_max(bias, 2, keepdims=True) > FORCE / 2
        closed = is_taken | (bias < NEVER / 2) | ~question.spans.mask[..., None]
        closed |= self._marks(self._spans.first, self._spans.tags > 0) > 0
        chances = tf.where(closed, NEVER, begins)
        likeliest = tf.reduce_max(chances, 1)
        of_options = tf.reduce_max(tf.where(question.texts > 0, question.options, NEVER), 2)
        by_option = slot * tf.cast(self._missing & (of_options > likeliest), tf.float32)
        here = tf.equal(
            tf.range(tf.shape(begins)[1])[:, None], tf.argmax(chances, 1, tf.int32)[:, None]
        )
        forced = FORCE * tf.cast(here, tf.float32) * (slot - by_option)[:, None]
        return forced, NEVER * by_option[..., None] * tf.cast(question.texts < 1, tf.float32)

    def _marks(self, tokens: Tensor, chosen: Tensor) -> Tensor:
        """[calls, tokens, tags]: 1 at the `chosen` of `tokens` [calls, spans], for their tags."""
        labels = self._path.labels
        marked = place(tf.cast(chosen, tf.float32), tokens, tf.shape(labels)[1])
        return marked[..., None] * one_hot(labels, self._question.spans.token.shape[2])
