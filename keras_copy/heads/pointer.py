"""The Pointer Network: Vinyals, Fortunato and Jaitly, "Pointer Networks", NIPS 2015."""

from typing import Any

from keras_copy.heads.base import CopyHead, Scores, joint
from keras_copy.layers.base import Linear, Readout, Source, register
from keras_copy.ops.indexing import one_hot
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor
from keras_copy.text.vocabulary.ids import END, SPECIAL_WORDS


@register
class Pointer(CopyHead):
    """One softmax over the source's positions and stopping. It has no vocabulary and no UNK.

    All positions of a repeated word count as right. A target that is not in the source has the
    log-probability IMPOSSIBLE. `vocabulary_size` only has to be above `end_id` and no higher than
    any source word's id. The paper's head is `hidden_size=0, scorer="additive"`; the paper leaves
    open how to stop, which here has a score of its own.
    """

    def __init__(
        self, vocabulary_size: int = len(SPECIAL_WORDS), end_id: int = END, **kwargs: Any
    ) -> None:
        super().__init__(vocabulary_size, **kwargs)
        self.end_id = end_id
        self.word_layer = Linear(1)

    def call(
        self, readout: Readout, source: Source, keys: Tensor | None = None, training: bool = False
    ) -> Scores:
        hidden = self.hidden(readout, training)
        others = (1 - one_hot(self.end_id, self.vocabulary_size)) * IMPOSSIBLE
        positions = self.position_logits(hidden, readout, source, keys)
        return joint(self.word_layer(hidden) + others, positions)
