"""Calling a file that takes and gives the code points of one text. Imports no TensorFlow."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from serving.runtime.callers.plain import Caller
from serving.runtime.predictor import Arrays

_SPANS = ("begin", "end", "field_begin", "field_end")
_LISTED = ("copied", "field_confidence")


class TextCaller(Caller):
    """Gives the outputs that the SavedModel has for a batch of one."""

    def __init__(self, runners: Mapping[str, Any], metadata: Mapping[str, Any]) -> None:
        super().__init__(runners, metadata)
        self.signatures.add("provenance")
        self._keeps_end = metadata["text"]["keep"] == "end"
        (self._size,) = runners["serving_default"].get_input_details()["source"]["shape"]

    def __call__(self, signature: str, inputs: Mapping[str, np.ndarray]) -> Arrays:
        source = inputs["source"][0].decode()
        return self.alternatives(source) if signature == "alternatives" else self.answer(source)

    def answer(self, source: str) -> Arrays:
        outputs, offset = self.call("serving_default", source)
        text = as_strings(outputs["text"][None])
        if outputs.get("declined", [0])[0] and text[0]:  # It could return only what it was given.
            text = np.array([source.encode()], object)
        return self.by_token(outputs, offset) | {
            "text": text,
            "truncated": outputs["truncated"] | (len(source) > self._size),
        }

    def alternatives(self, source: str) -> Arrays:
        outputs, _ = self.call("alternatives", source)
        texts = as_strings(outputs["texts"])
        return outputs | {"texts": texts[None], "scores": outputs["scores"][None]}

    def call(self, signature: str, source: str) -> tuple[Arrays, int]:
        """The file's own outputs, and how many code points at the start had no room."""
        codes = np.frombuffer(source.encode("utf-32-le"), "<i4")
        offset = max(len(codes) - self._size, 0) * self._keeps_end
        padded = np.zeros(self._size, np.int32)
        padded[: len(codes)] = codes[offset : offset + self._size]
        return self.runners[signature](source=padded), offset

    def by_token(self, outputs: Arrays, offset: int) -> Arrays:
        """With the tokens as a batch of one, and their spans moved by `offset`."""
        spans = {x: outputs[x] for x in _SPANS if x in outputs}
        if offset:
            spans = {name: np.where(x < 0, -1, x + offset) for name, x in spans.items()}
        tokens = as_strings(outputs["tokens"][: outputs["count"][0]])
        listed = {x: outputs[x] for x in _LISTED if x in outputs} | {"tokens": tokens, **spans}
        return outputs | {name: values[None] for name, values in listed.items()}


def as_strings(rows: np.ndarray) -> np.ndarray:
    """UTF-8 from zero-padded code points."""
    texts = (row[row > 0].astype("<i4").tobytes().decode("utf-32-le") for row in rows)
    return np.array([text.encode() for text in texts], object)
