"""An editing model's choice among the outputs that the search found and the source as it is."""

import tensorflow as tf

from keras_copy.layers.base import Memory
from keras_copy.models.copy_model import CopyModel
from keras_copy.ops.indexing import pick
from keras_copy.ops.loops import Accumulator
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor, before, is_possible, shift
from keras_copy.search.narrowing import take_rows
from keras_copy.search.state import Hypotheses
from keras_copy.settings import DecodeSettings
from keras_copy.tasks.editing.rules import EditingRules
from keras_copy.text.vocabulary.ids import END, START

_SPARE_WORDS = 2


def charge_for_edits(
    model: CopyModel,
    rules: EditingRules,
    decode: DecodeSettings,
    margin: Tensor,
    memory: Memory,
    found: Hypotheses,
    accumulator: Accumulator,
) -> Hypotheses:
    """The best hypotheses once each edit has cost `margin` of log-probability.

    The source itself competes even if the search lost it, unless it could hold a banned word.
    It then also stands in for outputs that drop more of it than training targets did, as a model
    that ends too soon on unfamiliar text does. Scores must have no length penalty.
    """
    _, beams, steps = found.words.shape
    source = _as_output(memory.source.words, steps)
    if not decode.banned:
        found = _with_source(model, memory, found, source, accumulator)
        length = tf.reduce_sum(tf.cast(memory.source.mask, tf.float32), 1, keepdims=True)
        shortest = rules.least_kept * length - _SPARE_WORDS
        too_short = tf.cast(found.lengths, tf.float32) < shortest
        found = found._replace(scores=tf.where(too_short, IMPOSSIBLE, found.scores))
    cost = margin * _count_edits(found.words, source)
    scores = tf.maximum(found.scores - cost, IMPOSSIBLE)
    _, order = tf.math.top_k(scores, beams)
    return Hypotheses(*(pick(x, order) for x in found._replace(scores=scores)))


def in_place(words: Tensor, positions: Tensor, source_words: Tensor) -> Tensor:
    """`positions`, but in an output that is its source, each word comes from its own place."""
    steps = tf.shape(words)[1]
    same = tf.reduce_all(tf.equal(words, _as_output(source_words, steps)), 1, keepdims=True)
    return tf.where(same & (words > 0) & tf.not_equal(words, END), tf.range(steps), positions)


def _as_output(source_words: Tensor, steps: Tensor) -> Tensor:
    """[batch, steps]: the words and END, if there is room for it."""
    places = tf.minimum(tf.range(steps), tf.shape(source_words)[1])
    words = tf.gather(tf.pad(source_words, [[0, 0], [0, 1]]), places, axis=1)
    return words + END * tf.cast(tf.equal(words, 0) & before(words > 0), tf.int32)


def _with_source(
    model: CopyModel,
    memory: Memory,
    found: Hypotheses,
    source: Tensor,
    accumulator: Accumulator,
) -> Hypotheses:
    length = tf.reduce_sum(tf.cast(memory.source.mask, tf.int32), 1)
    steps = tf.maximum(tf.reduce_max(tf.maximum(length, found.lengths[:, 0])), 0) + 1
    # Settings such as a coverage penalty shift the scores of a search, so the source is
    # measured against the best output.
    words = tf.reshape(tf.stack([source, found.words[:, 0]], 1), [-1, found.words.shape[2]])
    words = words[:, :steps]
    twice = take_rows(memory, tf.range(2 * tf.shape(source)[0]) // 2)
    _, scores = model.decode(twice, words, False, accumulator)
    log_probs = tf.where(words > 0, model.head.log_prob(scores, twice.source, words), 0.0)
    kept, best = tf.unstack(tf.reshape(tf.reduce_sum(log_probs, 1), [-1, 2]), axis=1)
    searched = found.scores[:, 0]
    total = tf.where(is_possible(searched), tf.minimum(searched + kept - best, 0.0), kept)
    known = tf.reduce_any(tf.reduce_all(tf.equal(found.words, source[:, None]), 2), 1)
    offered = ~known & tf.reduce_any(tf.equal(source, END), 1) & is_possible(total)
    score = tf.where(offered, total, IMPOSSIBLE)
    present = tf.cast(offered, tf.int32)
    own = Hypotheses(source * present[:, None], length * present, score)
    return Hypotheses(*(tf.concat([a, b[:, None]], 1) for a, b in zip(found, own, strict=True)))


def _count_edits(words: Tensor, source: Tensor) -> Tensor:
    """float [batch, beams]: the runs of neighbours in `words` that are none in `source`."""
    steps = tf.maximum(tf.reduce_max(tf.reduce_sum(tf.sign(source), 1)), 1)
    previous, in_source = (shift(x, 1, -1, fill=START) for x in (words, source))
    same = tf.equal(words[..., None], source[:, None, None, :steps])
    same &= tf.equal(previous[..., None], in_source[:, None, None, :steps])
    new = (words > 0) & ~tf.reduce_any(same, -1)
    runs = tf.reduce_sum(tf.cast(new & ~before(new), tf.float32), -1)
    differs = tf.reduce_any(tf.not_equal(words, source[:, None]), -1)
    return tf.maximum(runs, tf.cast(differs, tf.float32))  # "a a b" to "a b" makes no new pair
