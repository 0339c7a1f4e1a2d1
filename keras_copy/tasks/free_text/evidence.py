"""The signals for the confidence of an output that the search found.

All of it comes from the teacher-forced pass over the finished output. So it costs no step of the
search, and means the same under any beam, rule or batch.
"""

import tensorflow as tf

from keras_copy.confidence.weighing import Evidence, with_source
from keras_copy.heads.base import Scores
from keras_copy.layers.speller import Spelling
from keras_copy.ops.tensors import Tensor, extend, matches
from keras_copy.tasks.free_text.locating import Located
from keras_copy.tasks.free_text.searching import Encoded
from keras_copy.tasks.text_model import TextModel
from keras_copy.text.vocabulary.ids import END

_LEAST_DOUBT, _MOST_DOUBT = 1e-3, 30.0  # as negative log-probabilities
_PHRASE = 4  # words; JSON repeats three, as in `": "`


def gather_evidence(
    model: TextModel, encoded: Encoded, located: Located, spelling: Spelling | None, cut: Tensor
) -> tuple[Evidence, Tensor]:
    """With `Decoded.doubts`."""
    scores, words, positions = located.scores, located.words, located.positions
    source, steps = encoded.memory.source, tf.cast(words > 0, tf.float32)
    length = tf.maximum(tf.reduce_sum(steps, 1), 1.0)
    chosen = tf.maximum(model.head.log_prob(scores, source, words), -_MOST_DOUBT) * steps
    # Against its rival alone, a word is spared the share that label smoothing gives all others.
    contest = tf.math.log(1 + _rival(scores, source.words, words) * tf.exp(-chosen)) * steps
    spelled = contest if spelling is None else contest + _spelling_doubt(spelling, words, positions)
    doubts = tf.reduce_sum(tf.stack([-chosen, contest, spelled]), 2)
    doubts = tf.clip_by_value(doubts, _LEAST_DOUBT, _MOST_DOUBT)
    odds = -tf.math.log(tf.exp(doubts) - 1)
    signals = {
        "probability": odds[0],
        "margin": -tf.math.log(doubts[1]),
        "spelled": odds[2],
        "weakest": tf.reduce_min(chosen, 1),
        "length": tf.math.log(length),
        "loop": tf.reduce_sum(_repeated(words, source.words) * steps, 1) / length,
        "cut": tf.cast(cut, tf.float32),
    }
    truncated = encoded.tokens.truncated
    return with_source(signals, model.vocabulary, encoded.ids.ids, truncated), spelled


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
