"""Decoders: from the previous word's vector and the source to a `Readout`."""

from typing import Any, Literal, NamedTuple

from keras import ops

from keras_copy.layers.attention import Scorer, ScorerKind, attend
from keras_copy.layers.base import Block, Linear, Memory, Readout, Source, register
from keras_copy.layers.cells import CELLS
from keras_copy.layers.dropout import Dropout
from keras_copy.layers.transformer import DecoderLayer, Norm, position_codes
from keras_copy.ops.indexing import swap_leading
from keras_copy.ops.loops import IN_BUFFERS, Accumulator, scan
from keras_copy.ops.tensors import Tensor

State = dict[str, Any]
"""A decoder's state. Every tensor is [batch, beams, ...], so one gather reorders them all."""


class Feed(NamedTuple):
    """What enters a decoder, each [batch, steps or beams, ...]."""

    inputs: Tensor
    features: Tensor | None  # as in `Readout`


class Decoder(Block):
    """`step` takes one step of several beams; `call` takes all steps of one known target."""

    parallel = True
    """False if a step depends on earlier attention, so that only `step` applies."""

    def keys(self, source: Source) -> Any:
        """What steps need of the source, computed once."""
        raise NotImplementedError

    def start(self, source: Source, summary: Tensor, beams: int, steps: int) -> State:
        """The state before the first of at most `steps` steps."""
        raise NotImplementedError

    def step(
        self, feed: Feed, state: State, index: Tensor, memory: Memory, training: bool = False
    ) -> tuple[Readout, State]:
        raise NotImplementedError


@register
class RecurrentDecoder(Decoder):
    """A GRU or LSTM with attention. With x the input, s the state and c the context, `feeding` is:

        none      s' = cell(x, s), then c from s'. All attention is one matrix product.
        previous  s' = cell(Linear([x; last c]), s), then c from s'.  See et al. 2017
        current   c from s, then s' = cell([x; c], s).                Bahdanau et al. 2015
        output    s' = cell([x; last o], s), then o = Linear([c; s']).  Luong et al. 2015

    `bridge` turns the encoder's summary into the first state: "mean" by a tanh layer, "final" by
    one ReLU layer for each part of the state, "identity" as it is. `coverage` can be set at any
    time; see `Scorer`.
    """

    def __init__(
        self,
        cell: str = "gru",
        size: int = 256,
        input_size: int = 128,
        attention: ScorerKind = "dot",
        attention_size: int = 128,
        feeding: Literal["none", "previous", "current", "output"] = "none",
        bridge: Literal["mean", "final", "identity"] = "mean",
        summary_parts: int = 1,
        coverage: bool = False,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.feeding, self.coverage = feeding, coverage
        self._arguments = {"cell": cell, "size": size, "input_size": input_size, "bridge": bridge}
        self._arguments |= {"attention": attention, "attention_size": attention_size}
        self._arguments |= {"feeding": feeding, "summary_parts": summary_parts, "dropout": dropout}
        self.cell = CELLS[cell](size)
        self.scorer = Scorer(attention, attention_size, covers=True)
        self.feed = Linear(input_size) if feeding == "previous" else None
        self.mix = Linear(size) if feeding == "output" else None
        parts = 0 if bridge == "identity" else self.cell.parts
        self.bridges = [Linear(size, "tanh" if bridge == "mean" else "relu") for _ in range(parts)]
        self.splits_summary = summary_parts == parts
        self.dropout = Dropout(dropout)

    @property
    def parallel(self) -> bool:  # type: ignore[override]
        return self.feeding == "none" and not self.coverage

    def keys(self, source: Source) -> Tensor:
        return self.scorer.keys(source.states)

    def start(self, source: Source, summary: Tensor, beams: int, steps: int) -> State:
        state = {"cell": self._bridge(summary)}
        if self.feeding == "previous":
            state["context"] = ops.zeros_like(source.states[:, 0])
        if self.feeding == "output":
            state["output"] = ops.zeros_like(self.cell.output_of(state["cell"]))
        if self.coverage:
            state["coverage"] = ops.zeros_like(source.mask, dtype="float32")
        return {name: ops.tile(ops.expand_dims(x, 1), (1, beams, 1)) for name, x in state.items()}

    def step(
        self, feed: Feed, state: State, index: Tensor, memory: Memory, training: bool = False
    ) -> tuple[Readout, State]:
        (inputs, features), source, keys = feed, memory.source, memory.decoder_keys

        def attend_from(query: Tensor) -> tuple[Tensor, Tensor]:
            return attend(self.scorer(query, keys, features, state.get("coverage")), source)

        if self.feeding == "current":
            attention, context = attend_from(state["cell"])
            projected = self.cell.project(ops.concatenate([inputs, context], -1))
            cell = self.cell(state["cell"], projected)
        elif self.feeding == "output":
            projected = self.cell.project(ops.concatenate([inputs, state["output"]], -1))
            cell = self.cell(state["cell"], projected)
            attention, context = attend_from(self.cell.output_of(cell))
        else:
            if self.feed is not None:
                inputs = self.feed(ops.concatenate([inputs, state["context"]], -1))
            cell = self.cell(state["cell"], self.cell.project(inputs))
            attention, context = attend_from(cell)
        output = self.cell.output_of(cell)
        if self.mix is not None:
            output = self.mix(ops.concatenate([context, output], -1))
        output = self.dropout(output, training=training)
        following = {"cell": cell}
        if "context" in state:
            following["context"] = context
        if "output" in state:
            following["output"] = output
        if "coverage" in state:
            following["coverage"] = state["coverage"] + ops.exp(attention)
        return Readout(output, context, attention, cell, inputs, features), following

    def call(
        self,
        inputs: Tensor,
        features: Tensor | None,
        source: Source,
        summary: Tensor,
        keys: Tensor,
        training: bool = False,
        accumulator: Accumulator = IN_BUFFERS,
        steps: Tensor | None = None,
    ) -> Readout:
        """The states past the first `steps`, if they are given, are zeros."""

        def step(state: Tensor, projected: Tensor) -> tuple[Tensor, Tensor]:
            state = self.cell(state, projected)
            return state, state

        projected = self.cell.project(swap_leading(inputs))
        first = self._bridge(summary)
        cells = swap_leading(scan(step, first, projected, training, accumulator, steps))
        attention, context = attend(self.scorer(cells, keys, features), source)
        output = self.dropout(self.cell.output_of(cells), training=training)
        return Readout(output, context, attention, cells, inputs, features)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | dict(self._arguments) | {"coverage": self.coverage}

    def _bridge(self, summary: Tensor) -> Tensor:
        if not self.bridges:
            return summary
        count = len(self.bridges)
        parts = ops.split(summary, count, -1) if self.splits_summary else [summary] * count
        return ops.concatenate([f(x) for f, x in zip(self.bridges, parts, strict=True)], -1)


@register
class TransformerDecoder(Decoder):
    """Transformer layers with cached keys and values, then one attention for the head to read."""

    def __init__(
        self,
        size: int = 256,
        depth: int = 2,
        attention: ScorerKind = "dot",
        attention_size: int = 128,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.size = size
        self.widen = Linear(size)
        self.stack = [DecoderLayer(size, dropout) for _ in range(depth)]
        self.norm = Norm()
        self.scorer = Scorer(attention, attention_size)

    def keys(self, source: Source) -> list[Tensor]:
        memories = [layer.source.memory(source.states) for layer in self.stack]
        return [*memories, self.scorer.keys(source.states)]

    def start(self, source: Source, summary: Tensor, beams: int, steps: int) -> State:
        shape = (ops.shape(summary)[0], beams, steps)
        return {"caches": [ops.zeros((*shape, layer.own.memory_size)) for layer in self.stack]}

    def step(
        self, feed: Feed, state: State, index: Tensor, memory: Memory, training: bool = False
    ) -> tuple[Readout, State]:
        source, keys = memory.source, memory.decoder_keys
        states, caches = self.widen(feed.inputs) + position_codes(index, self.size), []
        for layer, cache, seen in zip(self.stack, state["caches"], keys[:-1], strict=True):
            states, cache = layer.step(states, cache, index, seen, source.mask)
            caches.append(cache)
        return self._read_out(states, feed, source, keys[-1]), {"caches": caches}

    def call(
        self,
        inputs: Tensor,
        features: Tensor | None,
        source: Source,
        summary: Tensor,
        keys: list[Tensor],
        training: bool = False,
    ) -> Readout:
        states = self.widen(inputs) + position_codes(ops.arange(ops.shape(inputs)[1]), self.size)
        for layer, memory in zip(self.stack, keys[:-1], strict=True):
            states = layer(states, memory, source.mask, training=training)
        return self._read_out(states, Feed(inputs, features), source, keys[-1])

    def _read_out(self, states: Tensor, feed: Feed, source: Source, keys: Tensor) -> Readout:
        output = self.norm(states)
        attention, context = attend(self.scorer(output, keys, feed.features), source)
        return Readout(output, context, attention, output, *feed)
