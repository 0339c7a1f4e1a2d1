"""The engine for a TFLite file, which runs in LiteRT. Imports no TensorFlow."""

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

_CALLERS = {"editing": EditingCaller, "points": Caller}
"""By task. Any other is one text in, and one out."""


class LiteRtEngine:
    """An `Engine` for one row at a time."""

    batched = False

    def __init__(
        self, path: Path, metadata: Mapping[str, Any], content: bytes | None = None
    ) -> None:
        """`content` is the file's, if that has been read. Interpreters can share it."""
        try:
            interpreter = Interpreter(None if content else str(path), content)
        except ValueError as error:
            raise InputError(f"{path} cannot be loaded ({error}). Convert it again.") from None
        names = interpreter.get_signature_list()
        runners = {name: interpreter.get_signature_runner(name) for name in names}
        self._call = _CALLERS.get(metadata["task_name"], TextCaller)(runners, metadata)
        self.signatures = self._call.signatures

    def run(self, signature: str, inputs: Mapping[str, np.ndarray]) -> Arrays:
        if signature not in self.signatures:
            raise InputError(f"A TFLite file has no signature {signature}. Give the SavedModel.")
        return self._call(signature, inputs)
