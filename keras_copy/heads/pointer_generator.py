"""The Pointer-Generator: See, Liu and Manning, "Get To The Point", ACL 2017."""

from typing import Any

from keras_copy.heads.base import CopyHead, Scores, gated, join
from keras_copy.layers.base import Linear, Readout, Source, register
from keras_copy.ops.tensors import Tensor


@register
class PointerGenerator(CopyHead):
    """A latent gate mixes generating with copying:

        p_gen = sigmoid(w . [context; state; input] + b)
        P(y)  = p_gen P_vocabulary(y) + (1 - p_gen) * the attention on y's positions

    The paper's head is `activation="linear", scorer=None`. Coverage is the decoder's option.
    """

    def __init__(self, vocabulary_size: int, **kwargs: Any) -> None:
        super().__init__(vocabulary_size, **kwargs)
        self.gate = Linear(1)

    def call(
        self, readout: Readout, source: Source, keys: Tensor | None = None, training: bool = False
    ) -> Scores:
        hidden = self.hidden(readout, training)
        state = readout.output if readout.state is None else readout.state
        # With a scorer of its own, the gate also sees what that scorer sees.
        own = None if self.scorer is None else hidden
        gate = self.gate(join(readout.context, state, readout.inputs, own))
        positions = self.position_logits(hidden, readout, source, keys)
        return gated(gate, self.word_layer(hidden), positions)
