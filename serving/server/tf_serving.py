"""Config files and the command line for `tensorflow_model_server`. Imports no TensorFlow."""

import math
import os
import shutil
from pathlib import Path

from keras_copy.errors import InputError
from keras_copy.storage.files import PathLike, atomic_file
from serving.server.settings import ModelChoice, ServerSettings

BINARY = "tensorflow_model_server"
MODEL_CONFIG = "models.config"
BATCHING_CONFIG = "batching.config"
MIN_BATCH_ROWS = 3
"""The rows of an export's warm-up requests. A version that refuses them does not load."""


def model_config(base_path: PathLike, choice: ModelChoice) -> str:
    """A `ModelServerConfig` in text format, for the repository that the server sees there."""
    if choice.versions:
        policy = "specific { " + " ".join(f"versions: {v}" for v in choice.versions) + " }"
    else:
        policy = f"latest {{ num_versions: {choice.latest} }}"
    lines = [
        f"name: {_quote(choice.name)}",
        f"base_path: {_quote(base_path)}",
        'model_platform: "tensorflow"',
        f"model_version_policy {{ {policy} }}",
        *(f"version_labels {{ key: {_quote(k)} value: {v} }}" for k, v in choice.labels.items()),
    ]
    body = "".join(f"    {line}\n" for line in lines)
    return f"model_config_list {{\n  config {{\n{body}  }}\n}}\n"


def batching_config(settings: ServerSettings) -> str:
    """`BatchingParameters` in text format.

    Large requests are not split, because the parts' outputs would differ in width. Padding lets
    point sets of different sizes share a batch; their models ignore what lies past `count`.
    The queue is counted in batches, so it gets enough of them for `max_pending` requests of a row.
    """
    rows = max(settings.batch_rows, MIN_BATCH_ROWS)
    return (
        f"max_batch_size {{ value: {rows} }}\n"
        "batch_timeout_micros { value: 1000 }\n"
        f"max_enqueued_batches {{ value: {math.ceil(settings.max_pending / rows)} }}\n"
        "num_batch_threads { value: 2 }\n"
        "pad_variable_length_inputs: true\n"
    )


def write_configs(
    folder: PathLike, base_path: PathLike, choice: ModelChoice, settings: ServerSettings
) -> None:
    files = {
        MODEL_CONFIG: model_config(base_path, choice),
        BATCHING_CONFIG: batching_config(settings),
    }
    for name, content in files.items():
        with atomic_file(Path(folder) / name) as scratch:
            scratch.write_text(content, encoding="ascii")


def command(folder: PathLike, settings: ServerSettings) -> list[str]:
    """Starts the server on the files that `write_configs` put in `folder`."""
    binary = shutil.which(BINARY)
    if binary is None:
        raise InputError(
            f"{BINARY} is not on PATH. Install it, use --write-config for its Docker image, or "
            "leave out --stock for the embedded server."
        )
    return [
        binary,
        f"--port={settings.port}",
        f"--rest_api_port={settings.rest_port}",
        f"--model_config_file={Path(folder) / MODEL_CONFIG}",
        "--allow_version_labels_for_unavailable_models=true",
        "--enable_batching=true",
        f"--batching_parameters_file={Path(folder) / BATCHING_CONFIG}",
    ]


def _quote(text: PathLike) -> str:
    """A string literal of the text format, with every byte that is not plain in octal."""
    plain = bytes(range(32, 127)).translate(None, b'"\\')
    return '"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in os.fsencode(text)) + '"'
