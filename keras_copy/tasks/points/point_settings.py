"""Typed settings for models of point sets. Imports no TensorFlow."""

from typing import Literal

from pydantic import Field

from keras_copy.errors import InputError
from keras_copy.settings import DecodeSettings, ModelSettings, Settings

PointTaskName = Literal["hull", "delaunay", "tsp"]


class PointSettings(Settings):
    """What a model sees of the points, and in which order it learns to name them."""

    features: Literal["geometry", "coordinates"] = "geometry"
    """Distances and angles to the points chosen last, or bare coordinates as in the paper."""
    order: Literal["outside-in", "given"] = "outside-in"
    """Learn solutions anticlockwise from the outermost point, or in the order of the file."""
    size: int = Field(48, ge=1)
    """Width of the layers that compare the candidates of a step by their geometry."""
    layers: int = Field(2, ge=0)
    """How many such layers there are."""


def check_architecture(task: str, settings: ModelSettings) -> None:
    if settings.mechanism != "pointer":
        raise InputError(
            f"The task {task} needs the mechanism pointer, not {settings.mechanism}. "
            f"Start from --preset {task}."
        )


def check_decoding(decode: DecodeSettings) -> None:
    """Refuse the settings that only text has a use for."""
    for name in decode.model_dump(exclude_defaults=True, exclude={"beam", "length_penalty"}):
        raise InputError(f"decode.{name} is for text. Points take beam and length_penalty only.")
