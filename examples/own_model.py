"""A copy head in a Keras model of your own, with none of the pipeline.

The task: write the source backwards. No word is in the vocabulary, so each has to be copied.
"""

import keras
import numpy as np
from keras import ops

from keras_copy import CopyNet, Pointer, PointerGenerator, PointerSoftmax, Readout, Source

VOCABULARY, LENGTH = 4, 4


class Reverser(keras.Model):
    def __init__(self, head):
        super().__init__()
        self.embed_place = keras.layers.Embedding(LENGTH, 16)
        self.encoder = keras.layers.Dense(16, "tanh")
        self.decoder = keras.layers.GRU(16, return_sequences=True, unroll=True)
        self.head = head

    def call(self, inputs):
        words, targets = inputs  # int32 [batch, LENGTH]; ids from VOCABULARY up are unknown words
        places = self.embed_place(ops.zeros_like(words) + ops.arange(LENGTH))
        source = Source(states=self.encoder(places), words=words, mask=words > 0)
        scores = self.head(Readout(output=self.decoder(places)), source)
        log_probs = self.head.log_prob(scores, source, targets)
        self.add_loss(-ops.mean(log_probs))
        return log_probs


if __name__ == "__main__":
    keras.utils.set_random_seed(0)
    words = np.random.randint(VOCABULARY, 10_000, (4096, LENGTH), "int32")
    for head in (Pointer, PointerSoftmax, CopyNet, PointerGenerator):
        model = Reverser(head(VOCABULARY, hidden_size=16, scorer_size=16))
        model.compile(keras.optimizers.Adam(0.02), jit_compile=False)
        model.fit((words, words[:, ::-1]), verbose=0)
        unseen = words[:100] + 10_000
        print(head.__name__, f"{np.exp(model((unseen, unseen[:, ::-1]))).mean():.3f}")
