"""Declining to answer: below a threshold, the fallback stands in place of the text."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import tensorflow as tf
from keras import ops

from keras_copy.confidence.calibration import Calibration
from keras_copy.ops.tensors import Tensor, is_possible
from keras_copy.settings import DecodeSettings


@dataclass(frozen=True)
class Declining:
    """What declines an output, and what a declined row returns. One with no output always is."""

    min_score: float | None
    min_confidence: float | None
    returns_source: bool
    needs_whole_source: bool = False

    @classmethod
    def of(
        cls,
        decode: DecodeSettings,
        calibration: Calibration,
        is_parsed: bool,
        needs_whole_source: bool = False,
    ) -> Self:
        """A program that parses the outputs must never get the source in their place."""
        least = decode.min_confidence
        if decode.precision is not None:
            least = max(calibration.threshold(decode.precision), least or 0.0)
        has_rule = decode.min_score is not None or least is not None or needs_whole_source
        returns_source = decode.fallback == "source" and has_rule and not is_parsed
        return cls(decode.min_score, least, returns_source, needs_whole_source)

    def declines(self, outputs: Mapping[str, Tensor]) -> Tensor:
        """bool [rows], from their "score", "confidence" and "truncated"."""
        declined = ~is_possible(outputs["score"])
        if self.needs_whole_source:
            declined |= outputs["truncated"]
        if self.min_score is not None:
            declined |= outputs["score"] < self.min_score
        if self.min_confidence is not None:
            declined |= outputs["confidence"] < self.min_confidence
        return declined

    def __call__(self, source: Tensor, outputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """`outputs` with "declined", and with "text" and "count" replaced where that is true.

        `source` and "text" are both string[batch], or both zero-padded code points: of one row, or
        [rows, characters].
        """
        declined, text = self.declines(outputs), outputs["text"]
        if not self.returns_source:
            fallback = tf.zeros_like(text)
        elif text.dtype == tf.string:
            fallback = tf.strings.unicode_transcode(source, "UTF-8", "UTF-8")
        else:
            text, fallback = _widened(text, source), _widened(source, text)
        return outputs | {
            "text": tf.where(
                declined[:, None] if text.shape.rank > 1 else declined, fallback, text
            ),
            "count": tf.where(declined, 0, outputs["count"]),
            "cut": outputs["cut"] & ~declined,  # The fallback is whole.
            "declined": declined,
        }


def _widened(codes: Tensor, other: Tensor) -> Tensor:
    """With zeros up to the width of `other`."""
    own, wanted = (ops.shape(x)[-1] for x in (codes, other))
    more = max(wanted - own, 0) if isinstance(wanted - own, int) else tf.maximum(wanted - own, 0)
    return tf.pad(codes, [[0, 0]] * (codes.shape.rank - 1) + [[0, more]])
