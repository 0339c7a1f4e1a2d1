"""Editing texts of any length as one graph: split, edit a few segments at a time, join."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from keras_copy.confidence.declining import Declining
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor, before
from keras_copy.tasks.editing.edits import Edits
from keras_copy.tasks.editing.rules import EditingRules
from keras_copy.tasks.editing.segmenting import Documents, Segments, split
from keras_copy.tasks.graph import Outputs
from keras_copy.text.restoring.restoration import to_strings

EDIT_OUTPUTS = ("edit_count", "edit_begin", "edit_end", "edit_text", "edit_confidence")
_MOST_SEGMENTS = 64
_MOST_CELLS = 2_000_000  # Memory grows with the rows times the square of their length.
_FLAGS = ("cut", "truncated", "declined")
_LISTS: dict[str, dict[str, tf.DType]] = {
    "segments": {"score": tf.float32, "confidence": tf.float32, **dict.fromkeys(_FLAGS, tf.bool)},
    "edit_count": {
        **{"edit_begin": tf.int32, "edit_end": tf.int32},
        **{"edit_text": tf.string, "edit_confidence": tf.float32},
    },
    "count": {
        **{"tokens": tf.string, "copied": tf.float32, "begin": tf.int32, "end": tf.int32},
        **{"attention": tf.float32, "pointing": tf.float32},
    },
    "source_count": {"source_begin": tf.int32, "source_end": tf.int32},
}
"""What a segment adds to its text's outputs, under the name of the output that counts it."""
_SPANS = ("begin", "end", "source_begin", "source_end", "edit_begin", "edit_end")
_MAPS = ("attention", "pointing")


@dataclass(frozen=True)
class Editor:
    """`search(segments, n_best)` is `TextGraph.outputs`, whose "own" are the `Edits`."""

    rules: EditingRules
    search: Callable[[Tensor, int], Outputs]
    confidence: Callable[[Any], Tensor]
    declining: Declining | None = None

    def __call__(self, sources: Tensor, names: Collection[str], n_best: int = 1) -> Outputs:
        """The outputs `names` for string[batch], and `EDIT_OUTPUTS`: [batch * n_best, ...].

        A text's k-th best output is made of each segment's k-th best. The maps have a column for
        each source token of the output token's own segment, and "first_source" says where it is.
        """
        documents = Documents.of(sources)
        segments, rows = split(documents, self.rules), tf.size(sources) * n_best
        lists = self._edit_all(documents, segments, names, n_best)

        own, row = lists["segments"], lists["segments"]["row"]
        score = tf.math.unsorted_segment_sum(own["score"], row, rows)
        # A text with no segment has one output: itself.
        lacking = (tf.math.bincount(row, minlength=rows) < 1) & (tf.range(rows) % n_best > 0)
        outputs = {
            "score": tf.where(lacking, IMPOSSIBLE, tf.maximum(score, IMPOSSIBLE)),
            "confidence": tf.math.unsorted_segment_prod(own["confidence"], row, rows),
            **{
                flag: tf.math.unsorted_segment_sum(tf.cast(own[flag], tf.int32), row, rows) > 0
                for flag in _FLAGS
                if flag in own
            },
        }
        edits = [
            lists["edit_count"][name] for name in ("row", "edit_begin", "edit_end", "edit_text")
        ]
        repeated = documents if n_best == 1 else Documents.of(tf.repeat(sources, n_best))
        outputs["text"] = repeated.edited(*edits)
        if "attention" in names:
            lists["count"] |= _placed_maps(lists["count"], lists["source_count"], segments)
        for count, items in lists.items():
            if count != "segments":
                outputs |= _padded(count, items, rows)
        wanted = {*names, *EDIT_OUTPUTS, "first_source"}
        return {name: x for name, x in outputs.items() if name in wanted}

    def _edit_all(
        self, documents: Documents, segments: Segments, names: Collection[str], n_best: int
    ) -> dict[str, Outputs]:
        """Each list's items [n, ...] in order, with their "segment" and their output's "row"."""
        names = {*names, *EDIT_OUTPUTS, "score", "confidence", "segments"}
        if not self.declining:
            names.discard("declined")
        empty = {
            count: {
                name: self._array(name, dtype)
                for name, dtype in {**fields, "segment": tf.int32, "row": tf.int32}.items()
                if name in names or name not in fields
            }
            for count, fields in _LISTS.items()
            if count in names
        }
        lengths = segments.end - segments.begin
        order = tf.argsort(lengths, direction="DESCENDING", stable=True)

        def some(done: Tensor, turn: Tensor, arrays: Any) -> tuple[Tensor, Tensor, Any]:
            room = _MOST_CELLS // n_best // lengths[order[done]] ** 2
            chosen = order[done : done + tf.clip_by_value(room, 1, _MOST_SEGMENTS)]
            found = self._edit(documents, segments, chosen, n_best)
            arrays = {
                count: {
                    name: array.write(turn, self._items(found, count, name))
                    for name, array in fields.items()
                }
                for count, fields in arrays.items()
            }
            return done + tf.size(chosen), turn + 1, arrays

        *_, filled = tf.while_loop(  # Turns that overlapped would add up their memory.
            lambda done, *_: done < tf.size(order), some, (0, 0, empty), parallel_iterations=1
        )
        lists = tf.nest.map_structure(lambda array: array.concat(), filled)
        return {count: _in_order(items) for count, items in lists.items()}

    def _edit(
        self, documents: Documents, segments: Segments, chosen: Tensor, n_best: int
    ) -> Outputs:
        """The outputs of some segments, with spans that count in their texts."""
        texts = documents.stretches(*(tf.gather(x, chosen) for x in (segments.begin, segments.end)))
        # The model's graph would take NUL for padding, and drop it.
        found = dict(self.search(tf.strings.regex_replace(texts, r"\x00", " "), n_best))
        found["confidence"] = self.confidence(found["evidence"])
        index = tf.repeat(chosen, n_best)
        row, begin, end, unfinished = (tf.gather(x, index) for x in segments)
        edits: Edits = found["own"]
        if self.declining:
            found["declined"] = self.declining.declines(found)
            edits = edits.only(~found["declined"])
        # The model takes a sentence that was cut for a whole one, and would mend its two ends.
        goes_on = tf.gather(before(segments.unfinished), index)[:, None] & (edits.begin < 1)
        stops = unfinished[:, None] & (edits.end >= (end - begin)[:, None])
        places = edits.new_begin[..., None] + tf.range(
            tf.reduce_max(edits.new_end - edits.new_begin)
        )
        codes = tf.gather(edits.output, places % tf.shape(edits.output)[1], batch_dims=1)
        found |= {
            "edit_begin": edits.begin,
            "edit_end": edits.end,
            "edit_confidence": edits.confidence,
            "edit_text": to_strings(codes * tf.cast(places < edits.new_end[..., None], tf.int32)),
            "edit_count": _mask(edits.count, edits.begin) & ~goes_on & ~stops,
            "segments": tf.ones_like(index, tf.bool),
            "segment": index,
            "row": row * n_best + tf.range(tf.size(index)) % n_best,
        }
        for count, like in [("count", "begin"), ("source_count", "source_begin")]:
            found[count] = _mask(found[count], found[like])
        if self.declining:
            found["count"] &= ~found["declined"][:, None]
            found["cut"] &= ~found["declined"]
        offset = (begin - tf.gather(documents.starts, row))[:, None]
        return found | {x: tf.where(found[x] < 0, -1, found[x] + offset) for x in _SPANS}

    def _items(self, found: Outputs, count: str, name: str) -> Tensor:
        """The values of `name` at the places that the mask `count` marks."""
        places = tf.where(found[count])
        if name in ("segment", "row"):
            return tf.gather(found[name], places[:, 0])
        values = tf.gather_nd(found[name], places)
        if name in _MAPS:
            return tf.pad(values, [[0, 0], [0, self.rules.longest - tf.shape(values)[1]]])
        return values

    def _array(self, name: str, dtype: tf.DType) -> tf.TensorArray:
        shape = [None, self.rules.longest] if name in _MAPS else [None]
        return tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=shape, infer_shape=False)


def _mask(count: Tensor, like: Tensor) -> Tensor:
    return tf.sequence_mask(count, tf.shape(like)[1])


def _in_order(items: Outputs) -> Outputs:
    order = tf.argsort(items["segment"], stable=True)
    order = tf.gather(order, tf.argsort(tf.gather(items["row"], order), stable=True))
    return {name: tf.gather(x, order) for name, x in items.items()}


def _placed_maps(tokens: Outputs, source: Outputs, segments: Segments) -> Outputs:
    sizes = tf.math.bincount(source["segment"], minlength=tf.size(segments.row))
    first, of_row = (tf.searchsorted(source[key], tokens[key]) for key in ("segment", "row"))
    width = tf.maximum(tf.reduce_max(sizes), 1)
    return {"first_source": first - of_row} | {name: tokens[name][:, :width] for name in _MAPS}


def _padded(count: str, items: Outputs, rows: Tensor) -> Outputs:
    """[rows, most items, ...], at least one wide."""
    counts = tf.math.bincount(items["row"], minlength=rows)
    column = tf.range(tf.size(items["row"])) - tf.searchsorted(items["row"], items["row"])
    at, shape = tf.stack([items["row"], column], 1), [rows, tf.maximum(tf.reduce_max(counts), 1)]
    index = tf.scatter_nd(at, tf.range(tf.size(column)) + 1, shape)

    def padded(name: str, values: Tensor) -> Tensor:
        blank = tf.zeros(tf.concat([[1], tf.shape(values)[1:]], 0), values.dtype)
        return tf.gather(
            tf.concat([blank - 1 if name in ("begin", "end") else blank, values], 0), index
        )

    return {count: counts} | {name: padded(name, values) for name, values in items.items()}
