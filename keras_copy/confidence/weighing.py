"""An output's confidence in the graph: what speaks for it, and how that is weighed."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.confidence.calibration import Calibration
from keras_copy.ops.tensors import Tensor
from keras_copy.text.vocabulary.ids import PAD, UNK
from keras_copy.text.vocabulary.vocabulary import Vocabulary

_COMMON_DIGITS = 7  # A word that 64 training rows held is as familiar as any.


class Evidence(NamedTuple):
    """What a confidence is made of. It does not depend on the model's calibration."""

    signals: dict[str, Tensor]  # float [rows], by their names in `SIGNALS`
    present: Tensor  # float [rows]: 0 for a source with no tokens, and otherwise 1


def weigh(evidence: Evidence, calibration: Calibration) -> Tensor:
    """float [rows]: the probability that each output is right."""
    confidence, values = evidence.present, tf.stack([*evidence.signals.values()], 1)
    for factor in calibration.factors:
        weights = np.array([factor.weights.get(name, 0) for name in evidence.signals], np.float32)
        confidence *= tf.sigmoid(tf.reduce_sum(values * weights, 1) + factor.bias)
    return confidence


def with_source(
    signals: dict[str, Tensor], vocabulary: Vocabulary, ids: Tensor, truncated: Tensor
) -> Evidence:
    """An output's `signals`, and those of its source, whose `ids` are [rows, tokens]."""
    own = {"truncated": tf.cast(truncated, tf.float32), "rarity": rarity(vocabulary, ids)}
    return Evidence(signals | own, present=tf.cast(tf.reduce_max(ids, 1) > 0, tf.float32))


def rarity(vocabulary: Vocabulary, ids: Tensor) -> Tensor:
    """[rows]: the mean over the `ids` [rows, tokens] that are not 0."""
    rarities = tf.cast(tf.gather(_rarities(vocabulary), ids), tf.float32)
    return tf.reduce_sum(rarities, 1) / tf.maximum(
        tf.reduce_sum(tf.cast(ids > 0, tf.float32), 1), 1.0
    )


def _rarities(vocabulary: Vocabulary) -> np.ndarray:
    """For each id, by how many binary digits its frequency falls short of a common word's."""
    counts = vocabulary.frequencies or [2**_COMMON_DIGITS] * len(vocabulary)
    rarities = np.array([max(_COMMON_DIGITS - int(n).bit_length(), 0) for n in counts], np.int8)
    rarities[[PAD, UNK]] = 0, _COMMON_DIGITS
    return rarities
