"""Checking that an export's two engines give the same answers."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import serving
from keras_copy.errors import InputError
from pipeline.console import native_logs_hidden
from pipeline.exported_model import ExportedModel
from serving.runtime.metadata import takes_text
from serving.runtime.prediction import Prediction

Predict = Callable[[Any, Sequence[str]], Iterable[Prediction]]

_ROUNDING = 0.01  # of a confidence
_TIES = 0.1  # On this share of the rows, rounding may choose another of two equal outputs.


@native_logs_hidden()
def check_engines(export: ExportedModel, predict: Predict, sources: Sequence[str]) -> None:
    if takes_text(export.metadata) and sources:
        sources = [*sources, "", sources[0] + " " * 1700 + sources[-1]]
    saved, file = (
        predict(serving.load(path, engine=engine), sources)
        for path, engine in [(export.folder, "tensorflow"), (export.tflite_file, "auto")]
    )
    rows = zip(sources, saved, file, strict=True)
    differing = [(source, a, b) for source, a, b in rows if not _agree(a, b)]
    if len(differing) > max(_TIES * len(sources), 1):
        source, a, b = differing[0]
        raise InputError(
            f"The TFLite file and the SavedModel disagree on {len(differing)} of {len(sources)} "
            f"rows. For {source[:80]!r} they give {b.text[:80]!r} and {a.text[:80]!r}. Check that "
            "TensorFlow and LiteRT have supported versions."
        )


def _agree(a: Prediction, b: Prediction) -> bool:
    same = (a.text, a.truncated, a.declined) == (b.text, b.truncated, b.declined)
    return same and abs((a.confidence or 0) - (b.confidence or 0)) <= _ROUNDING
