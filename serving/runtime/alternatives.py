"""The SavedModel's signature `alternatives`, from a TFLite file. Imports no TensorFlow."""

import math
from collections.abc import Callable

import numpy as np

from serving.runtime.model import EDIT, NO_OUTPUT, Model, Row, applied, as_text, is_kept, segments

_SPANS = ("edit_begin", "edit_end", "edit_text_begin", "edit_text_end")


def alternatives(model: Model, source: str, before_segment: Callable[[], None]) -> Row:
    if "splitting" in model.about:
        return _of_edits(model, source, before_segment)
    outputs = model.call("alternatives", source)
    single = {name: outputs[name].item() for name in outputs.keys() & {"count", "confidence"}}
    return single | {"texts": [*map(as_text, outputs["texts"])], "scores": outputs["scores"]}


def _of_edits(model: Model, source: str, before_segment: Callable[[], None]) -> Row:
    """The k-th best is made of each segment's k-th best."""
    (width,) = model.runners["alternatives"].get_output_details()["scores"]["shape"]
    beams: list[list[tuple]] = [[] for _ in range(width)]
    parts = []
    for begin, end, is_open in segments(source, model.about["splitting"]):
        before_segment()
        parts.append(model.call("alternatives", source[begin:end].replace("\0", " ")))
        for beam, edits in enumerate(beams):
            moved = ((a + begin, b + begin, *rest) for a, b, *rest in _edits(parts[-1], beam))
            edits += [edit for edit in moved if is_kept(edit[:2], (begin, end), is_open)]
    count = min((part["count"][0] for part in parts), default=1)
    real = range(max(count, 1))
    return {
        "texts": [
            applied(source, [x[:3] for x in beams[k]]) if k in real else "" for k in range(width)
        ],
        "scores": [
            sum(x["scores"][k] for x in parts) if k in real else NO_OUTPUT for k in range(width)
        ],
        "count": count,
        "confidence": math.prod(part["confidence"][0] for part in parts),
        "edit_count": len(beams[0]),
        **{name: [edit[i] for edit in beams[0]] for i, name in enumerate(EDIT)},
    }


def _edits(outputs: dict[str, np.ndarray], beam: int) -> list[tuple]:
    """With the values of `EDIT`."""
    # An older file has no confidences.
    sure = outputs.get("edit_confidence", np.zeros_like(outputs["edit_end"]))
    columns = (
        x[beam, : outputs["edit_count"][beam]].tolist()
        for x in (*(outputs[k] for k in _SPANS), sure)
    )
    text = as_text(outputs["texts"][beam])
    return [(a, b, text[c:d], p) for a, b, c, d, p in zip(*columns, strict=True)]
