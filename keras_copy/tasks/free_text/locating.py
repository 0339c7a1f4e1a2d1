"""Where each word of a finished output came from, which the search so need not carry along."""

from typing import NamedTuple

from keras_copy.heads.base import Scores
from keras_copy.layers.base import Readout
from keras_copy.ops.loops import Accumulator
from keras_copy.ops.tensors import Tensor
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
