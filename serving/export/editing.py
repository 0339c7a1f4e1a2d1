"""The signatures of an editing model, where they differ from another text model's."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_copy.inference.editor import EDIT_OUTPUTS, Editor, Outputs
from keras_copy.inference.edits import Edits, apply_edits
from keras_copy.inference.writer import Decoded, Writer
from keras_copy.ops.tensors import is_possible


def edited_answer(
    writer: Writer, search: Callable, source: tf.Tensor, names: tuple[str, ...]
) -> Outputs:
    """For the SavedModel. Only the signatures that list tokens list edits."""
    assert writer.habits
    outputs = Editor(writer.habits, search, writer.confidence, writer.declining)(source, names)
    return {name: x for name, x in outputs.items() if "count" in names or name in names}


def edited_alternatives(writer: Writer, search: Callable, source: tf.Tensor) -> Outputs:
    """The edits and the confidence are those of the best."""
    assert writer.habits
    beams, editor = writer.decode.beam, Editor(writer.habits, search, writer.confidence)
    outputs = editor(source, ("text", "score", "confidence"), beams)
    texts, scores = (tf.reshape(outputs[name], [-1, beams]) for name in ("text", "score"))
    count = tf.reduce_sum(tf.cast(is_possible(scores), tf.int32), 1)
    best = {name: outputs[name][::beams] for name in ("confidence", *EDIT_OUTPUTS)}
    return {"texts": texts, "scores": scores, "count": count, **best}


def device_answer(writer: Writer, written: Decoded, source: tf.Tensor, room: int) -> Outputs:
    """For a TFLite file, which edits one segment. The model writes at most `room` characters."""
    assert written.edits
    declined = writer.declines(written.score, writer.confidence(written.evidence))
    outputs = _on_device(writer, written.edits.only(~declined), source, 1, room)
    return {name: x if name == "edit_count" else x[0] for name, x in outputs.items()}


def device_alternatives(writer: Writer, written: Decoded, source: tf.Tensor, room: int) -> Outputs:
    assert written.edits
    outputs = _on_device(writer, written.edits, source, writer.decode.beam, room)
    return {"texts" if name == "text" else name: x for name, x in outputs.items()}


def _on_device(writer: Writer, edits: Edits, source: tf.Tensor, rows: int, room: int) -> Outputs:
    """Fixed shapes. An edit's new text is a span of "text"."""
    size, most = source.shape[0], writer.window.tokens + 1
    length = tf.reduce_max(tf.sign(tf.abs(source)) * tf.range(1, size + 1))
    codes = tf.tile(tf.pad(source, [[0, 1]])[None, : length + 1], [rows, 1])
    text, begin = apply_edits(codes, edits, size + room + 1)

    def fixed(spans: Any) -> tf.Tensor:
        spans = tf.pad(spans, [[0, 0], [0, most]])[:, :most]
        return tf.reshape(
            spans * tf.cast(tf.range(most) < edits.count[:, None], tf.int32), [rows, most]
        )

    return {
        "text": tf.reshape(text, [rows, size + room + 1]),
        "edit_count": tf.reshape(edits.count, [rows]),
        "edit_begin": fixed(edits.begin),
        "edit_end": fixed(edits.end),
        "edit_text_begin": fixed(begin),
        "edit_text_end": fixed(begin + edits.new_end - edits.new_begin),
    }
