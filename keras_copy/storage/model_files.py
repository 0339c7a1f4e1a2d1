"""Models in `.keras` files."""

import importlib
import json
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras

from keras_copy.errors import InputError
from keras_copy.storage.files import PathLike, atomic_file, local_path

_MODELS = ("text_model", "extraction.tagger.model", "points.model")
"""Keras finds a class by its name once its module has been imported."""
_MOST_CONFIG_BYTES = 1 << 28
_KERAS_PARTS = (
    "keras", "keras.constraints", "keras.initializers", "keras.layers", "keras.regularizers",
    "keras.src.models.functional",
)  # fmt: skip
_RUN_CODE = ("FlaxLayer", "JaxLayer", "Lambda", "TFSMLayer", "TorchModuleWrapper")


def save_model(model: keras.Model, path: PathLike) -> None:
    """Write the model, without its optimiser, whole or not at all."""
    bare = type(model).from_config(model.get_config())
    bare.build()
    bare.set_weights(model.get_weights())
    with atomic_file(path) as scratch:
        bare.save(scratch)


def load_model(path: PathLike) -> Any:
    """Read a `.keras` file, and run no code that the file brings.

    A model with a head of your own imports that head's module, if `check_stored_head` allows it.
    """
    if not local_path(path, "The model").is_file():
        raise InputError(f"{path} does not exist. Train a model first.")
    if Path(path).suffix != ".keras":  # By any other name, Keras would read another format.
        raise InputError(f"{path} does not end in .keras. Give a run's model.keras.")
    for module in _MODELS:
        importlib.import_module(f"keras_copy.tasks.{module}")
    try:
        _check_classes(path)
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(
            f"{path} is not a whole .keras file ({reason}). Copy or train it again."
        ) from error


def _check_classes(path: PathLike) -> None:
    """Keras's safe mode still imports some packages, and calls Keras's own functions, by name."""
    with zipfile.ZipFile(path) as archive, archive.open("config.json") as file:
        config = dict(json.loads(file.read(_MOST_CONFIG_BYTES))) | {"compile_config": None}
    registered = keras.saving.get_registered_object
    for part in _objects(config):
        name, module = part["class_name"], part.get("module")
        if name == "function":
            known = registered(part["config"]) is not None
        elif found := registered(part.get("registered_name")):
            known = found.__name__ == name
        elif name.startswith("__"):
            known = name in ("__keras_tensor__", "__tuple__")
        else:
            known = module in _KERAS_PARTS and name not in _RUN_CODE
        if not known:
            raise InputError(
                f"{path} holds a {name} from {module}, which could run code. If it is your own, "
                "register it with keras.saving.register_keras_serializable before loading."
            )


def _objects(config: Any) -> Iterator[dict[str, Any]]:
    """Everything in `config` that Keras would turn into an object."""
    if isinstance(config, dict):
        if "class_name" in config:
            yield config
        config = list(config.values())
    if isinstance(config, list):
        for value in config:
            yield from _objects(value)
