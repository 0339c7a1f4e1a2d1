"""Scoring source positions, for attention and for copying."""

import math
from typing import Any, Literal

from keras import ops

from keras_copy.layers.base import Block, Linear, Source, register
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor, mask_logits

ScorerKind = Literal["dot", "additive", "tanh"]


@register
class Scorer(Block):
    """Logits [batch, steps, positions] of encoder states h for queries s.

        dot       (W h) . (U s) / sqrt(size)
        additive  v . tanh(W h + U s + b)        Bahdanau et al. 2015
        tanh      tanh(W h) . s                  Gu et al. 2016; `size` is the width of s

    `features` [batch, steps, positions, n] add their dot product with a linear map of s. With
    `covers`, a weight for `coverage` [batch, steps, positions] exists from the start, at zero, so
    that passing coverage to a trained layer changes nothing at first.
    """

    def __init__(self, kind: ScorerKind, size: int, covers: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kind, self.size, self.covers = kind, size, covers
        self.key = Linear(size, "tanh" if kind == "tanh" else None, use_bias=False)
        self.query = None if kind == "tanh" else Linear(size)
        self.mix = Linear(1, use_bias=False) if kind == "additive" else None
        self.feature_weights: Linear | None = None

    def build(  # type: ignore[override]
        self, queries_shape: tuple, features_shape: tuple | None = None
    ) -> None:
        if features_shape is not None:
            self.feature_weights = Linear(features_shape[-1])
        if self.covers:
            width = self.size if self.kind == "additive" else 1
            self.coverage_weight = self.add_weight((width,), "zeros", name="coverage_weight")

    def keys(self, states: Tensor) -> Tensor:
        """The part that depends on the source alone."""
        return self.key(states)

    def call(
        self,
        queries: Tensor,
        keys: Tensor,
        features: Tensor | None = None,
        coverage: Tensor | None = None,
    ) -> Tensor:
        projected = queries if self.query is None else self.query(queries)
        if self.mix is not None:
            summed = ops.expand_dims(keys, 1) + ops.expand_dims(projected, 2)
            if coverage is not None:
                summed += ops.expand_dims(coverage, -1) * self.coverage_weight
            logits = ops.squeeze(self.mix(ops.tanh(summed)), -1)
        else:
            if self.kind == "dot":
                projected /= math.sqrt(self.size)
            logits = ops.matmul(projected, ops.swapaxes(keys, 1, 2))
            if coverage is not None:
                logits += coverage * self.coverage_weight
        if self.feature_weights is not None:
            logits += ops.sum(features * ops.expand_dims(self.feature_weights(queries), 2), -1)
        return logits


def attend(logits: Tensor, source: Source) -> tuple[Tensor, Tensor]:
    """The log-probabilities of positions, and the context vector that they give."""
    attention = ops.log_softmax(mask_logits(logits, source.mask))
    return attention, ops.matmul(ops.exp(attention), source.states)


def selective_read(logits: Tensor, where: Tensor, states: Tensor) -> Tensor:
    """CopyNet's read: `states` weighted by a softmax of `logits` over the positions `where`.

    It is zero at steps that have no such position.
    """
    weights = ops.softmax(ops.where(where, logits, IMPOSSIBLE)) * ops.cast(where, states.dtype)
    return ops.matmul(weights, states)


def coverage_loss(attention: Tensor) -> Tensor:
    """[batch, steps]: how much of each step's attention earlier steps had already paid.

    `attention` is [batch, steps, positions] probabilities. See et al. 2017, equation 12.
    """
    return ops.sum(ops.minimum(attention, ops.cumsum(attention, 1) - attention), -1)
