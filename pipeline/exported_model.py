"""What a SavedModel folder says about itself, read without TensorFlow."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import keras_copy
from keras_copy.storage.files import PathLike
from pipeline.own_heads import locate_head
from serving.repository import resolve
from serving.runtime.metadata import KERAS_FILE, TFLITE_FILE, read_metadata


@dataclass(frozen=True)
class ExportedModel:
    """A SavedModel, whether a run's candidate or a served version."""

    folder: Path

    @classmethod
    def find(cls, path: PathLike) -> Self:
        """The served version of a run folder or repository, or the SavedModel at `path`."""
        return cls(resolve(path))

    @cached_property
    def metadata(self) -> dict[str, Any]:
        return read_metadata(self.folder)

    @property
    def keras_file(self) -> Path:
        return self.folder / KERAS_FILE

    @cached_property
    def model(self) -> Any:
        """The Keras model, which takes TensorFlow to load."""
        self.find_own_head()
        return keras_copy.load_model(self.keras_file)

    @property
    def tflite_file(self) -> Path:
        return self.folder / TFLITE_FILE

    @property
    def id(self) -> str:
        """The same for every export of the same weights with the same settings."""
        return self.metadata.get("id") or str(self.folder.resolve())

    @property
    def architecture(self) -> dict[str, Any]:
        """The config sections that a run must share to start from these weights."""
        return self.metadata.get("architecture", {})

    def find_own_head(self) -> None:
        """Before `keras_file` is loaded: let a user's head be imported from the current folder."""
        locate_head(self.architecture.get("model", {}).get("mechanism", ""))
