"""Editing a text of any length with a TFLite file, which takes one segment at a time.

It splits and joins as the SavedModel's graph does. Imports no TensorFlow.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from keras_copy.editing.habits import Habits
from keras_copy.editing.segments import split
from serving.runtime.predictor import Arrays

Edit = tuple[int, int, str]  # begin, end and the new text
Run = Callable[[str], dict[str, Any]]
"""A segment's outputs, with "edits": a list of them for each output text."""

_IMPOSSIBLE = -1e9  # the score of no output
_TYPES: dict[str, type] = {
    **dict.fromkeys(("text", "texts", "tokens", "edit_text"), object),
    **dict.fromkeys(("score", "scores", "confidence", "copied"), np.float32),
    **dict.fromkeys(("cut", "truncated", "declined"), bool),
}


def edit_in_segments(text: str, habits: Habits, run: Run, declines: bool) -> Arrays:
    """The outputs of `provenance` for one row."""
    parts, edits = [], []
    tokens: dict[str, list[Any]] = {"tokens": [], "copied": [], "begin": [], "end": []}
    flags = ("cut", "truncated", *["declined"] * declines)
    for begin, outputs, (found,) in _segments(text, habits, run):
        edits += found
        parts.append({name: outputs[name][0] for name in ("score", "confidence", *flags)})
        for name, values in tokens.items():
            row = outputs[name][0, : outputs["count"][0]]
            values += list(np.where(row < 0, -1, row + begin) if name in ("begin", "end") else row)
    joined = {
        "text": _applied(text, edits),
        "score": max(sum(part["score"] for part in parts), _IMPOSSIBLE),
        "confidence": math.prod(part["confidence"] for part in parts),
        **{flag: any(part[flag] for part in parts) for flag in flags},
        "count": len(tokens["tokens"]),
        **tokens,
    }
    return _as_batch(joined | _listed(edits))


def alternatives_in_segments(text: str, habits: Habits, run: Run, width: int) -> Arrays:
    """Likewise for `alternatives`: the k-th best is made of each segment's k-th best."""
    found = [(outputs, edits) for _, outputs, edits in _segments(text, habits, run)]
    count = min((outputs["count"][0] for outputs, _ in found), default=1)
    beams = [[edit for _, edits in found for edit in edits[k]] for k in range(max(count, 1))]
    scores = [sum(outputs["scores"][0, k] for outputs, _ in found) for k in range(len(beams))]
    missing = width - len(beams)
    joined = {
        "texts": [_applied(text, edits) for edits in beams] + [b""] * missing,
        "scores": scores + [_IMPOSSIBLE] * missing,
        "count": count,
        "confidence": math.prod(outputs["confidence"][0] for outputs, _ in found),
    }
    return _as_batch(joined | _listed(beams[0]))


def _segments(
    text: str, habits: Habits, run: Run
) -> Iterator[tuple[int, dict[str, Any], list[list[Edit]]]]:
    """Where each begins, its outputs, and the edits of each of its output texts."""
    goes_on = False
    for begin, end, unfinished in split(text, habits):
        outputs = run(text[begin:end].replace("\0", " "))  # NUL is padding there
        edits = [
            [
                (begin + a, begin + b, new)
                for a, b, new in found
                # The model takes a sentence that was cut for a whole one.
                if not (goes_on and a == 0) and not (unfinished and begin + b == end)
            ]
            for found in outputs["edits"]
        ]
        yield begin, outputs, edits
        goes_on = unfinished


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
