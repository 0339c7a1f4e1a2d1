"""What a schema asks and no automaton holds, checked on the finished text in the graph."""

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import compact, pick, place
from keras_copy.ops.tensors import Tensor, matches, shift
from keras_copy.tasks.extraction.schema.json_text import escape
from keras_copy.tasks.extraction.schema.reading import Remarks
from keras_copy.text.tokens.number_codes import is_in

_PRIME, _PERIOD = 32749, 256  # No product of two remainders overflows.
_WEIGHTS = np.random.default_rng(0).integers(1, _PRIME, _PERIOD, np.int32)


def keeps_remarks(codes: Tensor, remarks: Remarks) -> Tensor:
    """bool [rows], from JSON as code points [rows, lines, width] with zeros anywhere."""
    kept = tf.constant(True)
    if remarks.longest is not None:
        kept &= tf.reduce_sum(tf.sign(codes), [1, 2]) <= remarks.longest
    if remarks.sets:
        shape = tf.shape(codes)
        flat = tf.reshape(codes, [shape[0], shape[1] * shape[2]])
        kept &= ~_repeats_an_item(compact(flat, flat > 0), remarks.sets)
    return kept


def _repeats_an_item(codes: Tensor, keys: set[str | None]) -> Tensor:
    """The marks of JSON cut a text into parts, and each key or scalar is one."""
    at, width = tf.zeros_like(codes) + tf.range(tf.shape(codes)[1]), tf.shape(codes)[1]

    def so_far(flags: Tensor) -> Tensor:
        return tf.cumsum(tf.cast(flags, tf.int32), 1)

    def since(flags: Tensor) -> Tensor:
        """How far each is from the last flag, counting from before the start if there is none."""
        return at + 1 - pick(shift(compact(at + 1, flags, width), 1, 1), so_far(flags) % width)

    is_escaped = shift(since(~is_in(codes, "\\")), 1, 1) % 2 > 0
    outside = so_far(is_in(codes, '"') & ~is_escaped) % 2 < 1
    is_mark = outside & is_in(codes, "[]{},:")
    breaks = is_mark | (outside & is_in(codes, " \0"))
    terms = codes % _PRIME * tf.gather(_WEIGHTS, since(breaks) % _PERIOD) % _PRIME
    hashes = place(tf.where(breaks, 0, terms), so_far(is_mark), width)
    opener = shift(compact(codes, is_mark, width), 1, 1)

    # An array's first item comes two parts after its key.
    is_set = is_in(opener, "[")
    if None not in keys:
        known = np.array([_hash(f'"{escape(key or "")}"') for key in keys], np.int32)
        is_set &= tf.reduce_any(tf.equal(shift(hashes, 2, 1)[..., None], known), -1)
    follows = is_in(opener, ",")
    run = so_far(~follows)
    in_set = pick(compact(tf.cast(is_set, tf.int32), ~follows, width), run - 1) > 0
    listed = in_set & (hashes > 0)
    run, hashes = compact(run, listed), compact(hashes, listed)
    same = tf.cast(matches(run, run) & matches(hashes, hashes), tf.int32)
    return tf.reduce_max(tf.reduce_sum(same, 2) * tf.sign(hashes), 1) > 1


def _hash(text: str) -> int:
    weights = _WEIGHTS.tolist()
    return sum(ord(x) * weights[at % _PERIOD] % _PRIME for at, x in enumerate(text, 1))
