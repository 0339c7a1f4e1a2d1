"""The engine for a TFLite file, which runs in LiteRT. Imports no TensorFlow."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from keras_copy.errors import InputError
from serving.runtime.alternatives import alternatives
from serving.runtime.metadata import takes_text
from serving.runtime.model import Model, Row
from serving.runtime.padding import join_rows
from serving.runtime.predictor import Arrays
from serving.runtime.waiting import stop_if_abandoned

_TYPES: dict[str, type] = {
    **dict.fromkeys(("text", "texts", "tokens", "edit_text"), object),
    **dict.fromkeys(("score", "scores", "copied"), np.float32),
    **dict.fromkeys(("confidence", "field_confidence", "edit_confidence"), np.float32),
    **dict.fromkeys(("cut", "truncated", "declined"), bool),
}
_FILLS = {"begin": -1, "end": -1}
_FEWEST_ROWS, _MOST_ROWS = 3, 16
"""For the signature `batch`. A call plans its memory anew, and each row waits for the longest."""


class LiteRtEngine:
    """An `Engine` for any number of texts, or for one set of points. Each thread that calls it has
    an interpreter to itself."""

    batches_points = False

    def __init__(self, path: Path, metadata: Mapping[str, Any]) -> None:
        self._metadata = metadata
        self._content = path.read_bytes()  # A version's folder may be deleted while it is served.
        try:
            self._idle = deque([self._open()])
        except ValueError as error:
            raise InputError(f"{path} cannot be loaded ({error}). Convert it again.") from None
        self.signatures = {"serving_default"}
        if takes_text(metadata):
            self.signatures |= {"provenance", *self._idle[0].runners} - {"batch"}

    def run(self, signature: str, inputs: Mapping[str, np.ndarray]) -> Arrays:
        if signature not in self.signatures:
            raise InputError(f"A TFLite file has no signature {signature}. Give the SavedModel.")
        stop_if_abandoned()
        try:
            model = self._idle.pop()
        except IndexError:
            model = self._open()
        try:
            if not takes_text(self._metadata):
                return model(**inputs)
            # Invalid UTF-8 becomes U+FFFD, as it does in the SavedModel.
            texts = [source.decode(errors="replace") for source in inputs["source"]]
            return _as_batch([*_rows(model, signature, texts)])
        finally:
            self._idle.append(model)

    def _open(self) -> Any:
        if takes_text(self._metadata):
            return Model(self._content, self._metadata)
        return Interpreter(model_content=self._content).get_signature_runner("serving_default")


def _rows(model: Model, signature: str, texts: list[str]) -> Iterator[Row]:
    is_best = signature != "alternatives"
    if is_best and "batch" in model.runners and len(texts) >= _FEWEST_ROWS:
        for rows in np.array_split(range(len(texts)), math.ceil(len(texts) / _MOST_ROWS)):
            stop_if_abandoned()
            yield from _together(model, [texts[row] for row in rows])
        return
    for text in texts:
        stop_if_abandoned()
        yield (Model.answer if is_best else alternatives)(model, text, stop_if_abandoned)


def _together(model: Model, texts: list[str]) -> Iterator[Row]:
    codes = np.array([*map(model.readable, texts)]).view(np.int32).reshape(len(texts), -1)
    outputs = model.runners["batch"](source=codes)
    for index, text in enumerate(texts):
        yield model.read({name: x[index, ...] for name, x in outputs.items()}, text)


def _as_batch(rows: list[Row]) -> Arrays:
    """In the SavedModel's types, and with its padding."""

    def encoded(texts: str | list[str]) -> Any:
        return texts.encode() if isinstance(texts, str) else [text.encode() for text in texts]

    def column(name: str) -> np.ndarray:
        kind = _TYPES.get(name, np.int32)
        values = (encoded(row[name]) if kind is object else row[name] for row in rows)
        return join_rows([np.array([x], kind) for x in values], _FILLS.get(name, 0))

    return {name: column(name) for name in rows[0]}
