"""From padded coordinates to indices: the graph that both exports hold."""

from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from keras_copy.models.copy_model import CopyModel
from keras_copy.ops.indexing import pick
from keras_copy.ops.tensors import IMPOSSIBLE, Tensor, is_possible
from keras_copy.search.beam import BeamSearch
from keras_copy.settings import DecodeSettings
from keras_copy.tasks.graph import Graph, Outputs, signature
from keras_copy.tasks.points import FEWEST_POINTS
from keras_copy.tasks.points.examples import FIRST_POINT
from keras_copy.tasks.points.geometry import Cloud, Vector
from keras_copy.tasks.points.point_settings import PointTaskName, check_decoding
from keras_copy.tasks.points.well_formed import Polygon, Tour, Triangles

_CONSTRAINTS = {"hull": Polygon, "delaunay": Triangles, "tsp": Tour}


@dataclass(frozen=True)
class PointGraph(Graph):
    """Searches for the likeliest well-formed solution; for tours, the shortest of the beam."""

    model: CopyModel
    task: PointTaskName
    decode: DecodeSettings
    max_points: int

    def __post_init__(self) -> None:
        check_decoding(self.decode)

    @property
    def width(self) -> int:
        """The most indices of a solution."""
        triangles = 2 * self.max_points - 5
        return 3 * triangles if self.task == "delaunay" else self.max_points + 1

    def describe(self) -> dict[str, Any]:
        own = {"task": self.task, "task_name": "points", "target_kind": self.task}
        return own | {
            "max_points": self.max_points,
            "decode": self.decode.model_dump(mode="json"),
            "confidence": None,
        }

    def signatures(self, rows: int | None = None) -> dict[str, Any]:
        @signature(
            tf.TensorSpec([rows, self.max_points, 2], tf.float32, "points"),
            tf.TensorSpec([rows], tf.int32, "count"),
        )
        def solve(points: Tensor, count: Tensor) -> Outputs:
            outputs = self(points, count)
            return {
                "indices": tf.reshape(outputs["indices"], [rows or -1, self.width]),
                "score": tf.reshape(outputs["score"], [rows or -1]),
            }

        return {"serving_default": solve}

    def device_signatures(self) -> dict[str, Any]:
        return self.signatures(rows=1)

    def __call__(self, points: Tensor, count: Tensor) -> dict[str, Tensor]:
        """Solve `points` [batch, max_points, 2], of which each row has `count` [batch].

        "indices" [batch, width] count from 1 and are padded with 0. A row gets none, and the
        "score" IMPOSSIBLE, if its count is out of range or one of its points is not finite.
        """
        task = self.task
        inputs, usable = self._inputs(points, count)
        memory = self.model.encode(inputs)
        specials = tf.zeros_like(count)[:, None] + tf.range(FIRST_POINT)
        rule = _CONSTRAINTS[task](tf.concat([specials, inputs["source_words"]], 1))
        beams = self.decode.beams
        search = BeamSearch(beams, self.width, self.decode.length_penalty, [rule])
        step, state = self.model.stepper(memory, beams, self.width + 1)
        found = search(step, state, usable, n_best=beams if task == "tsp" else 1)

        # [batch, beams, width], with -1 after the end
        positions = tf.maximum(found.words[..., : self.width] - FIRST_POINT, -1)
        best = tf.zeros_like(count)
        if task == "tsp":
            cloud = Cloud.of(inputs["source_points"], memory.source.mask)
            lengths = _tour_lengths(cloud, positions)
            lengths = tf.where(is_possible(found.scores), lengths, -IMPOSSIBLE)
            best = tf.argmin(lengths, 1, tf.int32)
        indices = pick(positions, best[:, None])[:, 0] + 1
        if task == "delaunay":
            indices = _ascending_triples(indices)
        else:
            indices = _from_smallest(indices, closed=task == "hull")
        return {
            "indices": tf.reshape(indices, [-1, self.width]),
            "score": pick(found.scores, best[:, None])[:, 0],
        }

    def _inputs(self, points: Tensor, count: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        """The model's inputs, and which rows are usable. Padding is cut, so it costs no time."""
        inside = tf.range(self.max_points) < count[:, None]
        finite = tf.reduce_all(tf.abs(points) <= tf.float32.max, -1)
        usable = (count >= FEWEST_POINTS) & (count <= self.max_points)
        usable &= tf.reduce_all(finite | ~inside, 1)
        count = tf.where(usable, count, 0)
        positions = tf.range(tf.maximum(tf.reduce_max(count), 1))
        mask = positions < count[:, None]
        inputs = {
            "source_points": tf.where(mask[..., None], tf.gather(points, positions, axis=1), 0.0),
            "source_words": tf.where(mask, FIRST_POINT + positions, 0),
        }
        return inputs, usable


def _tour_lengths(cloud: Cloud, positions: Tensor) -> Tensor:
    """[batch, beams]. Padding stands at the start, which closes each tour."""
    stops = tf.maximum(tf.where(positions < 0, positions[..., :1], positions), 0)
    x, y = (pick(part[:, 0], stops) for part in cloud.points)
    return tf.reduce_sum(Vector(x[..., 1:] - x[..., :-1], y[..., 1:] - y[..., :-1]).length(), -1)


def _from_smallest(indices: Tensor, closed: bool) -> Tensor:
    """The same cycle as the paper writes it: from its smallest index, and back to that."""
    slots = tf.range(indices.shape[1])
    size = tf.reduce_sum(tf.cast(indices > 0, tf.int32), 1, keepdims=True) - int(closed)
    start = tf.argmin(tf.where(indices > 0, indices, tf.int32.max), 1, tf.int32)
    turned = pick(indices, (start[:, None] + slots) % tf.maximum(size, 1))
    return tf.where(slots <= size, turned, 0)


def _ascending_triples(indices: Tensor) -> Tensor:
    """The same triangles, each with its indices ascending."""
    triples = tf.reshape(indices, [-1, indices.shape[1] // 3, 3])
    low, high = tf.reduce_min(triples, -1), tf.reduce_max(triples, -1)
    return tf.stack([low, tf.reduce_sum(triples, -1) - low - high, high], -1)
