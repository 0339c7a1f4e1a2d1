"""Writing a SavedModel that TensorFlow Serving can load."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tensorflow as tf

from keras_copy.artifacts import PathLike, atomic_directory
from keras_copy.errors import InputError
from keras_copy.inference.calibrating import calibrate_with
from keras_copy.inference.writer import Writer
from keras_copy.models.copy_model import CopyModel
from keras_copy.models.text_model import TextModel
from keras_copy.saving import save_model
from keras_copy.settings import DecodeSettings
from keras_copy.structure.structure import schema_in_force
from serving.export.op_check import check_ops
from serving.export.signatures import search_graph, text_signatures
from serving.export.warmup import write_warmup
from serving.runtime.metadata import EXTRA, KERAS_FILE, METADATA_NAME, metadata_json


def export_saved_model(
    model: TextModel,
    path: PathLike,
    decode: DecodeSettings | None = None,
    about: Mapping[str, Any] | None = None,
    dev: Sequence[tuple[str, str]] | None = None,
) -> None:
    """Export raw strings to finished text. `about` is JSON that the export carries along.

    With `dev`, it first does to `model` what `keras_copy.calibrate` does, in less time.
    """
    writer = Writer(model, decode)
    search = search_graph(writer)
    if dev is not None:
        calibrate_with(lambda sources: search(sources, 1), writer, dev)
    about = describe(writer, about)
    write_saved_model(model, text_signatures(writer, about, search), path, about)


def describe(writer: Writer, about: Mapping[str, Any] | None) -> dict[str, Any]:
    """`about`, with the settings that the graph was made with, and what its confidence means."""
    settings = {"decode": writer.decode, "text": writer.model.text}
    dumps = {name: value.model_dump(mode="json") for name, value in settings.items()}
    confidence = writer.model.calibration.describe(writer.declining.min_confidence)
    if writer.habits:
        dumps["habits"] = asdict(writer.habits)
    schema = schema_in_force(writer.decode, writer.model.vocabulary)
    promises = {"confidence": confidence, "schema": schema.document if schema else None}
    return {"task": "text", **(about or {}), **dumps, **promises}


def write_saved_model(
    model: CopyModel, signatures: Mapping[str, Any], path: PathLike, about: Mapping[str, Any]
) -> None:
    """Write a checked SavedModel, with its warm-up requests and the model that it came from."""
    path = Path(path)
    replaceable = path.is_dir() and ((path / "saved_model.pb").exists() or not any(path.iterdir()))
    if path.exists() and not replaceable:
        raise InputError(f"{path} exists and is not a SavedModel. Export to a new folder.")
    with atomic_directory(path) as folder:
        save_graph(model, signatures, folder)
        check_ops(folder)
        write_warmup(folder)
        save_model(model, folder / KERAS_FILE)
        (folder / EXTRA / METADATA_NAME).write_text(metadata_json(about), encoding="utf-8")


def save_graph(model: CopyModel, signatures: Mapping[str, Any], folder: PathLike) -> None:
    # Only the variables are attached. With the Keras model itself, a Session cannot find them.
    root = tf.Module()
    root.weights = [weight.value for weight in model.weights]
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(root, str(folder), dict(signatures), options)
