"""What an export says about itself. Imports no TensorFlow.

A SavedModel has it in `assets.extra`. A TFLite file has it in a zip archive after the flatbuffer,
where TFLite's own metadata tools put their files.
"""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keras_copy.errors import InputError
from keras_copy.storage import migrations
from keras_copy.storage.files import PathLike, check_version, local_path, read_json
from keras_copy.tasks.editing.rules import EditingRules
from keras_copy.tasks.editing.segments import describe_splitting

FORMAT_VERSION = 1
EXTRA = Path("assets.extra")
METADATA_NAME = "keras-copy.json"
KERAS_FILE = EXTRA / "model.keras"
TFLITE_FILE = EXTRA / "model.tflite"


def metadata_json(metadata: Mapping[str, Any]) -> str:
    return json.dumps({**metadata, "format_version": FORMAT_VERSION}, ensure_ascii=False)


def append_metadata(path: Path, metadata: Mapping[str, Any]) -> None:
    """Add `metadata` to a TFLite file."""
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(zipfile.ZipInfo(METADATA_NAME), metadata_json(metadata))


def read_metadata(path: PathLike) -> dict[str, Any]:
    """The description of a SavedModel folder or a TFLite file."""
    path = local_path(path, "The model")
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a SavedModel folder or a .tflite file.")
    if path.is_dir():
        if not (path / EXTRA / METADATA_NAME).exists():
            raise InputError(f"{path} is not a SavedModel that keras-copy exported.")
        return migrated(read_json(path / EXTRA / METADATA_NAME, FORMAT_VERSION))
    try:
        with zipfile.ZipFile(path) as archive:
            metadata = json.loads(archive.read(METADATA_NAME))
    except (zipfile.BadZipFile, KeyError, ValueError):
        raise InputError(
            f"{path} is not a whole TFLite file from keras-copy. Give a run folder, a SavedModel "
            "or the model.tflite of a run."
        ) from None
    check_version(metadata.pop("format_version", None), FORMAT_VERSION, str(path))
    return migrated(metadata)


def takes_text(metadata: Mapping[str, Any]) -> bool:
    """Whether its input is strings, and not sets of points."""
    return "text" in metadata


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """In today's format."""
    return migrations.metadata(stored, lambda x: describe_splitting(EditingRules.from_config(x)))
