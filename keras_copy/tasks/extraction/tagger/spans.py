"""The spans of a path, and their texts."""

from typing import NamedTuple, Self

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import compact, pick, roomy
from keras_copy.ops.loops import loop
from keras_copy.ops.tensors import Tensor, ahead
from keras_copy.tasks.extraction.schema.json_text import escape
from keras_copy.tasks.extraction.tagger.crf import Path
from keras_copy.tasks.extraction.tagger.rules import Rules, SlotRules
from keras_copy.text.tokens.keys import token_codes
from keras_copy.text.tokens.number_codes import as_json
from keras_copy.text.tokens.numbers import NumberStyle
from keras_copy.text.tokens.tokenizer import Tokens, describe

_ESCAPED, _LONGEST_ESCAPE = ord("\\") + 1, 6
_ESCAPES = np.array(
    [[*map(ord, escape(chr(code)).ljust(_LONGEST_ESCAPE, "\0"))] for code in range(_ESCAPED)]
    + [[0] * _LONGEST_ESCAPE],
    np.int32,
)


class Spans(NamedTuple):
    """int32 [calls, spans], zero-padded: the values of each call, in the source's order."""

    tags: Tensor
    first: Tensor  # tokens of the call
    last: Tensor

    @classmethod
    def of(cls, path: Path) -> Self:
        at = tf.zeros_like(path.labels) + tf.range(tf.shape(path.labels)[1])
        begins = path.begins * path.labels > 0
        ends = (path.labels > 0) & ((ahead(path.begins, 1) > 0) | (ahead(path.labels, 1) < 1))
        width = tf.shape(at)[1]
        return cls(
            *(compact(x, y, width) for x, y in [(path.labels, begins), (at, begins), (at, ends)])
        )


class Pool(NamedTuple):
    """Code points [rows, n], and where among them each token [rows, tokens] begins and ends."""

    codes: Tensor
    begin: Tensor
    end: Tensor

    @classmethod
    def plain(cls, tokens: Tokens) -> Self:
        return cls(tokens.text.codes, tokens.begin, tokens.end)

    @classmethod
    def escaped(cls, tokens: Tokens) -> Self:
        """As the inside of a JSON string."""
        codes = tokens.text.codes
        own = tf.pad(tf.where(codes < _ESCAPED, 0, codes)[..., None], [[0, 0], [0, 0], [0, 5]])
        each = cls._of_parts(tf.gather(_ESCAPES, tf.minimum(codes, _ESCAPED)) + own)
        return cls(each.codes, pick(each.begin, tokens.begin), pick(each.begin, tokens.end))

    @classmethod
    def numbers(cls, tokens: Tokens, style: NumberStyle) -> Self:
        """Each token as a JSON number."""
        width = roomy(tf.reduce_max(tokens.end - tokens.begin), 16)
        folded = token_codes(describe(tokens.text.codes)[1], tokens.begin, tokens.end, width)
        shape = tf.shape(folded)
        return cls._of_parts(tf.reshape(as_json(folded, style), [shape[0], shape[1], 2 * width]))

    @classmethod
    def _of_parts(cls, parts: Tensor) -> Self:
        """From code points [rows, parts, width], with zeros anywhere."""
        shape, lengths = tf.shape(parts), tf.reduce_sum(tf.sign(parts), 2)
        flat, end = tf.reshape(parts, [shape[0], shape[1] * shape[2]]), tf.cumsum(lengths, 1)
        return cls(compact(flat, flat > 0, roomy(tf.reduce_max(end) + 1, 256)), end - lengths, end)

    def then(self, other: "Pool | None") -> "Pool":
        """The tokens of `other` come after these, under further numbers."""
        if other is None:
            return self
        size = tf.shape(self.codes)[1]
        moved = other.codes, other.begin + size, other.end + size
        return Pool(*(tf.concat(both, 1) for both in zip(self, moved, strict=True)))


class Source(NamedTuple):
    """Where each call's tokens are."""

    rows: Tensor  # [calls, 1]
    first: Tensor  # [calls, 1]
    shape: Tensor  # the rows, and the calls of each
    width: Tensor  # tokens of a row

    @classmethod
    def of(cls, first: Tensor, width: Tensor) -> Self:
        """From the first token of each call [rows, calls]."""
        shape = tf.shape(first)
        rows = tf.zeros_like(first) + tf.range(shape[0])[:, None]
        return cls(tf.reshape(rows, [-1, 1]), tf.reshape(first, [-1, 1]), shape, width)

    def by_row(self, values: Tensor) -> Tensor:
        """From [rows * calls, ...] to [rows, all of a row's]."""
        if self.first.shape[0] == 1:
            return tf.reshape(values, [1, -1])
        each = tf.reduce_prod(tf.shape(values)[1:])
        return tf.reshape(values, [self.shape[0], self.shape[1] * each])

    def at(self, values: Tensor, indices: Tensor) -> Tensor:
        """`values` [rows, n] at the `indices` [calls, m] of each call's row."""
        return tf.gather(tf.reshape(values, [-1]), self.rows * tf.shape(values)[1] + indices)

    def stretch(self, pool: Pool, spans: Spans, is_number: Tensor) -> tuple[Tensor, Tensor]:
        """Where in the `pool` of strings and then numbers each span begins and ends."""
        first = self.first + is_number * self.width
        first = tf.where(spans.tags > 0, first, 0)  # A call that only pads begins past the end.
        return self.at(pool.begin, first + spans.first), self.at(pool.end, first + spans.last)


def break_rules(spans: Spans, source: Source, pool: Pool, rules: Rules, own: SlotRules) -> Tensor:
    """bool [calls, spans]: those whose text their slot may not have."""
    start, is_number = pick(own.start, spans.tags), pick(own.is_number, spans.tags)
    begin, end = source.stretch(pool, spans, is_number)
    end = tf.where(start > 0, end, begin)
    edges, classes = (x.astype(np.int32) for x in (rules.alphabet.starts, rules.alphabet.classes))

    def read(state: tuple) -> tuple:
        at, states = state
        codes = source.at(pool.codes, at)[..., None]
        column = tf.gather(classes, tf.reduce_sum(tf.cast(codes >= edges, tf.int32), 2) - 1)
        following = tf.gather(rules.steps.ravel(), states * rules.steps.shape[1] + column)
        return tf.minimum(at + 1, end), tf.where(at < end, following, states)

    _, states = loop(lambda state: tf.reduce_max(end - state[0]) > 0, read, (begin, start))
    is_split = is_number * (spans.last - spans.first) > 0
    return (start > 0) & ((tf.gather(rules.accepting, states) < 1) | is_split)
