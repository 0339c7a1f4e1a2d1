"""Editing a text of any length with a TFLite file, which takes one segment at a time.

It splits and joins as the SavedModel's graph does. Imports no TensorFlow.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from keras_copy.tasks.editing.rules import EditingRules
from keras_copy.tasks.editing.segments import split
from serving.runtime.callers.text import TextCaller
from serving.runtime.predictor import Arrays
from serving.runtime.waiting import stop_if_abandoned

Edit = tuple[int, int, str]  # begin, end and the new text

_IMPOSSIBLE = -1e9  # the score of no output
_TYPES: dict[str, type] = {
    **dict.fromkeys(("text", "texts", "tokens", "edit_text"), object),
    **dict.fromkeys(("score", "scores", "confidence", "copied"), np.float32),
    **dict.fromkeys(("cut", "truncated", "declined"), bool),
}


class EditingCaller(TextCaller):
    def __init__(self, runners: Mapping[str, Any], metadata: Mapping[str, Any]) -> None:
        super().__init__(runners, metadata)
        self._rules = EditingRules.from_config(metadata["habits"])
        self._beam = runners["alternatives"].get_output_details()["scores"]["shape"][0]
        declines = "declined" in runners["serving_default"].get_output_details()
        self._flags = ("cut", "truncated", *["declined"] * declines)

    def answer(self, source: str) -> Arrays:
        parts, edits = [], []
        tokens: dict[str, list[Any]] = {"tokens": [], "copied": [], "begin": [], "end": []}
        for begin, outputs, (found,) in self._segments("serving_default", source):
            edits += found
            parts.append(outputs := self.by_token(outputs, begin))
            for name, values in tokens.items():
                values += list(outputs[name][0, : outputs["count"][0]])
        joined = {
            "text": _applied(source, edits),
            "score": max(sum(part["score"][0] for part in parts), _IMPOSSIBLE),
            "confidence": math.prod(part["confidence"][0] for part in parts),
            **{flag: any(part[flag][0] for part in parts) for flag in self._flags},
            "count": len(tokens["tokens"]),
        }
        return _as_batch(joined | tokens | _listed(edits))

    def alternatives(self, source: str) -> Arrays:
        """The k-th best is made of each segment's k-th best."""
        found = [(outputs, edits) for _, outputs, edits in self._segments("alternatives", source)]
        count = min((outputs["count"][0] for outputs, _ in found), default=1)
        beams = [[edit for _, edits in found for edit in edits[k]] for k in range(max(count, 1))]
        scores = [sum(outputs["scores"][k] for outputs, _ in found) for k in range(len(beams))]
        missing = self._beam - len(beams)
        joined = {
            "texts": [_applied(source, edits) for edits in beams] + [b""] * missing,
            "scores": scores + [_IMPOSSIBLE] * missing,
            "count": count,
            "confidence": math.prod(outputs["confidence"][0] for outputs, _ in found),
        }
        return _as_batch(joined | _listed(beams[0]))

    def _segments(
        self, signature: str, text: str
    ) -> Iterator[tuple[int, Arrays, list[list[Edit]]]]:
        """Where each begins, the file's outputs, and the edits of each of its output texts."""
        goes_on = False
        for begin, end, unfinished in split(text, self._rules):
            stop_if_abandoned()
            outputs, _ = self.call(signature, text[begin:end].replace("\0", " "))  # NUL is padding
            edits = [
                [
                    (begin + a, begin + b, new)
                    for a, b, new in found
                    # The model takes a sentence that was cut for a whole one.
                    if not (goes_on and a == 0) and not (unfinished and begin + b == end)
                ]
                for found in _edits(outputs)
            ]
            yield begin, outputs, edits
            goes_on = unfinished


def _edits(outputs: Arrays) -> list[list[Edit]]:
    """Those of each output text."""
    names = ("edit_begin", "edit_end", "edit_text_begin", "edit_text_end")
    spans = np.stack([np.atleast_2d(outputs[name]) for name in names], -1)
    texts = outputs["texts"] if "texts" in outputs else outputs["text"][None]
    return [
        [(a, b, "".join(map(chr, text[c:d]))) for a, b, c, d in row[:count].tolist()]
        for text, row, count in zip(texts, spans, outputs["edit_count"], strict=True)
    ]


def _applied(text: str, edits: list[Edit]) -> bytes:
    ends = [0, *(end for _, end, _ in edits)]
    parts = (text[end:begin] + new for end, (begin, _, new) in zip(ends, edits, strict=False))
    return ("".join(parts) + text[ends[-1] :]).encode()


def _listed(edits: list[Edit]) -> dict[str, Any]:
    return {
        "edit_count": len(edits),
        "edit_begin": [begin for begin, _, _ in edits],
        "edit_end": [end for _, end, _ in edits],
        "edit_text": [new.encode() for _, _, new in edits],
    }


def _as_batch(row: dict[str, Any]) -> Arrays:
    return {name: np.array([x], _TYPES.get(name, np.int32)) for name, x in row.items()}
