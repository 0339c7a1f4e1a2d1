"""Writing a SavedModel that TensorFlow Serving can load."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from keras_copy.errors import InputError
from keras_copy.settings import DecodeSettings
from keras_copy.storage.files import PathLike, atomic_directory
from keras_copy.storage.model_files import save_model
from keras_copy.tasks.graph import Graph, signature
from keras_copy.tasks.text_graph import SOURCE
from serving.export.op_check import check_ops
from serving.export.warmup import write_warmup
from serving.runtime.metadata import EXTRA, KERAS_FILE, METADATA_NAME, metadata_json


def export_saved_model(
    model: keras.Model,
    path: PathLike,
    decode: DecodeSettings | None = None,
    about: Mapping[str, Any] | None = None,
    dev: Sequence[tuple[str, str]] | None = None,
    must_pass: Sequence[tuple[str, str]] = (),
) -> None:
    """Export from raw input to finished output. `about` is JSON that the export carries along.

    The SavedModel is checked, and holds its warm-up requests and the model that it came from.
    With `dev`, it first does to `model` what `keras_copy.calibrate` does, in less time.
    """
    graph = model.graph(decode, about)
    if dev is not None:
        graph.calibrate(dev, must_pass)
    about = {**(about or {}), **graph.describe()}
    path = Path(path)
    replaceable = path.is_dir() and ((path / "saved_model.pb").exists() or not any(path.iterdir()))
    if path.exists() and not replaceable:
        raise InputError(f"{path} exists and is not a SavedModel. Export to a new folder.")
    with atomic_directory(path) as folder:
        save_graph(model, signatures_of(graph, about), folder)
        check_ops(folder)
        write_warmup(folder)
        save_model(model, folder / KERAS_FILE)
        (folder / EXTRA / METADATA_NAME).write_text(metadata_json(about), encoding="utf-8")


def signatures_of(graph: Graph, about: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the graph, and one that tells a client of the export."""
    text = metadata_json(about)
    tell = signature(SOURCE)(lambda source: {"json": tf.fill(tf.shape(source), text)})
    return graph.signatures() | {"about": tell}


def save_graph(model: keras.Model, signatures: Mapping[str, Any], folder: PathLike) -> None:
    # Only the variables are attached. With the Keras model itself, a Session cannot find them.
    root = tf.Module()
    root.weights = [weight.value for weight in model.weights]
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(root, str(folder), dict(signatures), options)
