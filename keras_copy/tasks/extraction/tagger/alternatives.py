"""Other readings: a source is read several times, each time with one rival choice forced."""

from typing import Any

import tensorflow as tf

from keras_copy.ops.indexing import pick
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor
from keras_copy.search.narrowing import take_rows
from keras_copy.tasks.decoded import Decoded
from keras_copy.tasks.extraction.tagger.crf import NEVER
from keras_copy.tasks.extraction.tagger.decoding import FORCE

_TURNS = ("tags", "kinds", "options", "tags")
_LIKELY, _HOPELESS = -0.69, -50.0  # log-probabilities


class Rivals:
    """The `n_best` readings of each of `sources` rows. The first is the plain one."""

    def __init__(self, sources: Tensor, n_best: Tensor) -> None:
        self._sources, self._n_best = sources, n_best
        self._tries = tf.where(n_best > 1, len(_TURNS) * n_best, 1)
        self._rows = tf.range(sources * self._tries)

    def repeated(self, values: Any) -> Any:
        return take_rows(values, self._rows // self._tries)

    def bias(self, turn: str, log_probs: Tensor) -> Tensor:
        """For the scores behind `log_probs`, whose first axis is the rows or their calls."""
        tries, rows = self._rows % self._tries, tf.size(self._rows)
        flat = tf.reshape(log_probs, [rows, tf.size(log_probs) // tf.maximum(rows, 1)])
        rivals = tf.where(flat < _LIKELY, flat, NEVER)
        rivals = tf.pad(rivals, [[0, 0], [0, self._tries]], constant_values=NEVER)
        rank = tf.maximum(tries * _TURNS.count(turn) // len(_TURNS) - (turn == "tags"), 0)
        chance, index = (pick(x, rank[:, None]) for x in tf.math.top_k(rivals, self._tries))
        is_turn = tf.gather([int(x == turn) for x in _TURNS], tries % len(_TURNS)) * tries > 0
        forced = tf.equal(tf.range(tf.shape(flat)[1]), index) & (chance > _HOPELESS)
        return tf.reshape(tf.where(forced & is_turn[:, None], FORCE, 0.0), tf.shape(log_probs))

    def best(self, decoded: Decoded) -> Decoded:
        codes, tries = decoded.restored.codes[:, 0], tf.range(self._tries)
        factors = tf.range(1, tf.shape(codes)[1] + 1) % 8191
        hashes = tf.reduce_sum(tf.cast(codes, tf.int64) * tf.cast(factors * factors, tf.int64), 1)
        hashes, scores = (
            tf.reshape(x, [self._sources, self._tries]) for x in (hashes, decoded.score)
        )
        is_same = tf.equal(hashes[:, None], hashes[..., None]) & (tries < tries[:, None])
        scores = tf.where(tf.reduce_any(is_same, 2), IMPOSSIBLE, scores)
        # Kinds are chosen before slots, so a rival can now and then be the likelier whole.
        plain = scores[:, :1]
        scores = tf.where(plain > IMPOSSIBLE, tf.minimum(scores, plain), scores)
        scores, chosen = tf.math.top_k(scores, self._n_best)
        rows = tf.reshape(chosen + self._tries * tf.range(self._sources)[:, None], [-1])
        return take_rows(decoded, rows)._replace(score=tf.reshape(scores, [-1]))
