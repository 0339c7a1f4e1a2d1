"""CopyNet: Gu, Lu, Li and Li, "Incorporating Copying Mechanism in Sequence-to-Sequence Learning",
ACL 2016."""

from keras_copy.heads.base import CopyHead, Scores, joint
from keras_copy.layers.base import Readout, Source, register
from keras_copy.ops.tensors import Tensor


@register
class CopyNet(CopyHead):
    """Generate scores g and copy scores k compete under one normaliser:

        P(y) = (exp g(y) + the sum of exp k(j) over y's positions) / Z

    The paper's head is `hidden_size=0, scorer="tanh"`, with `scorer_size` the decoder's. Its state
    update is `CopyModel(selective_read="scores")`, or `selective_read` in a model of your own.
    """

    def call(
        self, readout: Readout, source: Source, keys: Tensor | None = None, training: bool = False
    ) -> Scores:
        hidden = self.hidden(readout, training)
        return joint(self.word_layer(hidden), self.position_logits(hidden, readout, source, keys))
