"""An output's confidence in the graph: what speaks for it, and how that is weighed.

All of it comes from the teacher-forced pass over the finished output. So it costs no step of the
search, and means the same under any beam, rule or batch.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.confidence.calibration import Calibration, Signals
from keras_copy.heads.base import Scores
from keras_copy.layers.speller import Spelling
from keras_copy.models.copy_model import Memory
from keras_copy.models.text_model import TextModel
from keras_copy.ops.tensors import Tensor
from keras_copy.text.tokenizer import Tokens


class Evidence(NamedTuple):
    """What a confidence is made of. It does not depend on the model's calibration."""

    signals: Tensor  # float [rows, len(Signals)]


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
    steps = tf.cast(words > 0, tf.float32)
    chosen = tf.maximum(model.head.log_prob(scores, memory.source, words), -30.0)
    doubt = -tf.reduce_sum(chosen * steps, 1)
    signals = Signals(odds=-tf.math.log(tf.maximum(doubt, 1e-4)), cut=tf.cast(cut, tf.float32))
    return Evidence(tf.stack(list(signals), 1))


def weigh(evidence: Evidence, calibration: Calibration) -> Tensor:
    """float [rows]: the probability that each output is right."""
    weighted = evidence.signals * np.array(calibration.weights, np.float32)
    return tf.sigmoid(tf.reduce_sum(weighted, 1) + calibration.bias)
