"""Models in `.keras` files."""

import zipfile
from pathlib import Path
from typing import Any

import keras

import keras_copy.models.text_model
import keras_copy.points.model  # noqa: F401  (registers the classes with Keras)
from keras_copy.artifacts import PathLike, atomic_file
from keras_copy.errors import InputError
from keras_copy.models.copy_model import CopyModel, transfer_weights


def save_model(model: CopyModel, path: PathLike) -> None:
    """Write the model, without its optimiser, whole or not at all."""
    bare = type(model).from_config(model.get_config())
    bare.build()
    transfer_weights(model, bare)
    with atomic_file(path) as scratch:
        bare.save(scratch)


def load_model(path: PathLike) -> Any:
    """Read a `.keras` file. A model with a head of your own imports that head's module."""
    if not Path(path).is_file():
        raise InputError(f"{path} does not exist. Train a model first.")
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not a whole .keras file. Copy or train it again.")
    return keras.saving.load_model(path, compile=False)
