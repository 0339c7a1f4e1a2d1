"""The edits that turn a source into a model's output, in builtin ops.

Tokens are compared as the model reads them. So whatever it cannot see, such as the width of a gap
or how an accent is stored, is no edit, and stays as the user wrote it.
"""

from typing import NamedTuple

import tensorflow as tf

from keras_copy.ops.indexing import compact, pick, place
from keras_copy.ops.loops import Accumulator, scan
from keras_copy.ops.tensors import Tensor, ahead, matches, shift
from keras_copy.tasks.editing.rules import EditingRules
from keras_copy.text.restoring.restoration import Restored
from keras_copy.text.tokens.tokenizer import Gap, Text, Tokenizer, Tokens, tokenize

_MATCH = 2  # and 1 more for each neighbour that matches too, which keeps edits in one piece
_ANY_LENGTH = 2**20


class Edits(NamedTuple):
    """Each puts `output[new_begin:new_end]` in place of `source[begin:end]`.

    The spans are int32 [rows, edits], in order and zero-padded.
    """

    begin: Tensor
    end: Tensor
    new_begin: Tensor
    new_end: Tensor
    count: Tensor  # [rows]
    output: Tensor  # [rows, characters]: zero-padded code points
    confidence: Tensor = ()  # float [rows, edits]

    def only(self, rows: Tensor) -> "Edits":
        """With none left but in those `rows`, bool [rows]."""
        kept = tf.cast(rows, tf.int32)
        return Edits._make([*(x * kept[:, None] for x in self[:4]), self.count * kept, *self[5:]])

    def weighed(self, restored: Restored, doubts: Tensor) -> "Edits":
        """With the chance of the steps that write each edit, and of the one that ends it."""
        sizes = tf.reduce_sum(tf.sign(restored.codes), 2)
        begin = tf.cumsum(sizes, 1, exclusive=True)[:, None]
        end = begin + tf.maximum(sizes, 1)[:, None]  # END stands just past the text.
        inside = (end > self.new_begin[..., None]) & (begin <= self.new_end[..., None])
        doubt = tf.reduce_sum(tf.cast(inside, tf.float32) * doubts[:, None], 2)
        return self._replace(confidence=tf.exp(-doubt))


class _Gaps(NamedTuple):
    """[rows, tokens + 1]: before each token, and after the last. The outer two are empty."""

    begin: Tensor
    end: Tensor
    kind: Tensor


def find_edits(
    source: Tokens,
    restored: Restored,
    tokenizer: Tokenizer,
    rules: EditingRules,
    accumulator: Accumulator,
) -> Edits:
    """One run of white space differs from another only if the model tidies spaces, and never at
    either end of the text."""
    rows, steps, width = tf.unstack(tf.shape(restored.codes))
    output, zeros = tf.reshape(restored.codes, [rows, steps * width]), tf.zeros([rows], tf.int32)
    output = compact(output, output > 0)
    whole = tokenizer._replace(tokens=_ANY_LENGTH, keep_end=False)
    written = tokenize(Text(output, zeros, zeros > 0), whole)
    old, new = (_gaps(tokens, rules.tidies_spaces) for tokens in (source, written))

    # Each stretch between kept tokens runs from gap `first` to gap `last`, on both sides.
    places = tf.pad(_align(source, written, accumulator), [[0, 0], [0, 1]], constant_values=-1)
    steps = tf.zeros_like(places) + tf.range(tf.shape(places)[1])
    places = tf.where(tf.equal(steps, _count(written)), _count(source), places)
    last, new_last, real = (compact(x, places >= 0) for x in (places, steps, tf.ones_like(steps)))
    first, new_first = (shift(x + 1, 1, 1) * real for x in (last, new_last))

    leads = tf.equal(pick(old.kind, first), pick(new.kind, new_first))
    one_gap = tf.equal(first, last) | tf.equal(new_first, new_last)
    trails = tf.equal(pick(old.kind, last), pick(new.kind, new_last)) & ~(leads & one_gap)
    begin, new_begin = (
        tf.where(leads, pick(gaps.end, at), pick(gaps.begin, at))
        for gaps, at in [(old, first), (new, new_first)]
    )
    end, new_end = (
        tf.where(trails, pick(gaps.begin, at), pick(gaps.end, at))
        for gaps, at in [(old, last), (new, new_last)]
    )
    changed = (real > 0) & ((end > begin) | (new_end > new_begin))
    spans = (compact(x, changed) for x in (begin, end, new_begin, new_end))
    return Edits._make([*spans, tf.reduce_sum(tf.cast(changed, tf.int32), 1), output, ()])


def apply_edits(source: Tensor, edits: Edits, width: int) -> tuple[Tensor, Tensor]:
    """`source` [rows, characters] after the edits, zero-padded to `width`, and where in it each
    edit's new text begins."""
    removed, added = edits.end - edits.begin, edits.new_end - edits.new_begin
    begins = edits.begin + tf.cumsum(added - removed, 1, exclusive=True)
    at = tf.range(tf.shape(source)[1])[:, None]
    gone = tf.reduce_any((at >= edits.begin[:, None]) & (at < edits.end[:, None]), 2)
    moved = tf.reduce_sum(
        tf.cast(at >= edits.end[:, None], tf.int32) * (added - removed)[:, None], 2
    )
    kept = tf.cast(~gone, tf.int32)
    text = place(source * kept, (at[:, 0] + moved) * kept, width)
    at = tf.range(tf.shape(edits.output)[1])[:, None]
    inside = tf.cast((at >= edits.new_begin[:, None]) & (at < edits.new_end[:, None]), tf.int32)
    columns = tf.reduce_sum(inside * (at + (begins - edits.new_begin)[:, None]), 2)
    return text + place(edits.output * tf.reduce_sum(inside, 2), columns, width), begins


def _count(tokens: Tokens) -> Tensor:
    return tf.reduce_sum(tf.cast(tokens.end > 0, tf.int32), 1, keepdims=True)


def _gaps(tokens: Tokens, exactly: bool) -> _Gaps:
    begin = tf.concat([tokens.begin[:, :1], tokens.end], 1)
    end = tf.maximum(tf.pad(tokens.begin, [[0, 0], [0, 1]]), begin)
    kind = tf.pad(tokens.gaps, [[0, 0], [0, 1]])
    if exactly:  # The sum of its code points stands for a gap.
        sums = tf.cumsum(tokens.text.codes + len(Gap), 1, exclusive=True)
        kind = tf.where(tf.equal(kind, Gap.SPACE.value), pick(sums, end) - pick(sums, begin), kind)
    return _Gaps(tokens.text.in_input(begin), tokens.text.in_input(end), kind)


def _align(source: Tokens, output: Tokens, accumulator: Accumulator) -> Tensor:
    """[rows, output tokens]: each one's place in the source, or -1, by the weightiest common
    subsequence. Of two places that are as good, it takes the later."""
    same = matches(output.spellings, source.spellings) & matches(output.keys, source.keys)
    same = tf.cast(same & (output.end > 0)[..., None], tf.int32)
    neighbours = shift(shift(same, 1, 1), 1, 2) + ahead(same, 1, 2)
    weights = tf.transpose(same * (_MATCH + neighbours), [1, 0, 2])
    places = tf.range(tf.shape(same)[2])
    later = tf.cast(places[:, None] <= places, tf.int32)

    def backwards(best: Tensor, weight: Tensor) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """`best` [rows, places] is what the later output tokens can reach from each place on."""
        taken = (weight + ahead(best, 1)) * tf.sign(weight)
        best = tf.maximum(best, tf.reduce_max(taken[:, None] * later, 2))
        return best, (taken, best)

    def forwards(free: Tensor, now: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        """`free` [rows, 1] is the first place that is left."""
        taken, best = now
        reachable = tf.reduce_max(best * tf.cast(places >= free, tf.int32), 1, keepdims=True)
        fits = tf.cast(tf.equal(taken, reachable) & (taken > 0) & (places >= free), tf.int32)
        after = tf.reduce_max(fits * (places + 1), 1, keepdims=True)
        return tf.maximum(free, after), after[:, 0] - 1

    table = scan(backwards, tf.zeros_like(weights[0]), tf.reverse(weights, [0]), False, accumulator)
    table = tuple(tf.reverse(x, [0]) for x in table)
    return tf.transpose(scan(forwards, tf.zeros_like(weights[0, :, :1]), table, False, accumulator))
