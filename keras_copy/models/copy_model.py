"""A model is an embedder, an encoder, a decoder and a copy head."""

import math
from typing import Any, Literal

import keras
from keras import ops

from keras_copy.errors import InputError
from keras_copy.heads.base import CopyHead, Scores
from keras_copy.heads.span import Span
from keras_copy.layers.attention import coverage_loss, selective_read
from keras_copy.layers.base import Memory, Readout, Source, register
from keras_copy.layers.decoders import Decoder, Feed, RecurrentDecoder, State
from keras_copy.layers.embedders import Embedder, History
from keras_copy.layers.encoders import RecurrentEncoder
from keras_copy.models.copy_losses import Forced, best_word_metrics, span_loss, uniform_loss
from keras_copy.models.objective import Losses, Trainable
from keras_copy.ops.indexing import swap_leading
from keras_copy.ops.loops import IN_ARRAYS, IN_BUFFERS, Accumulator, scan
from keras_copy.ops.tensors import Inputs, Tensor, is_possible, matches, shift
from keras_copy.search.beam import Step
from keras_copy.text.vocabulary.ids import START

_BIGRAM_WEIGHT = 9  # of a position whose previous word matches too, in the "match" read
_PARTS = ("embedder", "encoder", "decoder", "head")


@register
class CopyModel(Trainable):
    """Joins the parts, for teacher forcing (`decode`) and for search (`stepper`).

    A batch is a dict with "source_words" and "target_words" (int32 extended ids, zero-padded;
    a target ends with END), and whatever the embedder reads. Calling the model gives the
    log-probability of each target word.

    `selective_read` adds to the decoder's input the encoder states of the last word's positions,
    weighted by the last copy scores ("scores", as in CopyNet), or by whether the word before
    matches too ("match"), which needs no recurrence.
    """

    reported = ("word_loss", "copy_rate", "accuracy", "unknown_rate")

    def __init__(
        self,
        embedder: Embedder,
        encoder: keras.Layer,
        decoder: Decoder,
        head: CopyHead,
        selective_read: Literal["none", "match", "scores"] = "none",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.embedder, self.encoder, self.decoder, self.head = embedder, encoder, decoder, head
        self.selective_read = selective_read

    @property
    def covers(self) -> bool:
        return isinstance(self.decoder, RecurrentDecoder) and self.decoder.coverage

    def use_coverage(self, on: bool = True) -> None:
        """Switch coverage on or off. Its weight starts at zero, so no output changes at first."""
        if not isinstance(self.decoder, RecurrentDecoder):
            raise InputError("Coverage needs a recurrent decoder.")
        self.decoder.coverage = on
        self.train_function = self.test_function = self.predict_function = None

    def call(self, inputs: Inputs, training: bool = False) -> Tensor:
        memory = self.encode(inputs, training)
        _, scores = self.decode(memory, inputs["target_words"], training)
        return self.head.log_prob(scores, memory.source, inputs["target_words"])

    def named_losses(self, inputs: Inputs, training: bool = False) -> Losses:
        targets, memory = inputs["target_words"], self.encode(inputs, training, IN_ARRAYS)
        readout, scores = self.decode(memory, targets, training, IN_ARRAYS)
        log_probs = self.head.log_prob(scores, memory.source, targets)
        counted = (targets > 0) & is_possible(log_probs)
        weight = ops.cast(counted | ops.isnan(log_probs), "float32") * self.step_weights(inputs)
        positions, copied = self.head.locate(scores, memory.source, targets)
        forced = Forced(inputs, memory, readout, scores, positions)
        main = {"words": ops.where(counted, -log_probs, 0.0)}
        if self.label_smoothing:
            main["smoothing"] = self.label_smoothing * (uniform_loss(scores) - main["words"])
        if self.covers:
            main["coverage"] = self.coverage_weight * coverage_loss(ops.exp(readout.attention))
        metrics = {"word_loss": main["words"], "copy_rate": copied}
        own, side = self.own_losses(forced)
        if isinstance(self.head, Span):
            main["spans"] = span_loss(self.head, forced, weight, self.compiled and self.jit_compile)
        if not training:
            metrics |= best_word_metrics(self.head, forced)
        return Losses(weight, main | own, side, metrics, memory.vectors)

    def step_weights(self, inputs: Inputs) -> Tensor:
        """How much each step [batch, steps] counts in the loss and the metrics."""
        return 1.0

    def own_losses(self, forced: Forced) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """What a subclass adds to `Losses.main` and to `Losses.side`."""
        return {}, {}

    def encode(
        self, inputs: Inputs, training: bool = False, accumulator: Accumulator = IN_BUFFERS
    ) -> Memory:
        if training:
            inputs = self.embedder.augment(inputs)
        words = inputs["source_words"]
        vectors = self.embedder(inputs, training=training)
        if "nudge" in inputs:
            vectors += inputs["nudge"]
        given = {"words": words, "accumulator": accumulator}
        given = given if isinstance(self.encoder, RecurrentEncoder) else {}
        states, summary, *one_sided = self.encoder(vectors, words > 0, training=training, **given)
        source = Source(states, words, words > 0)
        keys = self.decoder.keys(source), self.head.keys(source)
        return Memory(inputs, source, summary, *keys, *one_sided)._replace(vectors=vectors)

    def decode(
        self,
        memory: Memory,
        targets: Tensor,
        training: bool = False,
        accumulator: Accumulator = IN_BUFFERS,
        steps: Tensor | None = None,
    ) -> tuple[Readout, Scores]:
        """Score every step, each given the `targets` [batch, steps] before it. Those past the
        first `steps`, if they are given, may hold anything."""
        source = memory.source
        last = shift(targets, 1, 1, fill=START)
        older = [shift(last, age, 1) for age in range(1, self.embedder.window)]
        recent = ops.stack([last, *older], -1)
        index = ops.zeros_like(last) + ops.arange(ops.shape(last)[1])
        written = ops.cumsum(self.embedder.tally(recent, index, memory.inputs), 1)
        feed = self._feed(History(recent, written, index), memory, training)
        if self.decoder.parallel and self.selective_read != "scores":
            given = {"accumulator": accumulator, "steps": steps}
            given = given if isinstance(self.decoder, RecurrentDecoder) else {}
            encoded = source, memory.summary, memory.decoder_keys
            readout = self.decoder(*feed, *encoded, training=training, **given)
        else:
            readout = self._unroll(memory, feed, last, training, accumulator)
        return readout, self.head(readout, source, memory.head_keys, training=training)

    def stepper(
        self,
        memory: Memory,
        beams: int,
        steps: int,
        hard_switch: bool = False,
        sum_attention: bool = False,
        likeliest: int | None = None,
        least: Tensor | None = None,
    ) -> tuple[Step, State]:
        """A step function for `BeamSearch`, and its first state.

        With `sum_attention`, the state's "attention" [batch, beams, positions] is the total so far.
        With `likeliest`, a step may offer no more than END and that many words for each beam.
        `least` [generable words] is the log-probability below which a word is not generated.
        """
        source, links = memory.source, self.head.links(memory.source)
        rows, positions = ops.shape(source.words)

        def step(feed: Tensor, state: State, index: Tensor) -> tuple[Any, State]:
            recent = ops.concatenate([ops.expand_dims(feed, -1), state["recent"][..., :-1]], -1)
            number = ops.zeros_like(feed) + index
            written = state["written"] + self.embedder.tally(recent, number, memory.inputs)
            fed = self._feed(History(recent, written, number), memory, False)
            readout, core = self._step(memory, fed, feed, state["core"], index, False)
            scores = self.head(readout, source, memory.head_keys)
            if hard_switch:
                scores = scores.switched()
            following = {"core": core, "recent": recent, "written": written}
            if sum_attention:
                following["attention"] = state["attention"] + ops.exp(readout.attention)
            scores = scores.above(least)
            if likeliest is None:
                return self.head.candidates(scores, source, links), following
            return self.head.likeliest(scores, source, links, likeliest), following

        first = {
            "core": self._start(memory, beams, steps),
            "recent": ops.zeros((rows, beams, self.embedder.window), "int32"),
            "written": ops.zeros((rows, beams, *self.embedder.tally_shape(positions))),
        }
        if sum_attention:
            first["attention"] = _zero_for_each_position(source, beams)
        return step, first

    def get_config(self) -> dict[str, Any]:
        parts = {name: keras.saving.serialize_keras_object(getattr(self, name)) for name in _PARTS}
        return {"name": self.name, "selective_read": self.selective_read, **parts}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "CopyModel":
        parts = {name: keras.saving.deserialize_keras_object(config[name]) for name in _PARTS}
        return cls(**config | parts)

    def _feed(self, history: History, memory: Memory, training: bool) -> Feed:
        source = memory.source
        vectors, features = self.embedder.feed(history, memory.inputs, source, training)
        if self.selective_read == "match":
            here = matches(history.recent[..., 0], source.words)
            bigram = matches(history.recent[..., 1], shift(source.words, 1, 1, fill=-1))
            logits = ops.cast(bigram, "float32") * math.log(_BIGRAM_WEIGHT)
            vectors = ops.concatenate([vectors, selective_read(logits, here, source.states)], -1)
        return Feed(vectors, features)

    def _start(self, memory: Memory, beams: int, steps: int) -> State:
        state = {"decoder": self.decoder.start(memory.source, memory.summary, beams, steps)}
        if self.selective_read == "scores":
            state["copy"] = _zero_for_each_position(memory.source, beams)
        return state

    def _step(
        self, memory: Memory, feed: Feed, last: Tensor, state: State, index: Tensor, training: bool
    ) -> tuple[Readout, State]:
        source = memory.source
        if "copy" in state:
            read = selective_read(state["copy"], matches(last, source.words), source.states)
            feed = feed._replace(inputs=ops.concatenate([feed.inputs, read], -1))
        readout, decoder = self.decoder.step(feed, state["decoder"], index, memory, training)
        following = {"decoder": decoder}
        if "copy" in state:
            hidden = self.head.hidden(readout, training)
            following["copy"] = self.head.position_logits(hidden, readout, source, memory.head_keys)
        return readout, following

    def _unroll(
        self, memory: Memory, feed: Feed, last: Tensor, training: bool, accumulator: Accumulator
    ) -> Readout:
        """Teacher forcing as a search with one beam. Words are still scored outside the loop."""

        def step(state: State, now: dict[str, Tensor]) -> tuple[State, tuple]:
            now = {name: ops.expand_dims(x, 1) for name, x in now.items()}
            fed = Feed(now["vectors"], now.get("features"))
            readout, state = self._step(memory, fed, now["last"], state, None, training)
            return state, tuple(ops.squeeze(x, 1) for x in readout[:-1])

        steps = {"vectors": feed.inputs, "last": last}
        if feed.features is not None:
            steps["features"] = feed.features
        parts = scan(step, self._start(memory, 1, 0), swap_leading(steps), training, accumulator)
        return Readout(*swap_leading(parts))._replace(features=feed.features)


def _zero_for_each_position(source: Source, beams: int) -> Tensor:
    return ops.zeros((ops.shape(source.words)[0], beams, ops.shape(source.words)[1]))
