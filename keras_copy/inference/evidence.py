"""An output's confidence in the graph: what speaks for it, and how that is weighed.

All of it comes from the teacher-forced pass over the finished output. So it costs no step of the
search, and means the same under any beam, rule or batch.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.confidence.calibration import Calibration, Familiarity, Signals
from keras_copy.heads.base import Scores
from keras_copy.layers.speller import Spelling
from keras_copy.models.copy_model import Memory
from keras_copy.models.text_model import TextModel
from keras_copy.ops.tensors import Tensor, extend, masked_mean, matches
from keras_copy.text.tokenizer import Tokens
from keras_copy.text.vocabulary import END, SPECIAL_WORDS, Vocabulary

_LEAST_DOUBT, _MOST_DOUBT = 1e-3, 30.0  # as negative log-probabilities
_PHRASE = 4  # words; JSON repeats three, as in `": "`


class Evidence(NamedTuple):
    """What a confidence is made of. It does not depend on the model's calibration."""

    signals: Tensor  # float [rows, len(Signals)]
    states: Tensor  # float [rows, width]: the mean of the encoder's
    rarity: Tensor  # float [rows]: the lower, the more training rows held the source's words
    present: Tensor  # float [rows]: 0 for a source with no tokens, and otherwise 1


def gather_evidence(
    model: TextModel,
    tokens: Tokens,
    memory: Memory,
    scores: Scores,
    spelling: Spelling | None,
    *,
    words: Tensor,
    positions: Tensor,
    cut: Tensor,
) -> Evidence:
    """`words` [rows, steps] end with END and then zeros, and `positions` are as in `Choices`."""
    source, steps = memory.source, tf.cast(words > 0, tf.float32)
    length = tf.maximum(tf.reduce_sum(steps, 1), 1.0)
    chosen = tf.maximum(model.head.log_prob(scores, source, words), -_MOST_DOUBT) * steps
    # Against its rival alone, a word is spared the share that label smoothing gives all others.
    contest = tf.math.log(1 + _rival(scores, source.words, words) * tf.exp(-chosen)) * steps
    spelled = contest if spelling is None else contest + _spelling_doubt(spelling, words, positions)
    doubts = tf.reduce_sum(tf.stack([-chosen, contest, spelled]), 2)
    odds = -tf.math.log(tf.exp(tf.clip_by_value(doubts, _LEAST_DOUBT, _MOST_DOUBT)) - 1)
    signals = Signals(
        *tf.unstack(odds),
        weakest=tf.reduce_min(chosen, 1),
        length=tf.math.log(length),
        loop=tf.reduce_sum(_repeated(words, source.words) * steps, 1) / length,
        cut=tf.cast(cut, tf.float32),
        truncated=tf.cast(tokens.truncated, tf.float32),
    )
    counts = tf.gather(_log_counts(model.vocabulary), memory.inputs["source_ids"])
    read = tf.reduce_sum(tf.cast(source.mask, tf.float32), 1)
    return Evidence(
        signals=tf.stack(list(signals), 1),
        states=masked_mean(source.states, source.mask),
        rarity=-tf.reduce_sum(tf.cast(counts, tf.float32), 1) / tf.maximum(read, 1.0),
        present=tf.minimum(read, 1.0),
    )


def weigh(evidence: Evidence, calibration: Calibration) -> Tensor:
    """float [rows]: the probability that each output is right."""
    weighted = evidence.signals * np.array(calibration.weights, np.float32)
    confidence = tf.sigmoid(tf.reduce_sum(weighted, 1) + calibration.bias) * evidence.present
    if calibration.familiarity is None:
        return confidence
    return confidence * _familiarity(evidence, calibration.familiarity)


def _rival(scores: Scores, source_words: Tensor, words: Tensor) -> Tensor:
    """[rows, steps]: the probability of generating the likeliest other word, or of copying any."""
    best, which = tf.math.top_k(scores.generate, 2)
    generated = tf.where(tf.equal(which[..., 0], words), best[..., 1], best[..., 0])
    others = tf.cast(~matches(words, source_words), tf.float32)
    return tf.exp(generated) + tf.reduce_sum(tf.exp(scores.copy) * others, -1)


def _spelling_doubt(spelling: Spelling, words: Tensor, positions: Tensor) -> Tensor:
    """[rows, steps]. A generated word's case is left out: several choices write it alike, and
    share its probability at random. For a copied word, training prefers the source's."""
    cases, gaps = (tf.reduce_max(tf.nn.log_softmax(x), -1) for x in (spelling.cases, spelling.gaps))
    has_gap = (words > END) & (tf.range(tf.shape(words)[1]) > 0)
    return -tf.where((words > END) & (positions >= 0), cases, 0.0) - tf.where(has_gap, gaps, 0.0)


def _repeated(words: Tensor, source_words: Tensor) -> Tensor:
    """[rows, steps]: of the times that the phrase which ends here is written, the share that are
    neither its first nor in the source."""

    def count(among: Tensor) -> Tensor:
        same = tf.cast(matches(words, among), tf.float32)
        for _ in range(_PHRASE - 1):
            same = extend(same)
        return tf.maximum(tf.reduce_sum(same, -1), 1.0)

    return tf.nn.relu(1 - count(source_words) / count(words))


def _log_counts(vocabulary: Vocabulary) -> np.ndarray:
    """For each id, the binary digits of its frequency, in one byte."""
    counts = [int(rows).bit_length() for rows in vocabulary.frequencies or [0] * len(vocabulary)]
    return np.array([0] * len(SPECIAL_WORDS) + counts[len(SPECIAL_WORDS) :], np.int8)


def _familiarity(evidence: Evidence, fitted: Familiarity) -> Tensor:
    offsets, axes = evidence.states - np.float32(fitted.centre), np.float32(fitted.axes)
    # Not as matrix products, whose weights an int8 file would round: the dev rows vary so little
    # across the axes that the rounding would make every source strange.
    along = tf.reduce_sum(offsets[:, None] * axes, 2)
    across = offsets - tf.reduce_sum(along[..., None] * axes, 1)
    distance = tf.reduce_sum(across * across, 1) / fitted.other_variance
    distance += tf.reduce_sum(along * along / np.float32(fitted.variances), 1)
    strangeness = fitted.distance_weight * tf.math.log(1 + distance) + fitted.bias
    return tf.sigmoid(-strangeness - fitted.rarity_weight * evidence.rarity)
