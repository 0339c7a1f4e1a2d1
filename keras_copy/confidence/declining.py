"""Declining to answer: below a threshold, the fallback stands in place of the text."""

from dataclasses import dataclass
from typing import Self

import tensorflow as tf

from keras_copy.confidence.calibration import Calibration
from keras_copy.ops.tensors import Tensor, is_possible
from keras_copy.settings import DecodeSettings


@dataclass(frozen=True)
class Declining:
    """The thresholds, either of which declines an output, and what a declined row returns."""

    min_score: float | None
    min_confidence: float | None
    returns_source: bool
    structured: bool
    """Whether a program parses the outputs, so that a row with no output must be declined."""

    @classmethod
    def of(cls, decode: DecodeSettings, calibration: Calibration, structured: bool) -> Self:
        """If outputs are `structured`, a program parses them, and must never get the source."""
        least = decode.min_confidence
        if decode.precision is not None:
            least = max(calibration.threshold(decode.precision), least or 0.0)
        return cls(
            decode.min_score, least, decode.fallback == "source" and not structured, structured
        )

    def declines(self, score: Tensor, confidence: Tensor) -> Tensor:
        """bool, of the shape of `score`."""
        declined = ~is_possible(score) & self.structured
        if self.min_score is not None:
            declined |= score < self.min_score
        if self.min_confidence is not None:
            declined |= confidence < self.min_confidence
        return declined

    def __call__(self, source: Tensor, outputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """`outputs` with "declined", and with "text" and "count" replaced where that is true.

        Without a threshold they are returned as they are. `source` and "text" are both
        string[batch], or both one row of zero-padded code points.
        """
        if self.min_score is None and self.min_confidence is None and not self.structured:
            return outputs
        declined, text = self.declines(outputs["score"], outputs["confidence"]), outputs["text"]
        if not self.returns_source:
            fallback = tf.zeros_like(text)
        elif text.dtype == tf.string:
            fallback = tf.strings.unicode_transcode(source, "UTF-8", "UTF-8")
        else:
            size = max(text.shape[0], source.shape[0])
            text, fallback = (tf.pad(x, [[0, size - x.shape[0]]]) for x in (text, source))
        if "cut" in outputs:  # The fallback is whole.
            outputs = outputs | {"cut": outputs["cut"] & ~declined}
        return outputs | {
            "text": tf.where(declined, fallback, text),
            "count": tf.where(declined, 0, outputs["count"]),
            "declined": declined,
        }
