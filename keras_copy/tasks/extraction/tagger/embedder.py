"""A vector for each of a tagger's tokens."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_copy.data.features import LOOKS
from keras_copy.layers.base import Block
from keras_copy.layers.dropout import Dropout
from keras_copy.ops.indexing import pick
from keras_copy.ops.tensors import Inputs, Tensor, shift
from keras_copy.pretrained.piece_vectors import mean_vectors
from keras_copy.tasks.extraction.tagger.features import BUCKETS, WORD_LOOKS
from keras_copy.text.vocabulary.ids import UNK
from keras_copy.text.vocabulary.vocabulary import Vocabulary

_LOOKS_SIZE = 32
_BLANKED = 0.15


class TagEmbedder(Block):
    """Its word, its looks, its pieces' pretrained vectors, and what a `context` layer gives.

    In training, words are hidden at the rate `hide`, the rare ones most often.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        size: int,
        hide: float,
        dropout: float,
        context: keras.Layer | None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._vectors, self.context = vocabulary.vectors, context
        rows = np.maximum(vocabulary.frequencies or [1] * len(vocabulary), 1)
        self._hiding = np.minimum(hide * (1 + 3 / rows) / 1.5, 0.9).astype("float32")
        self.words, self.looks = (
            _table(len(vocabulary), size, 0.3),
            _table(BUCKETS, _LOOKS_SIZE, 0.1),
        )
        self.dropout, self.seeds = Dropout(dropout), keras.random.SeedGenerator()

    def call(self, inputs: Inputs, training: bool = False) -> Tensor:
        words, looks = inputs["source_words"], self.looks(inputs["source_looks"])
        if training:
            chances = keras.random.uniform(tf.shape(words), seed=self.seeds)
            shown = tf.cast(chances >= pick(self._hiding, words, 0), tf.float32)
            words = tf.where(shown > 0, words, UNK)
            always = [tf.ones_like(shown)] * (LOOKS - WORD_LOOKS)
            looks *= tf.stack([*always, shown, shown * shift(shown, 1, 1, fill=1)], 2)[..., None]
        parts = [self.words(words), tf.reduce_sum(looks, 2)]
        if training:
            # So that the model learns to read a value by its context and its pretrained vector.
            chances = keras.random.uniform(tf.shape(words), seed=self.seeds)[..., None]
            parts = [part * tf.cast(chances >= _BLANKED, tf.float32) for part in parts]
        if self._vectors:
            parts.append(mean_vectors(self._vectors, inputs["source_pieces"]))
        vectors = self.dropout(tf.concat(parts, 2), training=training)
        if self.context is None:
            return vectors
        return tf.concat([vectors, self.context(inputs, training=training)], 2)

    def tables(self) -> list[tuple[keras.Variable, Sequence[int]]]:
        """See `TextEmbedder`."""
        return [(self.words.embeddings, range(self.words.input_dim))]


def _table(rows: int, size: int, deviation: float) -> keras.layers.Embedding:
    initializer = keras.initializers.RandomNormal(stddev=deviation)
    return keras.layers.Embedding(rows, size, embeddings_initializer=initializer)
