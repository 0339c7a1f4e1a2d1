"""Running an exported model in this process."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

from keras_copy.artifacts import PathLike
from keras_copy.errors import InputError
from serving.about import read_about
from serving.prediction import Prediction

_SURROGATE = re.compile("[\ud800-\udfff]")


class Predictor(Protocol):
    """An exported model, in either form."""

    about: dict[str, Any]

    def predict(self, texts: Iterable[str]) -> Iterator[Prediction]:
        """One prediction for each text, in order. It reads `texts` as it goes."""

    def alternatives(self, text: str) -> list[tuple[str, float]]:
        """The outputs of the whole beam with their scores, best first."""


def load(path: PathLike, decode: Mapping[str, Any] | None = None) -> Predictor:
    """Open a SavedModel folder, or a `.tflite` file, which needs no TensorFlow.

    `decode` holds `DecodeSettings` to change. A SavedModel's weights are then traced again.
    """
    about = read_about(path)
    if decode and not Path(path).is_dir():
        raise InputError(f"The search of {path} is fixed. Give the run folder, or convert again.")
    if about["task"] != "text":
        from serving.points.predictor import PointPredictor

        return PointPredictor(Path(path), about, decode)  # type: ignore[return-value]
    if Path(path).is_dir():
        from serving.saved_predictor import SavedPredictor

        return SavedPredictor(Path(path), about, decode)
    from serving.device import DevicePredictor

    return DevicePredictor(Path(path), about)


def each_text(texts: Iterable[str]) -> Iterator[str]:
    """The texts, with U+FFFD for each lone surrogate, which UTF-8 cannot hold."""
    if isinstance(texts, str):
        raise InputError("predict takes a list of texts. For one text, pass [text].")
    return (_SURROGATE.sub("\ufffd", text) for text in texts)
