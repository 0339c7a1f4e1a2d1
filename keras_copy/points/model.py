"""The Pointer Network for point sets, which carries its task and settings with it."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_copy.artifacts import check_version
from keras_copy.assembly import make_decoder, make_encoder, make_head
from keras_copy.layers.base import Tensor, register
from keras_copy.layers.decoders import State
from keras_copy.layers.embedders import History, Inputs
from keras_copy.model import CopyModel, Memory
from keras_copy.points.embedders import CoordinateEmbedder, GeometryEmbedder, PointEmbedder
from keras_copy.points.records import FIRST_POINT, make_example
from keras_copy.points.settings import PointSettings, PointTaskName, check_architecture
from keras_copy.search.beam import Step
from keras_copy.search.candidates import Candidates
from keras_copy.settings import ModelSettings

FORMAT_VERSION = 1


@register
class PointModel(CopyModel):
    """A `CopyModel` whose words are the positions of "source_points" [batch, positions, 2]."""

    embedder: PointEmbedder

    def __init__(
        self, task: PointTaskName, points: PointSettings, settings: ModelSettings, **kwargs: Any
    ) -> None:
        check_architecture(task, settings)
        super().__init__(
            GeometryEmbedder(task, points.size, points.layers)
            if points.features == "geometry"
            else CoordinateEmbedder(settings.embedding_size),
            make_encoder(settings, ordered=points.order == "given"),
            make_decoder(settings),
            make_head(settings, FIRST_POINT),
            settings.selective_read,
            **kwargs,
        )
        self.task, self.points, self.settings = task, points, settings

    def example_batch(self) -> Inputs:
        return {name: x[None] for name, x in make_example(np.eye(3, 2), np.arange(3)).items()}

    def stepper(self, memory: Memory, beams: int, steps: int) -> tuple[Step, State]:  # type: ignore[override]
        """As `CopyModel`'s, but `History.written` sums the embedder's tallies."""
        source, links = memory.source, self.head.links(memory.source)

        def step(feed: Tensor, state: State, index: Tensor) -> tuple[Candidates, State]:
            recent = ops.concatenate([feed[..., None], state["recent"][..., :-1]], -1)
            number = ops.zeros_like(feed) + index
            written = state["written"] + self.embedder.tally(recent, number, memory.inputs)
            fed = CopyModel._feed(self, History(recent, written, number), memory, False)
            readout, core = self._step(memory, *fed, feed, state["core"], index, False)
            scores = self.head(readout, source, memory.head_keys)
            following = {"core": core, "recent": recent, "written": written}
            return self.head.candidates(scores, source, links), following

        rows, positions = ops.shape(source.words)
        recent = ops.zeros((rows, beams, self.embedder.window), "int32")
        written = ops.zeros((rows, beams, *self.embedder.tally_shape(positions)))
        return step, {
            "core": self._start(memory, beams, steps),
            "recent": recent,
            "written": written,
        }

    def _feed(self, history: History, memory: Memory, training: bool) -> tuple[Tensor, Tensor]:
        """For teacher forcing, where the second axis holds the steps."""
        tallies = self.embedder.tally(history.recent, history.index, memory.inputs)
        return super()._feed(history._replace(written=ops.cumsum(tallies, 1)), memory, training)

    def get_config(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "format_version": FORMAT_VERSION,
            "task": self.task,
            "points": self.points.model_dump(),
            "settings": self.settings.model_dump(),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "PointModel":
        check_version(config.get("format_version"), FORMAT_VERSION, "This model")
        points, settings = PointSettings(**config["points"]), ModelSettings(**config["settings"])
        return cls(config["task"], points, settings, name=config["name"])


def build_point_model(
    task: PointTaskName, points: PointSettings, settings: ModelSettings, seed: int = 0
) -> PointModel:
    """A model with fresh weights. `seed` sets Python's, NumPy's and TensorFlow's global seeds."""
    keras.utils.set_random_seed(seed)
    model = PointModel(task, points, settings)
    model.build()
    return model
