"""The text-to-text model, which carries its vocabulary and settings with it."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from keras_copy.artifacts import check_version
from keras_copy.assembly import head_class, make_decoder, make_encoder, make_head
from keras_copy.heads.pointer import Pointer
from keras_copy.layers.base import Tensor, register
from keras_copy.layers.embedders import Inputs, TextEmbedder
from keras_copy.layers.speller import Speller
from keras_copy.model import CopyModel
from keras_copy.records import SOURCE_FEATURES, TARGET_FEATURES
from keras_copy.settings import ModelSettings, TextSettings
from keras_copy.text.vocabulary import END, SPECIAL_WORDS, Vocabulary

FORMAT_VERSION = 1
_SPELLING_WEIGHT = 0.5


@register
class TextModel(CopyModel):
    """A `CopyModel` over the records of `PairEncoder`, which also learns case and spacing."""

    def __init__(
        self, vocabulary: Vocabulary, text: TextSettings, settings: ModelSettings, **kwargs: Any
    ) -> None:
        embedder = TextEmbedder(
            len(vocabulary),
            settings.embedding_size,
            target_size=None if vocabulary.shared else vocabulary.generable,
            source_start=vocabulary.source_start,
            token_features=settings.token_features,
            match_features=settings.match_features,
            hide=settings.hide,
            swap=settings.swap,
            swap_from=vocabulary.needed,
            dropout=settings.dropout,
        )
        super().__init__(
            embedder,
            make_encoder(settings),
            make_decoder(settings),
            make_head(settings, _generated_words(vocabulary, settings)),
            settings.selective_read,
            **kwargs,
        )
        self.vocabulary, self.text, self.settings = vocabulary, text, settings
        self.speller = Speller() if settings.spelling else None

    def example_batch(self) -> Inputs:
        return {name: ops.ones((1, 2), "int32") for name in SOURCE_FEATURES + TARGET_FEATURES}

    def adapt(self, example: Inputs) -> Inputs:
        """A pointer learns from each target less the words that it could never write."""
        if not isinstance(self.head, Pointer):
            return example
        words = example["target_words"]
        kept = tf.reduce_any(tf.equal(words[:, None], example["source_words"]), 1) | (words == END)
        return example | {name: tf.boolean_mask(example[name], kept) for name in TARGET_FEATURES}

    def side_loss(self, outputs: Tensor, positions: Tensor, inputs: Inputs) -> Tensor:
        if self.speller is None:
            return 0.0
        words = inputs["target_words"]
        loss = self.speller.loss(self.speller(outputs, words, positions, inputs), positions, inputs)
        return _SPELLING_WEIGHT * ops.where(words > END, loss, 0.0)

    def get_config(self) -> dict[str, Any]:
        coverage = getattr(self.decoder, "coverage", False)
        return {
            "name": self.name,
            "format_version": FORMAT_VERSION,
            # As one string, because Keras would take a word such as "class_name" for its own key.
            "vocabulary": self.vocabulary.to_json(),
            "text": self.text.model_dump(),
            "settings": self.settings.model_dump() | {"coverage": coverage},
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "TextModel":
        check_version(config.get("format_version"), FORMAT_VERSION, "This model")
        return cls(
            Vocabulary.from_json(config["vocabulary"]),
            TextSettings(**config["text"]),
            ModelSettings(**config["settings"]),
            name=config["name"],
        )


def build_model(
    vocabulary: Vocabulary,
    text: TextSettings | None = None,
    settings: ModelSettings | None = None,
    seed: int = 0,
) -> TextModel:
    """A model with fresh weights. `seed` sets Python's, NumPy's and TensorFlow's global seeds."""
    keras.utils.set_random_seed(seed)
    model = TextModel(vocabulary, text or TextSettings(), settings or ModelSettings())
    model.build()
    return model


def _generated_words(vocabulary: Vocabulary, settings: ModelSettings) -> int:
    head = head_class(settings.mechanism)
    if issubclass(head, Pointer):
        return len(SPECIAL_WORDS)
    return (
        vocabulary.needed if head.copies and settings.generate == "needed" else vocabulary.generable
    )
