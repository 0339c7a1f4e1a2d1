"""A small model that is trained and run in this process, for the benchmarks that need many."""

from collections.abc import Mapping
from typing import Any

import keras
from data_sets import Rows, pairs
from examples_in_memory import to_examples

import keras_copy
from keras_copy.settings import DecodeSettings
from keras_copy.text.tokens.tokenizer import Tokenizer
from keras_copy.text.tokens.words import Dictionary, FoldedDictionary
from pipeline.config import load_config, read_preset

PLAIN = {
    "model": dict.fromkeys(["feed_forward", "repeats", "head_reads_input"], False)
    | {"head_activation": "tanh", "selection_loss": 0, "language_loss": 0, "hide": 0.1},
    "train": {"label_smoothing": 0, "weight_decay": 0.05},
}
"""The default recipe without its refinements, where a benchmark is about a mechanism."""


class Trial:
    """A model with its data: the `small` preset, changed by `layers`."""

    def __init__(
        self,
        train: Rows,
        dev: Rows,
        *layers: Mapping[str, Any],
        vocabulary: keras_copy.Vocabulary | None = None,
        dictionary: Dictionary | None = None,
    ) -> None:
        base = {"data": {"train": "-"}, "train": {"validations": 3}}
        base |= {"vocabulary": {"lossless": False}}  # Bytes would blur what a mechanism can write.
        self.config = config = load_config(base, read_preset("small"), *layers)
        pieces = keras_copy.pieces_for(pairs(train), config.text, config.vocabulary)
        folded = FoldedDictionary.of(dictionary, Tokenizer.for_source(config.text, pieces))
        if vocabulary is None:
            counts = keras_copy.count_words(
                pairs(train), config.text, config.vocabulary, folded, pieces
            )
            vocabulary = keras_copy.build_vocabulary(counts, config.vocabulary, folded, pieces)
        encoder = keras_copy.PairEncoder(vocabulary, config.text, folded)
        self.examples = [to_examples(encoder, pairs(rows)).cache() for rows in (train, dev)]
        self.model = keras_copy.build_model(
            vocabulary, config.text, config.model, config.train.seed
        )

    def train(self, *callbacks: keras.callbacks.Callback, **changes: Any) -> "Trial":
        settings = self.config.train.model_copy(update=changes)
        self.summary = keras_copy.train(self.model, *self.examples, settings, callbacks=callbacks)
        self.cost = f"{self.summary.steps:,} steps, {self.summary.seconds / 60:.1f} min"
        return self

    def predict(self, rows: Rows, **decode: Any) -> list[str]:
        writer = keras_copy.Writer(self.model, DecodeSettings(**decode))
        return writer.predict([row["source"] for row in rows])
