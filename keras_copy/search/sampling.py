"""Seeded top-k and top-p sampling, in which a row's draw does not depend on its batch."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import pick
from keras_copy.ops.tensors import Tensor

_DRAWS = 8191  # prime


@dataclass(frozen=True)
class Sampler:
    """Draws each beam's next word from its `top_k` candidates (0 for all), cut to `top_p`.

    TFLite has no stateless random op, so draws come from a table made from `seed`, read at a place
    that depends on `row_keys` (int32 [batch], not negative), the beam and the step.
    """

    row_keys: Tensor
    seed: int = 0
    top_k: int = 0
    top_p: float = 1.0

    def __call__(self, log_probs: Tensor, totals: Tensor, index: Tensor) -> Tensor:
        width = tf.shape(log_probs)[2]
        kept = tf.minimum(self.top_k, width) if self.top_k else width
        best, columns = tf.math.top_k(log_probs, kept)
        probs = tf.nn.softmax(best)
        probs *= tf.cast(tf.cumsum(probs, -1, exclusive=True) < self.top_p, tf.float32)
        running = tf.cumsum(probs, -1)
        beams = tf.range(totals.shape[1])
        rng = np.random.default_rng(self.seed)
        keys = self.row_keys[:, None]
        at = index * totals.shape[1] + beams
        # Two tables at unrelated strides, so that rows do not share shifted streams.
        draws = tf.gather(rng.random(_DRAWS, np.float32), (keys + at) % _DRAWS)
        draws += tf.gather(rng.random(_DRAWS, np.float32), (keys // _DRAWS + 97 * at) % _DRAWS)
        draws -= tf.floor(draws)
        rank = tf.reduce_sum(tf.cast(running < draws[..., None] * running[..., -1:], tf.int32), -1)
        return beams * width + pick(columns, rank, 2)
