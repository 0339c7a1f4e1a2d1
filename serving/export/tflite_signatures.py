"""A text model's TFLite signatures: code points in and out, in builtin ops and fixed shapes."""

from typing import Any

import tensorflow as tf

from keras_copy.inference.writer import TFLITE_ONLY, Decoded, Writer
from keras_copy.ops.indexing import compact
from keras_copy.ops.tensors import is_possible
from keras_copy.settings import LONGEST_TOKEN
from keras_copy.text.tokenizer import Text
from serving.export.editing import device_alternatives, device_answer
from serving.export.signatures import Outputs, signature


def device_signatures(writer: Writer) -> dict[str, Any]:
    steps, beams = writer.max_length, writer.decode.beam
    # A lossless step can write a long gap as well as a long token.
    widest = 2 * LONGEST_TOKEN if writer.window.lossless else writer.window.token_length + 1
    characters = writer.decode.max_characters or steps * widest
    if writer.structure:
        characters = writer.structure.restore.most_characters(steps)
    spec = tf.TensorSpec([writer.window.characters], tf.int32, "source")

    def write(source: tf.Tensor, n_best: int) -> Decoded:
        return writer.write(unpad(source), n_best, runtime=TFLITE_ONLY)

    @signature(spec)
    def best(source: tf.Tensor) -> Outputs:
        written = write(source, 1)
        codes = written.restored.codes
        outputs = {
            "text": _compact(codes, 1, characters)[0],
            "score": tf.reshape(written.score, [1]),
            "confidence": tf.reshape(writer.confidence(written.evidence), [1]),
            "truncated": tf.reshape(written.source.truncated, [1]),
            "cut": tf.reshape(written.cut, [1]),
            "count": tf.reshape(written.restored.count, [1]),
            "tokens": _pad(written.restored.tokens[0], [steps, LONGEST_TOKEN]),
            "copied": _pad(written.copied[0], [steps]),
            "begin": _pad(written.begin[0] + 1, [steps]) - 1,
            "end": _pad(written.end[0] + 1, [steps]) - 1,
        }
        if writer.habits:
            outputs |= device_answer(writer, written, source, characters)
        outputs = writer.declining(source, outputs)
        return {k: tf.cast(x, tf.int32) if x.dtype == tf.bool else x for k, x in outputs.items()}

    @signature(spec)
    def alternatives(source: tf.Tensor) -> Outputs:
        written = write(source, beams)
        scores = tf.reshape(written.score, [beams])
        return {
            "texts": _compact(written.restored.codes, beams, characters),
            "scores": scores,
            "count": tf.reduce_sum(tf.cast(is_possible(scores), tf.int32), keepdims=True),
            "confidence": tf.reshape(writer.confidence(written.evidence)[:1], [1]),  # of the best
        } | (device_alternatives(writer, written, source, characters) if writer.habits else {})

    return {"serving_default": best, "alternatives": alternatives}


def unpad(source: tf.Tensor) -> Text:
    """The twin of `decode_text`. The graph works on the text alone, so padding costs no time."""
    size = source.shape[0]
    length = tf.reduce_max(tf.cast(tf.not_equal(source, 0), tf.int32) * tf.range(1, size + 1))
    codes = tf.pad(source, [[0, 1]])[: length + 1]
    codes = tf.where((codes < 0) | (codes > 0x10FFFF), 0xFFFD, codes)
    return Text(codes[None], tf.zeros([1], tf.int32), tf.zeros([1], tf.bool))


def _compact(codes: tf.Tensor, rows: int, characters: int) -> tf.Tensor:
    flat = tf.reshape(codes, [rows, -1])
    return compact(flat, flat > 0, characters)


def _pad(values: tf.Tensor, shape: list[int]) -> tf.Tensor:
    padding = [[0, shape[0]]] + [[0, 0]] * (len(shape) - 1)
    return tf.reshape(tf.pad(values, padding)[: shape[0]], shape)
