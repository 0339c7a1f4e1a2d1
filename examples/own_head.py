"""A mechanism of your own is one method. From this folder:

python own_head.py
keras-copy run --train pairs.jsonl --out run --mechanism own_head:FixedShare
"""

from keras import ops

from keras_copy import CopyHead, Scores, check_contract


class FixedShare(CopyHead):
    """Always gives half of the probability to copying."""

    def call(self, readout, source, keys=None, training=False):
        hidden = self.hidden(readout, training)
        words = self.word_layer(hidden)
        positions = self.position_logits(hidden, readout, source, keys)
        half = ops.log(0.5)
        return Scores(ops.log_softmax(words) + half, ops.log_softmax(positions) + half)


if __name__ == "__main__":
    check_contract("own_head:FixedShare")
    print("FixedShare keeps the contract.")
