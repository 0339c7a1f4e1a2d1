"""Measurements of points that do not change when the set is moved, turned or scaled."""

import math
from typing import NamedTuple

from keras import ops

from keras_copy.ops.tensors import Tensor

_TINY = 1e-12
_NEAREST = 0.01  # distances below this many spacings look alike


class Vector(NamedTuple):
    """Points or directions. The two parts broadcast as tensors do."""

    x: Tensor
    y: Tensor

    def __sub__(self, other: "Vector") -> "Vector":
        return Vector(self.x - other.x, self.y - other.y)

    def length(self) -> Tensor:
        return ops.sqrt(self.x * self.x + self.y * self.y)

    def expand(self, axis: int) -> "Vector":
        return Vector(ops.expand_dims(self.x, axis), ops.expand_dims(self.y, axis))

    def average(self, weights: Tensor) -> "Vector":
        """The weighted mean over the last axis, which is kept. The origin if no weight is given."""
        total = ops.maximum(ops.sum(weights, -1, keepdims=True), 1.0)
        return Vector(*(ops.sum(part * weights, -1, keepdims=True) / total for part in self))


class Cloud(NamedTuple):
    """A batch of sets, centred and scaled to a root-mean-square radius of 1."""

    points: Vector  # [batch, 1, positions], zero at padding
    present: Tensor  # float [batch, 1, positions]
    density: Tensor  # [batch, 1, 1]: 1 / the usual spacing of the points

    @classmethod
    def of(cls, points: Tensor, mask: Tensor) -> "Cloud":
        """From `points` [batch, positions, 2], of which those outside `mask` are ignored."""
        present = ops.expand_dims(ops.cast(mask, "float32"), 1)
        raw = Vector(points[..., 0], points[..., 1]).expand(1)
        x, y = (part * present for part in raw - raw.average(present))
        # In two stages, so that no square overflows or vanishes.
        extent = ops.max(ops.maximum(ops.abs(x), ops.abs(y)), -1, keepdims=True) + 1e-30
        x, y = x / extent, y / extent
        count = ops.maximum(ops.sum(present, -1, keepdims=True), 1.0)
        radius = ops.sqrt(ops.sum(x * x + y * y, -1, keepdims=True) / count + _TINY)
        return cls(Vector(x / radius, y / radius), present, ops.sqrt(count))

    def pairs(self) -> tuple[Vector, Tensor]:
        """From each point to each, and whether that is another real one: [batch, from, to]."""
        column = Vector(*(ops.swapaxes(part, 1, 2) for part in self.points))
        index = ops.arange(ops.shape(self.present)[2])
        others = self.present * ops.cast(ops.not_equal(index[:, None], index[None]), "float32")
        return self.points - column, others

    def distance(self, vector: Vector) -> list[Tensor]:
        """A length on two scales: that of the whole set, and that of neighbours."""
        length = vector.length()
        return [length, ops.log(self.spacings(length))]

    def spacings(self, length: Tensor) -> Tensor:
        return length * self.density + _NEAREST


def turn(start: Vector, end: Vector) -> list[Tensor]:
    """The anticlockwise angle between two directions, its sine and its cosine; 0 if one is null."""
    cross = start.x * end.y - start.y * end.x
    dot = start.x * end.x + start.y * end.y + _TINY
    norm = ops.sqrt(cross * cross + dot * dot + _TINY)
    return [ops.arctan2(cross, dot), cross / norm, dot / norm]


def corner(at: Vector, one: Vector, other: Vector) -> Tensor:
    """A triangle's angle `at` one of its corners, in half turns."""
    return ops.abs(turn(one - at, other - at)[0]) / math.pi
