"""From readings to JSON text, in the graph.

A call's text is a row of items: the head of each slot, its spans, and its tail. An item is three
stretches of code points, each from the constant texts or from the source.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import compact, pick, place, roomy
from keras_copy.ops.tensors import Tensor, shift
from keras_copy.settings import LONGEST_TOKEN
from keras_copy.tasks.extraction.tagger.decoding import Filling
from keras_copy.tasks.extraction.tagger.rules import MARKS, Rules, SlotRules
from keras_copy.tasks.extraction.tagger.spans import Pool, Source, Spans
from keras_copy.text.restoring.restoration import Restored

_CHARACTERS, _TOKENS = 256, 32  # the least room for an output
_, _COMMA, _QUOTE, _COMMA_QUOTE, _OPEN, _CLOSE, _OPEN_LIST, _CLOSE_LIST, _ = range(len(MARKS))


class Written(NamedTuple):
    restored: Restored
    """Its tokens are the copied values and the texts between them, cut to `LONGEST_TOKEN`."""
    origins: Tensor  # [rows, tokens]: the item that each token copies, or -1
    fields: Tensor  # [rows, fields]: the item of each string, number, boolean and null, or -1


class JsonWriter:
    """Items are numbered through a row's calls: in each, the slots' heads and then the spans."""

    def __init__(self, rules: Rules) -> None:
        texts = list(rules.texts)
        self._around = rules.around
        self._codes = np.array([0, *map(ord, "".join(texts))], np.int32)
        self._lengths = np.array(list(map(len, texts)), np.int32)
        self._begins = (1 + np.cumsum(self._lengths) - self._lengths).astype(np.int32)
        self._is_field = np.array([text not in ("", "{}", "[]") for text in texts], np.int32)

    def __call__(
        self, filling: Filling, spans: Spans, rules: SlotRules, source: Source, pool: Pool
    ) -> Written:
        """`pool` has the escaped strings and then the numbers."""
        is_number, no_slots = pick(rules.is_number, spans.tags), tf.zeros_like(filling.text)
        texts, order = _items(filling, spans, rules, source, is_number)
        is_span, (begin, end) = tf.sign(spans.tags), source.stretch(pool, spans, is_number)
        size = tf.shape(no_slots)[1] + tf.shape(is_span)[1]
        call = tf.range(tf.shape(order)[0])[:, None] % source.shape[1]
        numbers = 1 + call * size + tf.range(size)

        def stretches(of_texts: np.ndarray, of_spans: Tensor) -> Tensor:
            """[rows, stretches]. A span's own text is the second of its three stretches."""
            own = tf.concat([no_slots, of_spans * is_span, no_slots], 1)[..., None]
            values = pick(tf.gather(of_texts, texts) + own * np.array([0, 1, 0], np.int32), order)
            first, last = (tf.fill([source.shape[0], 1], of_texts[x]) for x in self._around)
            return tf.concat([first, source.by_row(values), last], 1)

        # The source's code points are numbered after the constants'.
        codes, items = self._expand(
            stretches(self._begins, begin + len(self._codes) - self._begins[0]),
            stretches(self._lengths, end - begin),
            stretches(0 * self._lengths, numbers[:, no_slots.shape[1] :]),
            pool.codes,
        )
        is_field = tf.concat([tf.gather(self._is_field, filling.text), is_span], 1)
        fields = source.by_row(pick(tf.concat([numbers * is_field, no_slots], 1), order))
        most = roomy(tf.reduce_max(tf.reduce_sum(tf.sign(fields), 1)), _TOKENS)
        return Written(*_tokens(codes, items), compact(fields, fields > 0, most) - 1)

    def _expand(
        self, begins: Tensor, lengths: Tensor, items: Tensor, source: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The code points of stretches [rows, n], and with each the stretch's value of `items`."""
        ends, is_real = tf.cumsum(lengths, 1), tf.sign(lengths)
        width = roomy(tf.reduce_max(ends) + 1, _CHARACTERS)
        which = tf.maximum(tf.cumsum(place(is_real, ends - lengths, width), 1) - 1, 0)
        inside = tf.cast(tf.range(width) < ends[:, -1:], tf.int32)
        shifts, items = (
            pick(compact(x, is_real > 0, tf.shape(ends)[1]), which)
            for x in (begins - ends + lengths, items)
        )
        at, size = (shifts + tf.range(width)) * inside, len(self._codes)
        constant, copied = tf.gather(self._codes, at % size), pick(source, tf.maximum(at - size, 0))
        return tf.where(at < size, constant, copied), items * inside


def _items(
    filling: Filling, spans: Spans, rules: SlotRules, source: Source, is_number: Tensor
) -> tuple[Tensor, Tensor]:
    """The texts [calls, items, 3] of heads, spans and tails, and the order of those items."""
    tags, count = tf.range(tf.shape(filling.text)[1]), tf.shape(spans.tags)[1]
    is_own = tf.equal(spans.tags[:, None], tags[:, None])
    first = tf.reduce_min(tf.where(is_own, tf.range(count), count), 2)
    # Keys follow the source, as far as that keeps an object's keys together.
    keys = (rules.group * (count + 2) + (first + 1) * (1 - rules.is_constant)) * tf.size(
        tags
    ) + tags
    keys = tf.where(rules.group > 0, keys, tags - tf.size(tags))
    is_earlier = tf.cast(keys[:, None] < keys[..., None], tf.int32)
    rank = tf.reduce_sum(is_earlier, 2)
    is_sibling = tf.cast(tf.equal(rules.parent[:, None], rules.parent[..., None]), tf.int32)
    follows = tf.reduce_max(is_earlier * is_sibling * filling.is_written[:, None], 2)
    follows += tf.cast(tf.equal(tags, 1) & (source.first > 0), tf.int32)

    is_list = tf.cast(filling.spans > rules.single, tf.int32)
    opening = filling.text + _OPEN * filling.has_keys + _OPEN_LIST * is_list
    heads = tf.stack([_COMMA * follows, rules.key, opening], 2) * filling.is_written[..., None]
    is_later = tf.cast(tf.range(count) > pick(first, spans.tags), tf.int32)
    quote = _QUOTE * (1 - is_number)
    values = tf.stack([quote + _COMMA * is_later, tf.zeros_like(quote), quote], 2)
    closing = _CLOSE * filling.has_keys + _CLOSE_LIST * is_list
    tails = closing[..., None] * np.array([1, 0, 0], np.int32)

    room = count + tf.size(tags) + 2
    last = tf.reduce_max(
        tf.where((tags >= tags[:, None]) & (tags <= rules.last[..., None]), rank[:, None], 0), 2
    )
    places = [rank * room, pick(rank, spans.tags) * room + 1 + tf.range(count)]
    places = tf.concat([*places, last * room + room - 1 - tags], 1)
    texts = tf.concat([heads, values * tf.sign(spans.tags)[..., None], tails], 1)
    return texts, tf.math.top_k(-places, tf.shape(places)[1]).indices


def _tokens(codes: Tensor, items: Tensor) -> tuple[Restored, Tensor]:
    at = tf.zeros_like(codes) + tf.range(tf.shape(codes)[1])
    changes = tf.not_equal(items, shift(items, 1, 1, fill=-1))
    run = tf.cumsum(tf.cast(changes, tf.int32), 1) - 1
    within = (at - pick(compact(at, changes, tf.shape(at)[1]), run)) % LONGEST_TOKEN
    begins = (within < 1) & (codes > 0)
    numbers = tf.cumsum(tf.cast(begins, tf.int32), 1)
    most = roomy(tf.reduce_max(numbers), _TOKENS)
    origins = compact(items, begins, most) - 1
    flat = place(codes, tf.maximum(numbers - 1, 0) * LONGEST_TOKEN + within, most * LONGEST_TOKEN)
    tokens = tf.reshape(flat, [tf.shape(codes)[0], most, LONGEST_TOKEN])
    return Restored(codes[:, None], numbers[:, -1], tokens), origins
