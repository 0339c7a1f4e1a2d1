"""Opening an export with the engine that it needs."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from keras_copy.errors import InputError
from keras_copy.storage.files import PathLike
from serving.runtime import EngineName
from serving.runtime.metadata import read_metadata
from serving.runtime.predictor import Predictor

if TYPE_CHECKING:
    from serving.runtime.hybrid import HybridEngine
    from serving.runtime.session import SessionEngine


def load(
    path: PathLike, decode: Mapping[str, Any] | None = None, engine: EngineName = "auto"
) -> Predictor:
    """Open a SavedModel folder, a `.tflite` file, or the served version of a run folder.

    `decode` holds `DecodeSettings` to change. A SavedModel's weights are then traced again.
    With the `engine` "auto", a folder answers from its TFLite file if it has one, and imports
    TensorFlow only for what that file cannot do.
    """
    if Path(path, "serving").is_dir():
        from serving.repository import resolve

        path = resolve(path)
    path, metadata = Path(path), read_metadata(path)
    if engine not in get_args(EngineName):
        raise InputError(f"engine is {engine!r}. Choose {', '.join(get_args(EngineName))}.")
    if decode and (engine == "litert" or not path.is_dir()):
        raise InputError(
            f"The search of {path} is fixed in LiteRT. Give the run folder with the engine auto, "
            "or convert again."
        )
    if decode:
        from serving.export.retracing import RetracedEngine

        retraced = RetracedEngine(path, metadata, decode)
        return Predictor(retraced, retraced.metadata)
    if path.is_dir():
        return Predictor(open_folder(path, engine), metadata)
    if engine == "tensorflow":
        raise InputError(f"{path} is a TFLite file, which LiteRT runs. Give the run folder.")
    from serving.runtime.litert import LiteRtEngine

    return Predictor(LiteRtEngine(path, metadata), metadata)


def open_folder(folder: Path, engine: EngineName) -> "SessionEngine | HybridEngine":
    """The engine of a SavedModel."""
    from serving.runtime.hybrid import HybridEngine, has_tflite_copy

    if engine != "tensorflow" and has_tflite_copy(folder):
        return HybridEngine(
            folder, partial(_open_session if engine == "auto" else _refuse, folder.resolve())
        )
    if engine == "litert":
        raise InputError(
            f"{folder} has no TFLite file of a text model. Choose the engine auto, or export with "
            "export.tflite=true."
        )
    return _open_session(folder)


def _open_session(folder: Path) -> "SessionEngine":
    import tensorflow as tf

    from serving.runtime.session import SessionEngine

    try:
        return SessionEngine(folder)
    except (OSError, RuntimeError, tf.errors.OpError) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{folder} cannot be loaded ({reason}). Export it again.") from None


def _refuse(folder: Path) -> "SessionEngine":
    raise InputError("Attention and keywords need TensorFlow. Choose the engine auto.")
