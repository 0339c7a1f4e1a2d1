"""Keeping a run folder's model.tflite equal to its served version's. Imports no TensorFlow."""

import filecmp
import shutil
from pathlib import Path

from keras_copy.errors import InputError
from keras_copy.storage.files import PathLike, atomic_file
from pipeline.exported_model import ExportedModel
from serving.repository import Repository
from serving.runtime.metadata import read_metadata


def sync_device_model(run_folder: PathLike) -> None:
    """Copy the served version's TFLite file, or remove the old copy if that version has none."""
    current = Repository(Path(run_folder, "serving")).current()
    if current is None:
        return
    source, target = ExportedModel(current).tflite_file, Path(run_folder, "model.tflite")
    if not source.exists():
        # A file that the user has converted from this very version stays.
        if _id(target) != ExportedModel(current).id:
            target.unlink(missing_ok=True)
    elif not (target.exists() and filecmp.cmp(source, target, shallow=False)):
        with atomic_file(target) as scratch:
            shutil.copyfile(source, scratch)


def _id(tflite: Path) -> str | None:
    try:
        return read_metadata(tflite).get("id")
    except InputError:
        return None
