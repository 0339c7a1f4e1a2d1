"""Predicting with a TFLite file in LiteRT. Imports no TensorFlow."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from keras_copy.errors import InputError
from serving.prediction import Prediction, read_provenance
from serving.predictor import each_text


def open_interpreter(path: Path) -> Interpreter:
    try:
        return Interpreter(model_path=str(path))
    except ValueError as error:
        raise InputError(f"{path} cannot be loaded ({error}). Convert it again.") from None


class DevicePredictor:
    """See `Predictor`. One thread at a time may use it."""

    def __init__(self, path: Path, about: dict[str, Any]) -> None:
        self.about = about
        interpreter = open_interpreter(path)
        self._runners = {
            name: interpreter.get_signature_runner(name)
            for name in interpreter.get_signature_list()
        }
        self._size = int(self._runners["serving_default"].get_input_details()["source"]["shape"][0])

    def predict(self, texts: Iterable[str]) -> Iterator[Prediction]:
        return map(self._predict, each_text(texts))

    def alternatives(self, text: str) -> list[tuple[str, float]]:
        outputs, _ = self._run("alternatives", *each_text([text]))
        found = zip(outputs["texts"][: outputs["count"][0]], outputs["scores"], strict=False)
        return [(_text(codes), float(score)) for codes, score in found]

    def _predict(self, text: str) -> Prediction:
        outputs, offset = self._run("serving_default", text)
        count = outputs["count"][0]
        declined = outputs.get("declined", [0])[0]
        returned = declined and self.about["decode"]["fallback"] == "source"
        row = {
            "text": text if returned else _text(outputs["text"]),  # whole, also if it is too long
            "declined": declined,
            "score": outputs["score"][0],
            "truncated": outputs["truncated"][0] or len(text) > self._size,
            "count": count,
            "tokens": [_text(codes) for codes in outputs["tokens"][:count]],
            "copied": outputs["copied"],
        }
        spans = {side: np.where(outputs[side] < 0, -1, outputs[side] + offset) for side in _SPAN}
        return read_provenance(row | spans)

    def _run(self, signature: str, text: str) -> tuple[dict[str, np.ndarray], int]:
        """The outputs, and how many code points were cut from the start."""
        offset = max(len(text) - self._size, 0) if self.about["text"]["keep"] == "end" else 0
        codes = np.frombuffer(text[offset : offset + self._size].encode("utf-32-le"), "<i4")
        source = np.zeros(self._size, np.int32)
        source[: len(codes)] = codes
        return self._runners[signature](source=source), offset


_SPAN = ("begin", "end")


def _text(codes: np.ndarray) -> str:
    return codes[codes > 0].astype("<i4").tobytes().decode("utf-32-le")
