"""Encoders: `encoder(vectors, keep)` gives the states, and a summary for the decoder's start.

`vectors` is [batch, positions, width] and `keep` is bool [batch, positions], padded at the end.
"""

from itertools import zip_longest
from typing import Any

from keras import ops

from keras_copy.layers.base import Block, Linear, register
from keras_copy.layers.cells import CELLS
from keras_copy.layers.dropout import Dropout
from keras_copy.layers.transformer import FeedForward, Norm, SelfAttention, position_codes
from keras_copy.ops.indexing import pick, reverse, swap_leading
from keras_copy.ops.loops import IN_BUFFERS, Accumulator, scan
from keras_copy.ops.tensors import Tensor, ahead, extend, masked_mean, repeats

_PAIR_WEIGHT = 4


@register
class Bidirectional(Block):
    """One recurrent layer. Gives the states of both directions, and their last full states."""

    def __init__(self, cell: str, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cells = [CELLS[cell](size // 2) for _ in range(2)]

    def call(
        self,
        vectors: Tensor,
        keep: Tensor,
        training: bool = False,
        accumulator: Accumulator = IN_BUFFERS,
    ) -> tuple[Tensor, Tensor]:
        lengths = ops.sum(ops.cast(keep, "int32"), 1)
        forward, backward = self.cells
        if not training and forward.built:
            return self._as_one_cell(vectors, lengths, accumulator)

        def step(states: tuple, projected: tuple) -> tuple[tuple, tuple]:
            states = tuple(c(s, p) for c, s, p in zip(self.cells, states, projected, strict=True))
            return states, states

        # Padding comes last in both directions, so no step needs a mask.
        start = ops.zeros((ops.shape(vectors)[0], forward.state_size))
        vectors = swap_leading(vectors)
        projected = forward.project(vectors), backward.project(reverse(vectors, lengths))
        onward, behind = scan(step, (start, start), projected, training, accumulator)
        outputs = [forward.output_of(onward), reverse(backward.output_of(behind), lengths)]
        ends = ops.maximum(lengths - 1, 0)
        last = [ops.split(pick(swap_leading(x), ends), forward.parts, -1) for x in (onward, behind)]
        # An LSTM's summary is [both cells; both outputs], laid out as one wider cell's state.
        final = [half for part in zip(*last, strict=True) for half in part]
        return swap_leading(ops.concatenate(outputs, -1)), ops.concatenate(final, -1)

    def _as_one_cell(
        self, vectors: Tensor, lengths: Tensor, accumulator: Accumulator
    ) -> tuple[Tensor, Tensor]:
        """The same from one cell of twice the width, whose kernel is zero across the directions.
        That is more arithmetic in half the ops, and one sentence's time goes by its ops."""
        forward, backward = self.cells

        def by_gate(onward: Tensor, behind: Tensor) -> Tensor:
            gates = zip(*(ops.split(x, forward.gates, -1) for x in (onward, behind)), strict=True)
            return ops.concatenate([half for gate in gates for half in gate], -1)

        def step(state: Tensor, projected: Tensor) -> tuple[Tensor, Tensor]:
            state = forward.update(state, projected, ops.matmul(forward.output_of(state), kernel))
            return state, state

        padding = [(0, forward.size), (forward.size, 0)]
        kernel = by_gate(
            *(
                ops.pad(c.recur.kernel, [p, (0, 0)])
                for c, p in zip(self.cells, padding, strict=True)
            )
        )
        vectors = swap_leading(vectors)
        projected = by_gate(forward.project(vectors), backward.project(reverse(vectors, lengths)))
        start = ops.zeros((ops.shape(vectors)[1], 2 * forward.state_size))
        states = scan(step, start, projected, False, accumulator, ops.max(lengths))
        onward, behind = ops.split(forward.output_of(states), 2, -1)
        outputs = swap_leading(ops.concatenate([onward, reverse(behind, lengths)], -1))
        return outputs, pick(swap_leading(states), ops.maximum(lengths - 1, 0))


@register
class RecurrentEncoder(Block):
    """A BiGRU or BiLSTM, then optional self-attention. `summary` is "mean" or "final".

    With `reads_repeats`, a position also gets the states of the other places of its word in `words`
    [batch, positions], most of all those whose neighbours match too.
    """

    def __init__(
        self,
        cell: str = "gru",
        size: int = 256,
        depth: int = 1,
        self_attention_layers: int = 0,
        summary: str = "mean",
        dropout: float = 0.0,
        feed_forward: bool = False,
        reads_repeats: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.summary = summary
        self.from_repeats = Linear(size, use_bias=False) if reads_repeats else None
        self.recurrent = [Bidirectional(cell, size) for _ in range(depth)]
        self.attentions = [SelfAttention(size, size // 2) for _ in range(self_attention_layers)]
        self.feed_forwards = [FeedForward(size, dropout) for _ in self.attentions if feed_forward]
        self.norm = Norm() if self_attention_layers else None
        self.dropout = Dropout(dropout)

    def call(
        self,
        vectors: Tensor,
        keep: Tensor,
        training: bool = False,
        words: Tensor | None = None,
        accumulator: Accumulator = IN_BUFFERS,
    ) -> tuple[Tensor, ...]:
        """With `words`, it also returns the first layer's states: each half saw one side."""
        one_sided = None
        for layer in self.recurrent:
            vectors, final = layer(vectors, keep, training=training, accumulator=accumulator)
            one_sided = vectors if one_sided is None else one_sided
            vectors = self.dropout(vectors, training=training)
        if self.from_repeats is not None and words is not None:
            same = repeats(words)
            pairs = extend(same)
            weights = same + _PAIR_WEIGHT * (pairs + ahead(pairs, 1, 2))
            weights /= 1 + ops.sum(weights, -1, keepdims=True)
            vectors += ops.matmul(weights, self.from_repeats(vectors))
        for attention, feed_forward in zip_longest(self.attentions, self.feed_forwards):
            vectors = attention(vectors, keep, training=training)
            if feed_forward is not None:
                vectors = feed_forward(vectors, training=training)
        if self.norm is not None:
            vectors = self.norm(vectors)
        summary = final if self.summary == "final" else masked_mean(vectors, keep)
        return (vectors, summary) if words is None else (vectors, summary, one_sided)


@register
class TransformerEncoder(Block):
    """Without `ordered`, it adds no positions, and so treats its input as a set."""

    def __init__(
        self,
        size: int = 256,
        depth: int = 2,
        ordered: bool = True,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.size, self.ordered = size, ordered
        self.widen = Linear(size)
        self.attentions = [SelfAttention(size, size, dropout) for _ in range(depth)]
        self.feed_forwards = [FeedForward(size, dropout) for _ in range(depth)]
        self.norm = Norm()

    def call(self, vectors: Tensor, keep: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        states = self.widen(vectors)
        if self.ordered:
            states += position_codes(ops.arange(ops.shape(states)[1]), self.size)
        for attention, feed_forward in zip(self.attentions, self.feed_forwards, strict=True):
            states = feed_forward(attention(states, keep, training=training), training=training)
        states = self.norm(states)
        return states, masked_mean(states, keep)
