"""What a model sees of the points, and of those that it has chosen so far."""

from typing import Any

from keras import ops

from keras_copy.layers.base import Block, Linear, Source, register
from keras_copy.layers.embedders import Embedder, History
from keras_copy.ops.tensors import Inputs, Tensor, matches
from keras_copy.tasks.points.geometry import Cloud, Vector, corner, turn
from keras_copy.tasks.points.point_settings import PointTaskName

_PAIR_SIZE = 16
_POINTER_FEATURES = 8
_ROUNDING = 1e-5
_FALLOFF = 3  # a neighbour's weight falls with this power of its distance
_WRITTEN, _FIRST, _ANGLE, _EDGES = range(4)  # along the last axis of a tally


@register
class CoordinateEmbedder(Embedder):
    """The paper's: the encoder reads coordinates, and the decoder those of its last choice."""

    def __init__(self, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.widen = Linear(size)

    def call(self, inputs: Inputs, training: bool = False) -> Tensor:
        return self.widen(inputs["source_points"])

    def feed(
        self, history: History, inputs: Inputs, source: Source, training: bool = False
    ) -> tuple[Tensor, None]:
        last = ops.cast(matches(history.recent[..., 0], source.words), "float32")
        # Before the first choice this is zero, which no point's vector is.
        return ops.matmul(last, self(inputs)), None


@register
class Comparison(Block):
    """A residual layer in which each candidate sees its neighbours, and the whole field."""

    def __init__(self, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.own, self.near = Linear(size, use_bias=False), Linear(size, use_bias=False)
        self.whole, self.out = Linear(size), Linear(size, use_bias=False)

    def call(self, states: Tensor, in_play: Tensor, neighbours: Tensor) -> Tensor:
        """`states` [batch, steps, positions, size]; weights [..., 1] and [..., positions]."""
        near = self.near(ops.matmul(neighbours, states))
        whole = ops.expand_dims(self.whole(_pool(states, in_play)), 2)
        return states + self.out(ops.relu(self.own(states) + near + whole))


@register
class GeometryEmbedder(Embedder):
    """Describes each point by distances and angles, so that position, turn and scale drop out.

    For the encoder, a small network looks from each point at every other. At each step, another
    looks at every candidate from the last choices, the first one and the centre, and gives the
    pointer its features. No measurement ranks the candidates: that is learned.
    """

    def __init__(self, task: PointTaskName, size: int = 48, depth: int = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.task = task
        self.pair = Linear(_PAIR_SIZE)
        self.measured, self.encoded = Linear(size, use_bias=False), Linear(size, use_bias=False)
        self.progress = Linear(size)
        self.comparisons = [Comparison(size) for _ in range(depth)]
        self.narrow = Linear(_POINTER_FEATURES, use_bias=False)

    def call(self, inputs: Inputs, training: bool = False) -> Tensor:
        cloud = _cloud(inputs)
        towards, others = cloud.pairs()
        inwards = Vector(*(-ops.swapaxes(part, 1, 2) for part in cloud.points))
        views = self.pair(ops.stack([*cloud.distance(towards), *turn(inwards, towards)], -1))
        radius = inwards.length()
        rim = ops.max(radius, 1, keepdims=True)
        return ops.concatenate(
            [_pool(views, ops.expand_dims(others, -1)), radius, rim - radius], -1
        )

    def tally(self, recent: Tensor, index: Tensor, inputs: Inputs) -> Tensor:
        """Whether a point is written, and is the first. For triangles, also the angle that they
        cover at it, and its row of edges: +1 out and -1 in, so that shared edges cancel."""
        chosen = _chosen(recent, inputs)
        marks = [chosen[0], chosen[0] * _flag(ops.equal(index, 1))]
        if self.task != "delaunay":
            return ops.stack(marks, -1)
        c, b, a = (one * _flag(ops.equal(index % 3, 0)) for one in chosen)
        at_a, at_b, at_c = (_cloud(inputs).points.average(one) for one in (a, b, c))
        angle = a * corner(at_a, at_b, at_c) + b * corner(at_b, at_c, at_a)
        angle += c * corner(at_c, at_a, at_b)
        edges = ops.matmul(ops.stack([a, b, c], -1), ops.stack([b - c, c - a, a - b], -2))
        return ops.concatenate([ops.stack([*marks, angle], -1), edges], -1)

    def tally_shape(self, positions: Tensor) -> tuple[Tensor, ...]:
        return positions, _EDGES + positions if self.task == "delaunay" else _ANGLE

    def feed(
        self, history: History, inputs: Inputs, source: Source, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        cloud, chosen = _cloud(inputs), _chosen(history.recent, inputs)
        first = history.written[..., _FIRST]
        left = cloud.present - ops.minimum(history.written[..., _WRITTEN], 1.0)
        # A triangulation may come back to any point, and a cycle only to its first.
        in_play = ops.maximum(cloud.present, left) if self.task == "delaunay" else left + first
        towards, others = cloud.pairs()
        pull = (others * cloud.spacings(towards.length()) ** -_FALLOFF)[:, None]
        pull *= in_play[:, :, None]  # [batch, steps, positions, positions]
        crowding = ops.sum(pull, -1) + 1e-4
        neighbours = pull / ops.expand_dims(crowding, -1)

        measures = [left, first, *chosen, ops.log(crowding) / _FALLOFF]
        measures += _geometry(cloud, chosen, first, left, neighbours)
        if self.task == "delaunay":
            measures += _front(history.written, chosen)
        progress = self.progress(self._progress(history, cloud, left))
        states = self.measured(ops.stack(measures, -1)) + progress[:, :, None]
        states += self.encoded(source.states)[:, None]
        in_play = ops.expand_dims(in_play, -1)
        for compare in self.comparisons:
            states = compare(states, in_play, neighbours)
        summary = ops.concatenate([_pool(states, in_play), progress], -1)
        return summary, self.narrow(states)

    def _progress(self, history: History, cloud: Cloud, left: Tensor) -> Tensor:
        """[batch, steps, n]: how far the output has come."""
        count = ops.sum(left, -1, keepdims=True)
        parts = [count / cloud.density**2, 1 / (1 + count)]
        parts += [_flag(ops.equal(history.index, step)) for step in range(2)]
        if self.task == "delaunay":
            parts += [_flag(ops.equal(history.index % 3, phase)) for phase in range(3)]
        return ops.concatenate(parts, -1)


def _geometry(
    cloud: Cloud, chosen: list[Tensor], first: Tensor, left: Tensor, neighbours: Tensor
) -> list[Tensor]:
    """Each candidate's distances and angles. A point not yet chosen stands at the centre."""
    here = cloud.points
    last, second, third, start, rest = (here.average(one) for one in (*chosen, first, left))
    # At first that mean is the centre but for rounding, which would give it a direction.
    rest = Vector(*(part * ops.cast(rest.length() > _ROUNDING, "float32") for part in rest))
    centre = last - last  # TFLite's converter folds a product with 0, and loses its shape
    nearby = Vector(*(ops.sum(neighbours * part[:, None], -1) for part in here))
    measures = [here.length() - anchor.length() for anchor in (centre, last, third)]
    for anchor in (last, second, start, rest, nearby):
        measures += cloud.distance(here - anchor)
    for anchor in (centre, second, start, rest):
        measures += turn(anchor - last, here - last)
    for anchor in (second, start, nearby):
        measures += turn(anchor - here, last - here)
    return measures


def _front(tally: Tensor, chosen: list[Tensor]) -> list[Tensor]:
    """How each candidate lies in the triangles written so far."""
    edges = tally[..., _EDGES:]
    to_chosen = [ops.sum(edges * one[:, :, None], -1) for one in chosen]
    return [tally[..., _ANGLE], ops.sum(ops.abs(edges), -1) / 2, *to_chosen]


def _cloud(inputs: Inputs) -> Cloud:
    return Cloud.of(inputs["source_points"], inputs["source_words"] > 0)


def _chosen(recent: Tensor, inputs: Inputs) -> list[Tensor]:
    """The last three choices, newest first, each one-hot [batch, steps, positions] or zero."""
    words = ops.where(inputs["source_words"] > 0, inputs["source_words"], -1)
    return [ops.cast(matches(recent[..., age], words), "float32") for age in range(3)]


def _flag(condition: Tensor) -> Tensor:
    return ops.cast(condition, "float32")[..., None]


def _pool(states: Tensor, weights: Tensor) -> Tensor:
    """The largest value over the third axis where `weights` is 1, or 0 if that is larger."""
    return ops.relu(ops.max(states * weights, 2))
