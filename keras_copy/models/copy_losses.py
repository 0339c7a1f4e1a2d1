"""The losses of a decoder with a copy head, from one teacher-forced pass."""

from typing import NamedTuple

from keras import ops

from keras_copy.heads.base import CopyHead, Scores
from keras_copy.heads.span import Span
from keras_copy.layers.base import Memory, Readout
from keras_copy.ops.indexing import argmax, pick
from keras_copy.ops.tensors import Inputs, Tensor, is_possible


class Forced(NamedTuple):
    """A batch whose decoder was given the targets."""

    inputs: Inputs
    memory: Memory
    readout: Readout
    scores: Scores
    positions: Tensor  # [batch, steps]: where each target word is in the source, or -1


def uniform_loss(scores: Scores) -> Tensor:
    """[batch, steps]: cross-entropy against an even spread over the possible outcomes."""
    possible = [ops.cast(is_possible(part), "float32") for part in scores]
    total = sum(ops.sum(part * p, -1) for part, p in zip(scores, possible, strict=True))
    return -total / sum(ops.sum(p, -1) for p in possible)


def span_loss(head: Span, forced: Forced, weight: Tensor, in_xla: bool) -> Tensor:
    """[batch, steps]: each target's loss by spans, shared out over its words."""
    source, targets = forced.memory.source, forced.inputs["target_words"]
    steps = head.steps(forced.scores, forced.readout, source)
    loss = head.loss(steps, source, targets, weight, dense=in_xla)
    return weight / ops.maximum(ops.sum(weight, 1, keepdims=True), 1.0) * ops.expand_dims(loss, 1)


def best_word_metrics(head: CopyHead, forced: Forced) -> dict[str, Tensor]:
    """[batch, steps]: whether the likeliest word is the target's, and whether it is unknown."""
    candidates = head.candidates(forced.scores, forced.memory.source)
    best = pick(candidates.word, argmax(candidates.log_prob))
    wanted = {"accuracy": forced.inputs["target_words"], "unknown_rate": head.unknown_id}
    return {name: ops.cast(ops.equal(best, word), "float32") for name, word in wanted.items()}
