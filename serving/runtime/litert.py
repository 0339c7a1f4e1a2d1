"""The engine for a TFLite file, which runs in LiteRT. Imports no TensorFlow."""

from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from keras_copy.errors import InputError
from serving.runtime.alternatives import alternatives
from serving.runtime.metadata import takes_text
from serving.runtime.model import Model, Row
from serving.runtime.predictor import Arrays
from serving.runtime.waiting import stop_if_abandoned

_TYPES: dict[str, type] = {
    **dict.fromkeys(("text", "texts", "tokens", "edit_text"), object),
    **dict.fromkeys(("score", "scores", "copied"), np.float32),
    **dict.fromkeys(("confidence", "field_confidence", "edit_confidence"), np.float32),
    **dict.fromkeys(("cut", "truncated", "declined"), bool),
}


class LiteRtEngine:
    """An `Engine` for one row at a time. Each thread that calls it has an interpreter to itself."""

    batched = False

    def __init__(self, path: Path, metadata: Mapping[str, Any]) -> None:
        self._metadata = metadata
        self._content = path.read_bytes()  # A version's folder may be deleted while it is served.
        try:
            self._idle = deque([self._open()])
        except ValueError as error:
            raise InputError(f"{path} cannot be loaded ({error}). Convert it again.") from None
        self.signatures = {"serving_default"}
        if takes_text(metadata):
            self.signatures |= {"provenance", *self._idle[0].runners}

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
            answer = alternatives if signature == "alternatives" else Model.answer
            return _as_batch(answer(model, inputs["source"][0].decode(), stop_if_abandoned))
        finally:
            self._idle.append(model)

    def _open(self) -> Any:
        if takes_text(self._metadata):
            return Model(self._content, self._metadata)
        return Interpreter(model_content=self._content).get_signature_runner("serving_default")


def _as_batch(row: Row) -> Arrays:
    """In the SavedModel's types."""

    def encoded(texts: str | list[str]) -> Any:
        return texts.encode() if isinstance(texts, str) else [text.encode() for text in texts]

    types = {name: _TYPES.get(name, np.int32) for name in row}
    return {
        k: np.array([encoded(x) if types[k] is object else x], types[k]) for k, x in row.items()
    }
