"""The baseline that never copies."""

from keras import ops

from keras_copy.heads.base import CopyHead, Scores
from keras_copy.layers.base import Readout, Source, register
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor


@register
class Generator(CopyHead):
    """A softmax over the vocabulary. Every other word is UNK to it."""

    copies = False

    def call(
        self, readout: Readout, source: Source, keys: Tensor | None = None, training: bool = False
    ) -> Scores:
        words = ops.log_softmax(self.word_layer(self.hidden(readout, training)))
        nowhere = ops.expand_dims(ops.full_like(source.mask, IMPOSSIBLE, dtype="float32"), 1)
        return Scores(words, nowhere + ops.zeros_like(words[..., :1]))
