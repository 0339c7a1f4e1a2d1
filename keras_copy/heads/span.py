"""Span copying: Panthaplackel, Allamanis and Brockschmidt, "Copy That! Editing Sequences by Copying
Spans", AAAI 2021."""

from typing import Any, NamedTuple

from keras import ops

from keras_copy.heads.base import Scores, join, joint
from keras_copy.heads.pointer_generator import PointerGenerator
from keras_copy.layers.attention import Scorer
from keras_copy.layers.base import Linear, Readout, Source, register
from keras_copy.ops.indexing import cells, pick, segment_logsumexp, swap_leading
from keras_copy.ops.loops import scan
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor, after, ahead, log_chances

_CERTAIN = 30.0  # a logit
_STEP_COST = 0.3
"""Taken off each step's log-probability in training. Of cuts that are equally likely, the model so
learns the one with the fewest steps."""


class Steps(NamedTuple):
    """Log-probabilities of a step, which generates one word or copies the span from i to j."""

    first: Scores  # the word, or i
    goes_on: Tensor  # [batch, steps, positions]: that a span which has come so far goes on
    stops: Tensor  # the same shape: that it ends here


@register
class Span(PointerGenerator):
    """Also learns to copy a whole span in a step, by choosing where it starts and stops:

        P(i..j) = first(i) * goes_on(i) * ... * goes_on(j - 1) * stops(j)

    The paper has one softmax over all pairs (i, j). This form is linear in the source's length,
    and has no longest span. As there, the decoder reads every word, so its state does not depend on
    how the output was cut into steps, and `text_log_prob` can sum over all cuts.

    Calling the head gives a pointer-generator's `Scores` for the next word alone, and a search
    writes by those. Spans are a second loss beside theirs, in which `first` is a correction of
    them: a model that is scored only where its spans end overfits early.
    """

    def __init__(self, vocabulary_size: int, scorer_size: int = 128, **kwargs: Any) -> None:
        super().__init__(vocabulary_size, scorer_size=scorer_size, **kwargs)
        self.query_layer = Linear(2 * scorer_size, "tanh")
        self.border_layer = Linear(2 * scorer_size, "relu")
        self.start_scorer, self.stop_scorer = (Scorer("dot", scorer_size) for _ in range(2))

    def steps(self, scores: Scores, readout: Readout, source: Source) -> Steps:
        """From the `scores` that calling the head gave."""
        states = source.states
        borders = self.border_layer(join(states, ahead(states, 1)))
        start_keys, stop_keys = self.start_scorer.keys(states), self.stop_scorer.keys(borders)
        query = self.query_layer(join(readout.output, readout.context, readout.inputs))
        features = readout.features
        starts = scores.copy + self.start_scorer(query, start_keys, features)
        stops = self.stop_scorer(query, stop_keys, None if features is None else ahead(features, 2))
        stops = ops.where(ops.expand_dims(after(source.mask), 1), stops, _CERTAIN)
        stops, goes_on = log_chances(stops)
        return Steps(joint(scores.generate, starts), goes_on, stops)

    def loss(
        self, steps: Steps, source: Source, targets: Tensor, weights: Tensor, dense: bool = False
    ) -> Tensor:
        """[batch]. `weights` [batch, steps] are those of words that only generating can write."""
        by_step = self.step_log_probs(steps, source, targets, dense) - _STEP_COST
        return -self.text_log_prob(by_step * ops.expand_dims(weights, -1), targets)

    def step_log_probs(
        self, steps: Steps, source: Source, targets: Tensor, dense: bool = False
    ) -> Tensor:
        """[batch, steps, n]: that the step at t writes just the `targets` from t to t + n.

        `dense` gives the same with far more arithmetic, but in fixed shapes, which XLA needs.
        """
        generated, where = self.outcomes(steps.first, source, targets)
        passed = ops.cumsum(steps.goes_on, -1) - steps.goes_on
        # The span from i to j has the log-probability begun[i] + ended[j].
        begun, ended = steps.first.copy - passed, passed + steps.stops
        copied = (_from_each_position if dense else _from_each_match)(where, begun, ended)
        single = ops.logsumexp(ops.stack([generated, copied[..., 0]], -1), -1, keepdims=True)
        return ops.concatenate([single, copied[..., 1:]], -1)

    def text_log_prob(self, by_step: Tensor, targets: Tensor) -> Tensor:
        """[batch]: the sum over all ways to cut `targets` into steps, from `step_log_probs`."""

        def back(later: Tensor, now: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
            """`later` [batch, n] is the log-probability of all after the step's next n words."""
            log_probs, present = now
            rest = ops.where(present, ops.logsumexp(log_probs + later, -1), 0.0)
            return ops.concatenate([rest[:, None], later[:, :-1]], -1), rest

        backwards = tuple(ops.flip(x, 0) for x in swap_leading((by_step, targets > 0)))
        return ops.maximum(
            scan(back, ops.zeros_like(by_step[:, 0]), backwards, True)[-1], IMPOSSIBLE
        )


def _from_each_match(where: Tensor, begun: Tensor, ended: Tensor) -> Tensor:
    """The copied part of `step_log_probs`. All arguments are [batch, steps, positions], and
    `where` marks the positions of each step's word. Few do, so spans are followed from those."""
    rows, length, positions = ops.shape(where)
    row, step, start = (ops.expand_dims(x, 1) for x in cells(where))
    n = ops.arange(length)
    padded = ops.reshape(ops.pad(where, [(0, 0), (0, 1), (0, 1)]), (-1,))
    cell = row * (length + 1) + ops.minimum(step + n, length)
    same = pick(padded, cell * (positions + 1) + ops.minimum(start + n, positions), 0)
    match, n = cells(ops.cumsum(ops.cast(~same, "int32"), 1) < 1)

    place, start = (pick(x[:, 0], match, 0) for x in (row * length + step, start))
    begun, ended, at = (
        ops.reshape(begun, (-1,)),
        ops.reshape(ended, (-1,)),
        place * positions + start,
    )
    spans = pick(begun, at, 0) + pick(ended, at + n, 0)
    copied = segment_logsumexp(spans, place * length + n, rows * length * length)
    return ops.reshape(copied, (rows, length, length))


def _from_each_position(where: Tensor, begun: Tensor, ended: Tensor) -> Tensor:
    """`_from_each_match` by way of [batch, steps, n, positions]."""
    _, length, positions = ops.shape(where)
    n = ops.arange(length)[:, None]
    steps, ends = (ops.minimum(n + ops.arange(size), size) for size in (length, positions))
    where, ended = (ops.pad(x, [(0, 0), (0, 1), (0, 1)]) for x in (ops.cast(where, "int32"), ended))
    flat = ops.reshape(where, (-1, (length + 1) * (positions + 1)))
    same = pick(flat, steps[..., None] * (positions + 1) + ends, 0, 1)
    spans = ops.expand_dims(begun, 2) + pick(ended[:, :-1], ends, 0, 2)
    return ops.logsumexp(ops.where(ops.cumsum(1 - same, 2) < 1, spans, IMPOSSIBLE), -1)
