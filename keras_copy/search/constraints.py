"""Rules on what may be written next. They see extended ids, so they hold for copied words too."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from keras_copy.ops.indexing import pick, place
from keras_copy.ops.tensors import Tensor
from keras_copy.search.candidates import Candidates, Prefix
from keras_copy.text.vocabulary.ids import END


class Constraint:
    """Refuses candidates before the best are chosen. It may keep a state for each beam."""

    @property
    def most_refused(self) -> int | None:
        """How many words, END aside, it can refuse in a step. None if there is no small bound."""
        return None

    def allowed(self, candidates: Candidates, prefix: Prefix, state: Any) -> Tensor:
        """bool [batch, beams or 1, candidates]."""
        raise NotImplementedError

    def forced(self, state: Any) -> Tensor | None:
        """int32 [batch, beams]: the word that must come next, or 0. It is written with probability
        1, whatever the other constraints allow, and may not be END. None if there never is one."""
        return None

    def start(self, rows: Tensor, beams: int) -> Any:
        """The first state: nested tensors, each [batch, beams, ...]."""
        return ()

    def advance(self, state: Any, word: Tensor) -> Any:
        """The state after each beam has written `word` [batch, beams]."""
        return state


@dataclass(frozen=True)
class BanWords(Constraint):
    """These ids are never written."""

    words: Sequence[int]

    @property
    def most_refused(self) -> int:
        return len(self.words)

    def allowed(self, candidates: Candidates, prefix: Prefix, state: Any) -> Tensor:
        beyond = max(self.words) + 1
        allowed = ~np.isin(np.arange(beyond + 1), self.words)
        return tf.gather(allowed, tf.minimum(candidates.word, beyond)[:, None])


@dataclass(frozen=True)
class BanRange(Constraint):
    """No id of this range is ever written."""

    words: range

    def allowed(self, candidates: Candidates, prefix: Prefix, state: Any) -> Tensor:
        word = tf.expand_dims(candidates.word, 1)
        return (word < self.words.start) | (word >= self.words.stop)


@dataclass(frozen=True)
class MinLength(Constraint):
    """No end before `length` words."""

    length: int
    most_refused = 0

    def allowed(self, candidates: Candidates, prefix: Prefix, state: Any) -> Tensor:
        long_enough = tf.expand_dims(prefix.length >= self.length, -1)
        return tf.not_equal(candidates.word, END)[:, None] | long_enough


@dataclass(frozen=True)
class BlockNgrams(Constraint):
    """No run of `size` words is written twice. Extended ids are below `id_limit`."""

    size: int
    id_limit: Tensor

    def allowed(self, candidates: Candidates, prefix: Prefix, state: Any) -> Tensor:
        # Word i would be repeated if the words before it are the same as the last ones.
        steps = tf.range(tf.shape(prefix.words)[2])
        repeats = tf.ones_like(prefix.words, tf.bool) & (steps >= self.size - 1)
        for back in range(1, self.size):
            earlier = tf.gather(prefix.words, tf.maximum(steps - back, 0), axis=2)
            repeats &= tf.equal(earlier, _recent(prefix, back)[..., None])
        repeats &= steps < tf.expand_dims(prefix.length, -1)
        return ~among(prefix.words, repeats, candidates, self.id_limit)


@dataclass(frozen=True)
class BanPhrases(Constraint):
    """`phrases` [batch, count, length] are never written. They are padded with zeros in front."""

    phrases: Tensor
    id_limit: Tensor

    def allowed(self, candidates: Candidates, prefix: Prefix, state: Any) -> Tensor:
        last = self.phrases[:, None, :, -1] + tf.zeros_like(prefix.words[..., :1])
        begun = last > 0
        for back in range(1, self.phrases.shape[-1]):
            word = self.phrases[:, None, :, -1 - back]
            begun &= tf.equal(word, 0) | tf.equal(word, _recent(prefix, back)[..., None])
        return ~among(last, begun, candidates, self.id_limit)


@dataclass(frozen=True)
class CostLimit(Constraint):
    """The `costs` [batch, ids] of the words written sum to at most `limit`."""

    costs: Tensor
    limit: int

    def start(self, rows: Tensor, beams: int) -> Tensor:
        return tf.zeros([rows, beams], tf.int32)

    def advance(self, state: Tensor, word: Tensor) -> Tensor:
        return state + pick(self.costs, word)

    def allowed(self, candidates: Candidates, prefix: Prefix, state: Tensor) -> Tensor:
        return state[..., None] + pick(self.costs, candidates.word)[:, None] <= self.limit


def _recent(prefix: Prefix, back: int) -> Tensor:
    """[batch, beams]: the word `back` steps ago, or -1 before the start."""
    index = prefix.length - back
    return tf.where(index >= 0, pick(prefix.words, tf.maximum(index, 0), index.shape.rank, 2), -1)


def among(words: Tensor, marked: Tensor, candidates: Candidates, id_limit: Tensor) -> Tensor:
    """bool [batch, beams, candidates]: those that write a `marked` one of `words` [., ., n]."""
    rows, beams = tf.shape(words)[0], tf.shape(words)[1]
    marks = place(tf.cast(marked, tf.float32), tf.reshape(words, [rows * beams, -1]), id_limit)
    offsets = tf.reshape(tf.range(rows * beams) * id_limit, [rows, beams, 1])
    return tf.gather(tf.reshape(marks, [-1]), offsets + candidates.word[:, None]) > 0.5
