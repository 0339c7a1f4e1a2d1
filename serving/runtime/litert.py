"""The engine for a TFLite file, which runs in LiteRT. Imports no TensorFlow."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from keras_copy.editing.habits import Habits
from keras_copy.errors import InputError
from serving.runtime.predictor import Arrays
from serving.runtime.segmented import alternatives_in_segments, edit_in_segments


class LiteRtModel:
    """An `Engine` for one row at a time. The file's own signatures take and give code points."""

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
        self._runners = {name: interpreter.get_signature_runner(name) for name in names}
        self.signatures = set(names)
        if metadata["task"] == "text":
            self.signatures.add("provenance")
            self._keeps_end = metadata["text"]["keep"] == "end"
            (self._size,) = self._runners["serving_default"].get_input_details()["source"]["shape"]
            self._beam = metadata["decode"]["beam"]
            self._declines = "declined" in self._runners["serving_default"].get_output_details()
            self._habits = Habits.from_config(metadata["habits"]) if "habits" in metadata else None

    def run(self, signature: str, inputs: Mapping[str, np.ndarray]) -> Arrays:
        if signature not in self.signatures:
            raise InputError(f"A TFLite file has no signature {signature}. Give the SavedModel.")
        if "source" not in inputs:
            return self._runners[signature](**inputs)
        (source,) = inputs["source"]
        text, run = source.decode(), partial(self._run_text, signature)
        if self._habits is None:
            return run(text)
        if signature == "alternatives":
            return alternatives_in_segments(text, self._habits, run, self._beam)
        return edit_in_segments(text, self._habits, run, self._declines)

    def _run_text(self, signature: str, source: str) -> Arrays:
        codes = np.frombuffer(source.encode("utf-32-le"), "<i4")
        offset = max(len(codes) - self._size, 0) * self._keeps_end
        padded = np.zeros(self._size, np.int32)
        padded[: len(codes)] = codes[offset : offset + self._size]
        if signature == "alternatives":
            outputs = self._runners[signature](source=padded)
            texts = _strings(outputs["texts"])[None]
            edits = _edits(outputs, outputs["texts"])
            return outputs | edits | {"texts": texts, "scores": outputs["scores"][None]}
        outputs = self._runners["serving_default"](source=padded)
        text = _strings(outputs["text"][None])
        if outputs.get("declined", [0])[0] and text[0]:  # It could return only what it was given.
            text = np.array([source.encode()], object)
        spans = {x: np.where(outputs[x] < 0, -1, outputs[x] + offset) for x in ("begin", "end")}
        return outputs | {
            "text": text,
            "truncated": outputs["truncated"] | (len(codes) > self._size),
            "tokens": _strings(outputs["tokens"][: outputs["count"][0]])[None],
            "copied": outputs["copied"][None],
            **_edits(outputs, outputs["text"][None]),
            **{side: span[None] for side, span in spans.items()},
        }


def _edits(outputs: Arrays, texts: np.ndarray) -> dict[str, Any]:
    """For an editing model, "edits": each one's (begin, end, text), for each of the `texts`."""
    if "edit_count" not in outputs:
        return {}
    names = ("edit_begin", "edit_end", "edit_text_begin", "edit_text_end")
    spans = np.stack([np.atleast_2d(outputs[name]) for name in names], -1)
    edits = [
        [(a, b, "".join(map(chr, text[c:d]))) for a, b, c, d in row[:count].tolist()]
        for text, row, count in zip(texts, spans, outputs["edit_count"], strict=True)
    ]
    return {"edits": edits}


def _strings(rows: np.ndarray) -> np.ndarray:
    """UTF-8 from zero-padded code points."""
    texts = (row[row > 0].astype("<i4").tobytes().decode("utf-32-le") for row in rows)
    return np.array([text.encode() for text in texts], object)
