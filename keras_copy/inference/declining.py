"""Declining to answer: a score below `decode.min_score` gives the fallback in place of the text."""

import math

import tensorflow as tf

from keras_copy.ops.tensors import Tensor
from keras_copy.settings import DecodeSettings


def is_declined(decode: DecodeSettings, score: Tensor) -> Tensor:
    return score < (-math.inf if decode.min_score is None else decode.min_score)


def decline(
    decode: DecodeSettings, source: Tensor, outputs: dict[str, Tensor]
) -> dict[str, Tensor]:
    """`outputs` with "text" and "count" replaced where "score" is too low, and with "declined".

    Without a threshold they are returned as they are. `source` and "text" are both string[batch],
    or both one row of zero-padded code points.
    """
    if decode.min_score is None:
        return outputs
    declined, text = is_declined(decode, outputs["score"]), outputs["text"]
    if decode.fallback == "nothing":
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
