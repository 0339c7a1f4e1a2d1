"""Predicting with a SavedModel, in batches of like length."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from pydantic import ValidationError

from keras_copy.errors import InputError
from keras_copy.grouping import in_batches_of_text
from keras_copy.settings import DecodeSettings, TextSettings
from serving.about import KERAS_FILE, about_json
from serving.prediction import Keyword, Prediction, read_keywords, read_provenance
from serving.predictor import each_text
from serving.session import SessionModel


class SavedPredictor:
    """See `Predictor`."""

    def __init__(self, folder: Path, about: dict[str, Any], decode: Mapping[str, Any] | None):
        self.about = about
        self._longest = TextSettings(**about["text"]).max_source_characters
        self._model = _Retraced(folder, about, decode) if decode else _open(folder)

    def run(self, signature: str, texts: Iterable[str]) -> Iterator[dict[str, Any]]:
        """The outputs of any signature, row by row."""

        def run(batch: list[str]) -> Iterator[dict[str, Any]]:
            source = np.array([text.encode() for text in batch], object)
            outputs = self._model.run(signature, {"source": source})
            return (
                dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)
            )

        return in_batches_of_text(run, each_text(texts), self._longest)

    def predict(self, texts: Iterable[str]) -> Iterator[Prediction]:
        return map(read_provenance, self.run("provenance", texts))

    def alternatives(self, text: str) -> list[tuple[str, float]]:
        (row,) = self.run("alternatives", [text])
        return [(row["texts"][i].decode(), float(row["scores"][i])) for i in range(row["count"])]

    def keywords(self, texts: Iterable[str]) -> Iterator[list[Keyword]]:
        """Each text's keywords, the weightiest first."""
        if "keywords" not in self._model.signatures:
            raise InputError(
                "This model has no keywords. Train one that copies more than characters."
            )
        return map(read_keywords, self.run("keywords", texts))


class _Retraced:
    """An export's signatures, made again from its weights with other search settings."""

    def __init__(self, folder: Path, about: dict[str, Any], changes: Mapping[str, Any]) -> None:
        from keras_copy.saving import load_model
        from keras_copy.text_model import TextModel
        from keras_copy.writer import Writer
        from serving.signatures import text_signatures

        try:
            decode = DecodeSettings(**{**about["decode"], **changes})
        except ValidationError as error:
            raise InputError(f"The decode settings are not valid: {error}") from None
        model = load_model(folder / KERAS_FILE)
        assert isinstance(model, TextModel)
        about["decode"] = decode.model_dump(mode="json")
        self.signatures = text_signatures(Writer(model, decode), about_json(about))

    def run(self, signature: str, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        outputs = self.signatures[signature](tf.constant(inputs["source"], tf.string))
        return {name: value.numpy() for name, value in outputs.items()}


def _open(folder: Path) -> SessionModel:
    try:
        return SessionModel(folder)
    except (OSError, RuntimeError, tf.errors.OpError) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{folder} cannot be loaded ({reason}). Export it again.") from None
