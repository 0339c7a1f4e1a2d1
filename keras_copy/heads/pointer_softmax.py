"""The Pointer Softmax: Gulcehre, Ahn, Nallapati, Zhou and Bengio, "Pointing the Unknown Words",
ACL 2016."""

from typing import Any

from keras import ops

from keras_copy.heads.base import CopyHead, Scores, gated, join
from keras_copy.layers.base import Linear, Readout, Source, register
from keras_copy.ops.indexing import argmax, pick
from keras_copy.ops.tensors import Tensor


@register
class PointerSoftmax(CopyHead):
    """A shortlist softmax and a location softmax, with a switch that is told the answer.

    A target on the shortlist is always generated. Any other is pointed at, at its first position,
    or else is the shortlist's UNK. Positions are separate outcomes. The paper's head is
    `scorer=None`.
    """

    sums_positions = False

    def __init__(self, vocabulary_size: int, switch_size: int = 64, **kwargs: Any) -> None:
        super().__init__(vocabulary_size, **kwargs)
        self.switch_hidden = Linear(switch_size, "tanh")
        self.switch = Linear(1, bias_initializer="ones")  # favours the shortlist at first

    def call(
        self, readout: Readout, source: Source, keys: Tensor | None = None, training: bool = False
    ) -> Scores:
        hidden = self.hidden(readout, training)
        switch = self.switch(self.switch_hidden(join(readout.context, readout.output)))
        positions = self.position_logits(hidden, readout, source, keys)
        return gated(switch, self.word_layer(hidden), positions)

    def log_prob(self, scores: Scores, source: Source, targets: Tensor) -> Tensor:
        generated, where = self.outcomes(scores, source, targets)
        pointed = pick(scores.copy, argmax(ops.cast(where, "int32")), 2)
        return ops.where((targets >= self.vocabulary_size) & ops.any(where, -1), pointed, generated)
