"""What every model of text has: its vocabulary, its settings and its calibration."""

from collections.abc import Callable, Mapping, Sequence
from pkgutil import resolve_name
from typing import Any, Self

import keras
import numpy as np

from keras_copy.confidence.calibration import Calibration
from keras_copy.errors import InputError
from keras_copy.heads.lookup import check_stored_head
from keras_copy.models.objective import Trainable
from keras_copy.models.transfer import transfer_weights
from keras_copy.pretrained.bert import BertEncoder, BertReader
from keras_copy.pretrained.description import check_depth
from keras_copy.pretrained.loading import load_weights
from keras_copy.pretrained.word_vectors import fit_vectors, read_vectors
from keras_copy.settings import DecodeSettings, ModelSettings, TextSettings
from keras_copy.storage import migrations
from keras_copy.storage.files import PathLike, check_version
from keras_copy.tasks.text_graph import TextGraph
from keras_copy.tasks.text_task import task_of
from keras_copy.tasks.writer import Writer
from keras_copy.text.tokens.tokenizer import Tokenizer
from keras_copy.text.tokens.words import split_all
from keras_copy.text.vocabulary.ids import SPECIAL_WORDS, UNK
from keras_copy.text.vocabulary.neighbours import learn_vectors
from keras_copy.text.vocabulary.vocabulary import Vocabulary

FORMAT_VERSION = 4


class TextBase(Trainable):
    """A subclass is made from what it passes to `keep`, and has an `embedder`."""

    embedder: Any

    def keep(self, vocabulary: Vocabulary, text: TextSettings, settings: ModelSettings) -> None:
        self.vocabulary, self.text, self.settings = vocabulary, text, settings
        self.calibration = Calibration()

    def graph(self, decode: DecodeSettings | None = None, about: Any = None) -> TextGraph:
        """From raw text to finished text, under these settings."""
        decode = decode or DecodeSettings()
        return task_of(self.text, self.vocabulary.targets, decode).graph(self, decode)

    def sampler(self, sources: Sequence[str]) -> Callable[[], list[tuple[str, str]]]:
        writer = Writer(self, DecodeSettings(beam=1))
        return lambda: list(zip(sources, writer.predict(sources), strict=True))

    def finish_training(self) -> None:
        self.calibration = Calibration()  # An earlier one was fitted to other weights.

    @property
    def pretrained_weights(self) -> list[keras.Variable]:
        reader = self.embedder.context
        return [] if reader is None else reader.bert.trainable_weights

    def start_from_vectors(self) -> None:
        """Give fresh weights what the vocabulary's pretrained vectors tell of its words."""

    def load_vectors(self, path: PathLike) -> int:
        """Start the embeddings from a word2vec or GloVe text file. Returns how many it gave."""
        words = self.vocabulary.words
        vectors = read_vectors(path, set(words[len(SPECIAL_WORDS) :]))
        self._set_vectors({i: vectors[word] for i, word in enumerate(words) if word in vectors})
        return len(vectors)

    def learn_vectors(self, texts: Sequence[str]) -> None:
        """Start the embeddings from the neighbours that words have in `texts`."""
        vocabulary, ids = self.vocabulary, {x: i for i, x in enumerate(self.vocabulary.words)}
        tokenizer = Tokenizer.for_source(self.text, vocabulary.pieces, vocabulary.lossless)
        numbered = [
            [ids.get(x, UNK) for x in words.folded()] for words in split_all(texts, tokenizer)
        ]
        self._set_vectors(learn_vectors(numbered, len(vocabulary), self.settings.embedding_size))

    def _set_vectors(self, vectors: Mapping[int, np.ndarray]) -> None:
        for table, ids in self.embedder.tables():
            if rows := [row for row, word in enumerate(ids) if word in vectors]:
                values, found = table.numpy(), np.stack([vectors[ids[row]] for row in rows])
                values[rows] = fit_vectors(found, values[rows])
                table.assign(values)

    def get_config(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "format_version": FORMAT_VERSION,
            # As one string, because Keras would take a word such as "class_name" for its own key.
            "vocabulary": self.vocabulary.to_json(),
            "text": self.text.model_dump(),
            "settings": self.settings.model_dump() | {"coverage": self.covers},
            "confidence": self.calibration.model_dump_json() if self.calibration.right else "{}",
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        check_version(config.get("format_version"), FORMAT_VERSION, "This model")
        config = migrations.model(config)
        settings = ModelSettings(**config["settings"])
        check_stored_head(settings.mechanism)
        make: Any = cls
        model = make(
            Vocabulary.from_json(config["vocabulary"]),
            TextSettings(**config["text"]),
            settings,
            name=config["name"],
        )
        model.calibration = Calibration.model_validate_json(config["confidence"])
        return model


def build_model(
    vocabulary: Vocabulary,
    text: TextSettings | None = None,
    settings: ModelSettings | None = None,
    seed: int = 0,
    start: Trainable | None = None,
) -> Any:
    """A model with fresh weights but for `settings.pretrained`'s, or with those of `start`.

    `seed` sets Python's, NumPy's and TensorFlow's global seeds.
    """
    keras.utils.set_random_seed(seed)
    text = text or TextSettings()
    kind = resolve_name(f"keras_copy.tasks.{task_of(text, vocabulary.targets).model}")
    model = kind(vocabulary, text, settings or ModelSettings())
    model.build()
    if start is not None:
        transfer_weights(start, model)
    elif model.embedder.context is not None and model.settings.pretrained and vocabulary.bert:
        load_weights(model.embedder.context.bert, model.settings.pretrained, vocabulary.bert)
    elif vocabulary.vectors:
        model.start_from_vectors()
    return model


def bert_reader(vocabulary: Vocabulary, settings: ModelSettings) -> BertReader | None:
    bert = vocabulary.bert
    if not settings.pretrained:
        return None
    if bert is None:
        raise InputError(
            f"The vocabulary was not made for {settings.pretrained}. Prepare with model.pretrained."
        )
    depth = settings.pretrained_layers or bert.layers
    check_depth(depth, bert.layers)
    encoder = BertEncoder(bert, depth, settings.frozen_layers)
    return BertReader(encoder, settings.encoder_size, settings.dropout)
