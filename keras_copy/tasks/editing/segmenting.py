"""`keras_copy.tasks.editing.segments` as a graph, and the way back from edits to whole texts."""

from typing import NamedTuple, Self

import tensorflow as tf

from keras_copy.ops.tensors import Tensor
from keras_copy.tasks.editing.marks import SPACE_CODES
from keras_copy.tasks.editing.rules import EditingRules
from keras_copy.tasks.editing.segments import LOOKAHEAD, Rewrites, splitting_for
from keras_copy.text.tokens.composition import within


class Documents(NamedTuple):
    """Texts of any length, with no padding."""

    codes: Tensor  # int32: the code points of all, one after the other
    starts: Tensor  # int32 [batch + 1]

    @classmethod
    def of(cls, sources: Tensor) -> Self:
        """From string[batch]. Invalid UTF-8 becomes U+FFFD."""
        decoded = tf.strings.unicode_decode(sources, "UTF-8")
        return cls(decoded.values, tf.cast(decoded.row_splits, tf.int32))

    def stretches(self, begin: Tensor, end: Tensor) -> Tensor:
        """string[n]: the text from each `begin` to its `end` in `codes`."""
        return tf.strings.unicode_encode(
            tf.gather(self.codes, tf.ragged.range(begin, end)), "UTF-8"
        )

    def edited(self, rows: Tensor, begin: Tensor, end: Tensor, text: Tensor) -> Tensor:
        """string[batch]: the texts after edits [n], which are in order, and count in their row."""
        batch = tf.range(tf.size(self.starts) - 1)
        begin, end = (x + tf.gather(self.starts, rows) for x in (begin, end))
        # An edit of nothing at the end of each row brings along the text before it, as all do.
        last = (batch, self.starts[1:], self.starts[1:], tf.fill(tf.shape(batch), ""))
        edits = [tf.concat(both, 0) for both in zip((rows, begin, end, text), last, strict=True)]
        order = tf.argsort(edits[0], stable=True)
        rows, begin, end, text = (tf.gather(x, order) for x in edits)
        parts = self.stretches(tf.pad(end, [[1, 0]])[:-1], begin) + text
        return tf.strings.unsorted_segment_join(parts, rows, tf.size(batch))


class Segments(NamedTuple):
    """[segments], in order. `begin` and `end` count in `Documents.codes`."""

    row: Tensor
    begin: Tensor
    end: Tensor
    unfinished: Tensor


def split(documents: Documents, rules: EditingRules) -> Segments:
    """The segments of each text, in order. None is longer than `rules.longest`."""
    codes, starts = documents
    rule, size = splitting_for(rules), tf.size(codes)
    visible = tf.cast(tf.where(~within(codes, SPACE_CODES))[:, 0], tf.int32)
    visible = tf.concat([visible, [size]], 0)

    def next_visible(at: Tensor) -> Tensor:
        return visible[tf.searchsorted(visible, [at])[0]]

    def take(begin: Tensor, found: tf.TensorArray) -> tuple[Tensor, tf.TensorArray]:
        row = tf.searchsorted(starts, [begin], "right")[0] - 1
        stop = tf.minimum(begin + rules.longest + LOOKAHEAD, starts[row + 1])
        first = _rewrite(tf.strings.unicode_encode(codes[begin:stop], "UTF-8"), rule.to_first_end)

        def shortened() -> tuple[Tensor, Tensor]:
            room = tf.strings.substr(first, 0, rules.usual + 1, "UTF8_CHAR")
            to_end, to_gap = (_length(_rewrite(room, rewrites)) for rewrites in rule[1:])
            return tf.where(to_end > 0, to_end, to_gap), tf.cast(to_end < 1, tf.int32)

        length, unfinished = tf.cond(
            _length(first) > rules.longest, shortened, lambda: (_length(first), 0)
        )
        segment = tf.stack([row, begin, begin + length, unfinished])
        return next_visible(begin + length), found.write(found.size(), segment)

    none = tf.TensorArray(tf.int32, 0, dynamic_size=True, element_shape=[4])
    _, found = tf.while_loop(lambda begin, _: begin < size, take, (next_visible(0), none))
    row, begin, end, unfinished = tf.unstack(tf.reshape(found.stack(), [-1, 4]), axis=1)
    return Segments(row, begin, end, unfinished > 0)


def _rewrite(text: Tensor, rewrites: Rewrites) -> Tensor:
    for pattern, replacement in rewrites:
        text = tf.strings.regex_replace(text, pattern, replacement)
    return text


def _length(text: Tensor) -> Tensor:
    return tf.strings.length(text, "UTF8_CHAR")
