"""Rules for well-formed solutions. They see indices only, and always leave a way to finish."""

from dataclasses import dataclass

import tensorflow as tf

from keras_copy.ops.tensors import Tensor
from keras_copy.search.candidates import Candidates, Prefix
from keras_copy.search.constraints import Constraint
from keras_copy.tasks.points import FEWEST_POINTS
from keras_copy.tasks.points.examples import FIRST_POINT
from keras_copy.text.vocabulary.ids import END


@dataclass(frozen=True)
class _OverPoints(Constraint):
    words: Tensor
    """int32 [batch, candidates]: the word of each candidate; 0 where a set has no such point."""

    def _count(self) -> Tensor:
        """[batch, 1, 1]."""
        return tf.reduce_sum(tf.cast(self.words >= FIRST_POINT, tf.int32), 1)[:, None, None]

    def _is(self, word: Tensor) -> Tensor:
        """bool [batch, beams, candidates]: the candidate that writes `word` [batch, beams]."""
        return tf.equal(self.words[:, None], word[..., None])

    def _either(self, points: Tensor, end: Tensor) -> Tensor:
        words = self.words[:, None]
        return ((words >= FIRST_POINT) & points) | (tf.equal(words, END) & end)


class _Path(_OverPoints):
    """Keeps which candidates each beam has written."""

    def start(self, rows: Tensor, beams: int) -> Tensor:
        return tf.zeros([rows, beams, tf.shape(self.words)[1]], tf.int32)

    def advance(self, state: Tensor, word: Tensor) -> Tensor:
        return state + tf.cast(self._is(word), tf.int32)


class Tour(_Path):
    """Every point once, then the end."""

    def allowed(self, candidates: Candidates, prefix: Prefix, state: Tensor) -> Tensor:
        return self._either(tf.equal(state, 0), prefix.length >= self._count())


class Polygon(_Path):
    """Three or more different points, the first of them again, then the end."""

    def allowed(self, candidates: Candidates, prefix: Prefix, state: Tensor) -> Tensor:
        closed = tf.reduce_max(state, -1, keepdims=True) > 1
        closes = self._is(prefix.words[..., 0]) & (prefix.length >= FEWEST_POINTS)
        return self._either(~closed & (tf.equal(state, 0) | closes), closed)


class Triangles(_OverPoints):
    """From 1 to 2n - 5 different triangles, each of three different points, then the end."""

    def allowed(self, candidates: Candidates, prefix: Prefix, state: Tensor) -> Tensor:
        count, done = self._count(), prefix.length // 3
        corner = prefix.length - 3 * done
        slots = tf.range(prefix.words.shape[2] // 3)
        corners = [tf.gather(prefix.words, 3 * slots + i, axis=2) for i in range(3)]
        last, before = (
            tf.gather(prefix.words, tf.maximum(prefix.length - age, 0), axis=2) for age in (1, 2)
        )

        def holding(words: Tensor) -> Tensor:
            """float [batch, beams, triangles, n]: which finished ones have `words` [., ., n]."""
            a, b, c = (tf.equal(one[..., None], words[:, :, None]) for one in corners)
            return tf.cast((a | b | c) & (slots < done)[:, None], tf.float32)

        # How many triangles have the candidate; it and the last point; it and the last two.
        at_point = holding(self.words[:, None])
        at_edge = at_point * holding(last[..., None])
        at_face = at_edge * holding(before[..., None])
        point, edge, face = (
            tf.cast(tf.reduce_sum(x, 2), tf.int32) for x in (at_point, at_edge, at_face)
        )
        # A point or an edge that has all its triangles would lead to a dead end.
        first = tf.equal(corner, 0) & (point < count - 1) & (done < 2 * count - 5)
        second = tf.equal(corner, 1) & (edge < 2) & ~self._is(last)
        third = tf.equal(corner, 2) & (face < 1) & ~self._is(last) & ~self._is(before)
        return self._either(first | second | third, tf.equal(corner, 0) & (done > 0))
