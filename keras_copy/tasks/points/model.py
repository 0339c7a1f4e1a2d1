"""The Pointer Network for point sets, which carries its task and settings with it."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np

from keras_copy.layers.base import register
from keras_copy.models.assembly import make_decoder, make_encoder, make_head
from keras_copy.models.copy_model import CopyModel
from keras_copy.ops.tensors import Inputs
from keras_copy.settings import DecodeSettings, ModelSettings
from keras_copy.storage import migrations
from keras_copy.storage.files import check_version
from keras_copy.tasks.points.examples import FIRST_POINT, make_example
from keras_copy.tasks.points.graph import PointGraph
from keras_copy.tasks.points.point_embedders import CoordinateEmbedder, GeometryEmbedder
from keras_copy.tasks.points.point_settings import PointSettings, PointTaskName, check_architecture

FORMAT_VERSION = 1


@register
class PointModel(CopyModel):
    """A `CopyModel` whose words are the positions of "source_points" [batch, positions, 2]."""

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

    def graph(self, decode: DecodeSettings | None, about: Mapping[str, Any]) -> PointGraph:
        """For sets of up to `about["max_points"]`."""
        return PointGraph(self, self.task, decode or DecodeSettings(), about["max_points"])

    def example_batch(self) -> Inputs:
        return {name: x[None] for name, x in make_example(np.eye(3, 2), np.arange(3)).items()}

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
        config = migrations.model(config)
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
