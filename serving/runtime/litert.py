"""The engine for a TFLite file, which runs in LiteRT. Imports no TensorFlow."""

from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from keras_copy.errors import InputError
from serving.runtime.callers.editing import EditingCaller
from serving.runtime.callers.plain import Caller
from serving.runtime.callers.text import TextCaller
from serving.runtime.predictor import Arrays
from serving.runtime.waiting import stop_if_abandoned

_CALLERS = {"editing": EditingCaller, "points": Caller}
"""By task. Any other is one text in, and one out."""


class LiteRtEngine:
    """An `Engine` for one row at a time. Each thread that calls it has an interpreter to itself."""

    batched = False

    def __init__(self, path: Path, metadata: Mapping[str, Any]) -> None:
        self._metadata = metadata
        self._content = path.read_bytes()  # A version's folder may be deleted while it is served.
        try:
            self._idle = deque([self._new_caller()])
        except ValueError as error:
            raise InputError(f"{path} cannot be loaded ({error}). Convert it again.") from None
        self.signatures = self._idle[0].signatures

    def run(self, signature: str, inputs: Mapping[str, np.ndarray]) -> Arrays:
        if signature not in self.signatures:
            raise InputError(f"A TFLite file has no signature {signature}. Give the SavedModel.")
        stop_if_abandoned()
        try:
            call = self._idle.pop()
        except IndexError:
            call = self._new_caller()
        try:
            return call(signature, inputs)
        finally:
            self._idle.append(call)

    def _new_caller(self) -> Caller:
        interpreter = Interpreter(model_content=self._content)
        names = interpreter.get_signature_list()
        runners = {name: interpreter.get_signature_runner(name) for name in names}
        return _CALLERS.get(self._metadata["task_name"], TextCaller)(runners, self._metadata)
