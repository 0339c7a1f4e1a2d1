"""The search as an editor: an edit must earn its margin, and text that is not changed stays."""

from collections.abc import Collection
from typing import Any

import numpy as np
import tensorflow as tf

from keras_copy.confidence.declining import Declining
from keras_copy.layers.speller import Spelling
from keras_copy.ops.loops import Accumulator
from keras_copy.ops.tensors import Tensor, is_possible
from keras_copy.search.state import Hypotheses
from keras_copy.settings import DecodeSettings
from keras_copy.tasks.decoded import Decoded
from keras_copy.tasks.editing.documents import EDIT_OUTPUTS, Editor
from keras_copy.tasks.editing.edits import Edits, apply_edits, find_edits
from keras_copy.tasks.editing.margin import charge_for_edits, in_place
from keras_copy.tasks.editing.rules import EditingRules
from keras_copy.tasks.editing.segments import describe_splitting
from keras_copy.tasks.free_text.graph import SearchGraph
from keras_copy.tasks.free_text.locating import Located
from keras_copy.tasks.free_text.searching import Encoded
from keras_copy.tasks.graph import Outputs
from keras_copy.tasks.text_graph import Write
from keras_copy.tasks.text_task import TextTask

_UNUSUAL = 0.05  # of the dev rows
_BOUNDS, _UNFITTED = (0.001, 0.1), 0.01  # confidences


class EditingGraph(SearchGraph):
    """`write` edits one segment for each row, and gives its `Edits` as `Decoded.own`."""

    finds_keywords = has_batch = False
    drops_repeats = False  # A file's beams must stay in line with their edits.
    flags_long_gaps = False  # Edits keep them.

    def __init__(
        self, task: TextTask, model: Any, decode: DecodeSettings, rules: EditingRules
    ) -> None:
        # So scores are log-probabilities, which add up over segments and can be charged for edits.
        super().__init__(task, model, decode.model_copy(update={"length_penalty": 0.0}))
        self.rules, self.margin = rules, decode.edit_margin
        self.max_length = decode.max_length or max(self.max_length, rules.longest + 1)

    @property
    def declining(self) -> Declining:
        """Unless told otherwise, it leaves alone what it is less sure of than of most dev rows."""
        decode, calibration = self.decode, self.model.calibration
        if decode.min_confidence is None and decode.precision is None:
            least = np.quantile(calibration.confidences or [_UNFITTED], _UNUSUAL)
            # A correction is unlike the dev rows by its nature, and must not be declined for that.
            least = min(float(np.clip(least, *_BOUNDS)), calibration.must_pass / 2)
            decode = decode.model_copy(update={"min_confidence": least})
        return Declining.of(decode, calibration, is_parsed=False)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "habits": self.rules.to_config(),
            "splitting": describe_splitting(self.rules),
        }

    def rank(
        self, encoded: Encoded, found: Hypotheses, accumulator: Accumulator
    ) -> tuple[Hypotheses, Tensor]:
        settings = self.rules, self.decode, self.margin
        found = charge_for_edits(self.model, *settings, encoded.memory, found, accumulator)
        # With no room for the source, any output would drop some of it.
        length = tf.reduce_sum(tf.sign(encoded.ids.words), 1, keepdims=True)
        return found, self.at_limit(encoded, found) | (length > self.max_length)

    def finish(
        self, encoded: Encoded, found: Hypotheses, limited: Tensor, accumulator: Accumulator
    ) -> Decoded:
        written = super().finish(encoded, found, limited, accumulator)
        tokens, restored = written.source, written.restored
        # An output that is not whole would lose text, so the source stands.
        whole = is_possible(found.scores) & ~written.cut & ~tokens.truncated
        edits = find_edits(tokens, restored, self.tokenizer, self.rules, accumulator).only(whole)
        restored = restored._replace(count=tf.where(whole, restored.count, 0))
        return written._replace(restored=restored, own=edits.weighed(restored, written.doubts))

    def locate(self, encoded: Encoded, found: Hypotheses, accumulator: Accumulator) -> Located:
        located = super().locate(encoded, found, accumulator)
        return located._replace(positions=in_place(*located[:2], encoded.ids.words))

    def favour(self, spelling: Spelling, located: Located) -> Spelling:
        return self.model.speller.favour_source(spelling, located.positions, self.margin)

    def would_go_on(self, found: Hypotheses, located: Located) -> Tensor:
        return True

    def answer(self, write: Write, source: Tensor, names: Collection[str]) -> Outputs:
        """For texts of any length. Only the signatures that list tokens list edits."""
        outputs = Editor(self.rules, write, self.confidence, self.declining)(source, names)
        return {name: x for name, x in outputs.items() if "count" in names or name in names}

    def alternatives(self, write: Write, source: Tensor) -> Outputs:
        editor = Editor(self.rules, write, self.confidence)
        outputs = editor(source, ("text", "score", "confidence"), self.decode.beams)
        return self.by_beam(outputs, {x: outputs[x] for x in ("confidence", *EDIT_OUTPUTS)})

    def device_answer(self, written: Decoded, source: Tensor) -> Outputs:
        outputs = super().device_answer(written, source)
        declined = self.declining.declines(outputs)
        own = self._on_device(written.own.only(~declined), source, 1)
        return outputs | {name: x if name == "edit_count" else x[0] for name, x in own.items()}

    def device_alternatives(self, written: Decoded, source: Tensor) -> Outputs:
        own = self._on_device(written.own, source, self.decode.beams)
        texts = own.pop("text")
        return super().device_alternatives(written, source) | own | {"texts": texts}

    def _on_device(self, edits: Edits, source: Tensor, rows: int) -> Outputs:
        """Fixed shapes. An edit's new text is a span of "text"."""
        size, most = source.shape[0], self.tokenizer.tokens + 1
        length = tf.reduce_max(tf.sign(tf.abs(source)) * tf.range(1, size + 1))
        codes = tf.tile(tf.pad(source, [[0, 1]])[None, : length + 1], [rows, 1])
        room = size + self.max_characters + 1
        text, begin = apply_edits(codes, edits, room)

        def fixed(spans: Tensor) -> Tensor:
            spans = tf.pad(spans, [[0, 0], [0, most]])[:, :most]
            listed = tf.cast(tf.range(most) < edits.count[:, None], spans.dtype)
            return tf.reshape(spans * listed, [rows, most])

        return {
            "text": tf.reshape(text, [rows, room]),
            "edit_count": tf.reshape(edits.count, [rows]),
            "edit_begin": fixed(edits.begin),
            "edit_end": fixed(edits.end),
            "edit_confidence": fixed(edits.confidence),
            "edit_text_begin": fixed(begin),
            "edit_text_end": fixed(begin + edits.new_end - edits.new_begin),
        }
