"""The phrases of a source that a model tends to copy, as a graph."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import argmax, pick
from keras_copy.ops.loops import scan
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor, after, before, is_possible, shift
from keras_copy.tasks.free_text import MOST_KEYWORDS
from keras_copy.tasks.graph import Outputs, signature
from keras_copy.tasks.text_graph import SOURCE, TextGraph
from keras_copy.text.restoring.restoration import to_strings
from keras_copy.text.tokens.characters import HYPHENS
from keras_copy.text.tokens.compounds import TokenFlags
from keras_copy.text.tokens.keys import token_codes
from keras_copy.text.tokens.tokenizer import Shape, Tokens, decode_text, tokenize
from keras_copy.text.vocabulary.lexicon import SourceIds, first_match

_LONGEST = 8
# A log-linear score, with weights rounded from a fit to authors' keywords (docs/explaining.md).
_COPIED, _ENTERED, _HELD, _LEFT, _COMMON = 0.45, 0.6, 0.8, 0.95, -2.25
_BY_SIZE = (IMPOSSIBLE, -1.2, -0.55, 0.05, 0.95, 0.3, 0.0, -0.5, -1.0, IMPOSSIBLE)
"""A Han character has size 1, and a word 2."""
_FLOOR = 0.03
_HASH_BASE, _HASH_MODULUS = 1_000_003, 8_796_093_022_151


class Phrases(NamedTuple):
    """[batch, most], the weightiest first, of which `count` [batch] are valid."""

    codes: Tensor  # [batch, most, width]: zero-padded code points
    weights: Tensor
    begin: Tensor  # code points of the input
    end: Tensor
    count: Tensor


def keywords_signature(graph: TextGraph) -> Any:
    beams, write = graph.decode.beams, graph.traced

    @signature(SOURCE)
    def keywords(source: Tensor) -> Outputs:
        tokens = tokenize(decode_text(source, graph.tokenizer), graph.tokenizer)
        copied = tf.reduce_sum(write(source, beams)["pointing"], 1)
        copied = tf.reduce_mean(tf.reshape(copied, [-1, beams, tf.shape(tokens.keys)[1]]), 1)
        found = find_keywords(graph, tokens, copied, MOST_KEYWORDS)._asdict()
        return {"phrases": to_strings(found.pop("codes")), **found}

    return keywords


def find_keywords(graph: TextGraph, tokens: Tokens, copied: Tensor, most: int) -> Phrases:
    """Rank the spans of `tokens`, each of which is expected to be `copied` so many times.

    A good span is copied, recurs, and has no common word. Its edges are where the model, made to
    copy the source from start to end, is least sure of the next token.
    """
    ids = graph.lexicon.number_source(tokens)
    codes = token_codes(tokens.text.codes, tokens.begin, tokens.end, graph.tokenizer.token_length)
    flags = TokenFlags.of(codes, tokens.gaps)
    continues = flags.attached if graph.tokenizer.lossless else tokens.continues
    edge = (flags.word | flags.han) & tf.not_equal(tokens.shapes, Shape.NUMBER.value)
    link = flags.is_in(HYPHENS + "'’") & flags.between(flags.word, flags.word)
    inner = flags.word | flags.han | link
    follows = tf.where(inner & before(inner), _continuations(graph, tokens, ids), 0.0)
    vocabulary = graph.model.vocabulary
    frequencies = np.array(vocabulary.frequencies or [0] * len(vocabulary), "float32")
    common = tf.gather(frequencies / max(frequencies.max(), 1), ids.ids)
    sizes = _sums(
        2 * tf.cast(flags.word & ~continues, tf.int32)
        + tf.where(flags.han, tokens.end - tokens.begin, 0)
    )

    # From here on, [batch, start, length - 1].
    groups = _Groups(ids.words)
    count = groups.total(tf.ones_like(sizes, tf.float32))
    held = tf.concat([tf.ones_like(follows)[..., None], _spans(follows)[..., 1:]], -1)
    parts = [
        (_COPIED, tf.minimum(groups.total(_running(_spans(copied), tf.minimum)), 1.0)),
        (_ENTERED, groups.total(1 - follows[..., None] + 0 * held) / count),
        (_HELD, groups.total(_running(held, tf.minimum)) / count),
        (_LEFT, groups.total(1 - _spans(follows, ahead=1)) / count),
    ]
    scores = tf.add_n([weight * tf.math.log(value + _FLOOR) for weight, value in parts])
    scores += tf.math.log(count) + _COMMON * _running(_spans(common), tf.maximum)
    scores += tf.gather(_BY_SIZE, tf.minimum(sizes, len(_BY_SIZE) - 1))
    starts, ends = edge & ~before(link) & ~continues, edge & ~after(link | continues)
    usable = starts[..., None] & (_spans(tf.cast(ends, tf.int32)) > 0) & (sizes > 1) & groups.first
    usable &= _running(_spans(tf.cast(inner, tf.int32)), tf.minimum) > 0
    chosen, best = _choose(tf.where(usable, scores, IMPOSSIBLE), groups, count, most)

    valid = is_possible(best)
    first, last = chosen // _LONGEST, chosen // _LONGEST + chosen % _LONGEST
    begin, end = (
        tf.where(valid, pick(x, at), 0) for x, at in [(tokens.begin, first), (tokens.end, last)]
    )
    return Phrases(
        token_codes(tokens.text.codes, begin, end, tf.maximum(tf.reduce_max(end - begin), 1)),
        tf.nn.softmax(best) * tf.cast(valid, tf.float32),
        tf.where(valid, tokens.text.in_input(begin), -1),
        tf.where(valid, tokens.text.in_input(end), -1),
        tf.reduce_sum(tf.cast(valid, tf.int32), 1),
    )


class _Groups:
    """The spans of each row that have the same words."""

    def __init__(self, words: Tensor) -> None:
        keys = _running(
            _spans(tf.cast(words, tf.int64)), lambda a, b: (a * _HASH_BASE + b) % _HASH_MODULUS
        )
        firsts = tf.stack([first_match(x, x) for x in tf.unstack(keys, _LONGEST, -1)], -1)
        rows, positions = tf.shape(words)[0], tf.shape(words)[1]
        self.first = tf.equal(firsts, tf.range(positions)[:, None])
        self.ids = (tf.range(rows)[:, None, None] * positions + firsts) * _LONGEST
        self.ids += tf.range(_LONGEST)

    def total(self, values: Tensor) -> Tensor:
        return tf.gather(tf.math.unsorted_segment_sum(values, self.ids, tf.size(values)), self.ids)


def _continuations(graph: TextGraph, tokens: Tokens, ids: SourceIds) -> Tensor:
    """The probability of each source word, as the output that has copied all before it."""
    model = graph.model
    return tf.exp(model(graph.reader.features(tokens, ids) | {"target_words": ids.words}))


def _choose(scores: Tensor, groups: _Groups, count: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Indices into start * length, and their scores. A span half covered by better ones is out."""
    flat = [tf.shape(scores)[0], tf.shape(scores)[1] * _LONGEST]

    def step(covered: Tensor, _: Tensor) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        # In whole numbers, since an exact half would round either way.
        mostly_new = 2 * groups.total(_sums(covered)) < count * tf.range(1.0, _LONGEST + 1)
        left = tf.reshape(tf.where(mostly_new, scores, IMPOSSIBLE), flat)
        chosen = argmax(left)
        group = pick(tf.reshape(groups.ids, flat), chosen)[:, None, None]
        starts = tf.cast(tf.equal(groups.ids, group), tf.float32)
        reach = tf.unstack(tf.cumsum(starts, -1, reverse=True), _LONGEST, -1)
        covered += tf.add_n([shift(x, by, 1) if by else x for by, x in enumerate(reach)])
        return tf.minimum(covered, 1.0), (chosen, tf.reduce_max(left, 1))

    chosen, best = scan(step, tf.zeros_like(scores[..., 0]), tf.range(most), False)
    return tf.transpose(chosen), tf.transpose(best)


def _spans(values: Tensor, ahead: int = 0) -> Tensor:
    """[batch, start, offset]: the values from `ahead` after each start on, then zeros."""
    at = tf.range(tf.shape(values)[1])[:, None] + tf.range(_LONGEST) + ahead
    return tf.gather(tf.pad(values, [[0, 0], [0, _LONGEST]]), at, axis=1)


def _sums(values: Tensor) -> Tensor:
    return tf.cumsum(_spans(values), -1)


def _running(spans: Tensor, combine: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    return tf.stack(list(accumulate(tf.unstack(spans, _LONGEST, -1), combine)), -1)
