"""Opening an export with the engine that it needs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keras_copy.artifacts import PathLike
from keras_copy.errors import InputError
from serving.runtime.metadata import read_metadata
from serving.runtime.predictor import Predictor


def load(path: PathLike, decode: Mapping[str, Any] | None = None) -> Predictor:
    """Open a SavedModel folder, or a `.tflite` file, which needs no TensorFlow.

    `decode` holds `DecodeSettings` to change. A SavedModel's weights are then traced again.
    """
    path, metadata = Path(path), read_metadata(path)
    if not path.is_dir():
        from serving.runtime.litert import LiteRtModel

        if decode:
            raise InputError(
                f"The search of {path} is fixed. Give the run folder, or convert again."
            )
        return Predictor(LiteRtModel(path, metadata), metadata)
    if decode:
        from serving.export.retracing import RetracedModel

        retraced = RetracedModel(path, metadata, decode)
        return Predictor(retraced, retraced.metadata)
    import tensorflow as tf

    from serving.runtime.saved_model import SessionModel

    try:
        return Predictor(SessionModel(path), metadata)
    except (OSError, RuntimeError, tf.errors.OpError) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{path} cannot be loaded ({reason}). Export it again.") from None
