"""Where each word of a finished output came from, which the search so need not carry along."""

from typing import NamedTuple

import tensorflow as tf

from keras_copy.heads.base import Scores
from keras_copy.layers.base import Memory, Readout
from keras_copy.models.copy_model import CopyModel
from keras_copy.ops.loops import Accumulator
from keras_copy.ops.tensors import Tensor
from keras_copy.search.state import Hypotheses
from keras_copy.tasks.free_text.searching import Encoded
from keras_copy.text.tokens.whole_words import WholeWords, align_words
from keras_copy.text.vocabulary.lexicon import Lexicon


class Located(NamedTuple):
    """One output for each row. The first three are [rows, steps]."""

    words: Tensor  # with END, and then zeros
    positions: Tensor  # in the source, or -1
    copied: Tensor  # the probability that it was
    count: Tensor  # [rows]
    readout: Readout
    scores: Scores
    inside: Tensor | None = None  # as in `Choices`


def locate(
    model: CopyModel, memory: Memory, found: Hypotheses, accumulator: Accumulator
) -> Located:
    """By one teacher-forced pass."""
    steps = tf.maximum(tf.reduce_max(found.lengths), 0) + 1
    words, feeds = found.words[:, :steps], found.feeds[:, :steps]
    readout, scores = model.decode(memory, feeds, False, accumulator)
    positions, copied = model.head.locate(scores, memory.source, words)
    copied = tf.where(positions >= 0, copied, 0.0)
    return Located(words, positions, copied, found.lengths, readout, scores)


def keep_together(
    located: Located, encoded: Encoded, lexicon: Lexicon, accumulator: Accumulator
) -> Located:
    """With the pieces of a word, and the words of a grounded unit, each from one place."""
    (tokens, ids, _, grounding), words, positions = encoded, located.words, located.positions
    if lexicon.vocabulary.cuts_words:
        output = WholeWords.of(lexicon.continues(words, positions, tokens))
        source = WholeWords.of(tokens.continues)
        positions = align_words(words, output, ids.words, source, located.scores.copy, positions)
    if not grounding:
        return located._replace(positions=positions)
    return located._replace(
        **grounding.align(words, located.count, positions, accumulator)._asdict()
    )
