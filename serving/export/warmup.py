"""Warm-up requests, which a server runs before it lets a version take traffic.

They are synthetic, so no user's text ships in an export. `python -m serving.export.warmup FOLDER`
loads a SavedModel and replays them.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from keras_copy.errors import InputError
from keras_copy.storage.files import PathLike, atomic_file
from serving.runtime.session import SessionEngine, callable_signatures, read_meta_graph

WARMUP_FILE = Path("assets.extra", "tf_serving_warmup_requests")

_TEXTS = ("Order QX-4821 for Ada O'Neil ships on 3 May.", "今天的乌龙茶好喝吗", "")
_POINTS = 5


def write_warmup(folder: PathLike) -> None:
    """Give the SavedModel in `folder` one request for each of its signatures."""
    signatures = callable_signatures(read_meta_graph(folder))
    with (
        atomic_file(Path(folder) / WARMUP_FILE) as scratch,
        tf.io.TFRecordWriter(str(scratch)) as writer,
    ):
        for name, signature in sorted(signatures.items()):
            log = PredictionLog()
            request = log.predict_log.request
            request.model_spec.signature_name = name
            for key, value in _synthetic_inputs(signature).items():
                request.inputs[key].CopyFrom(tf.make_tensor_proto(value))
            writer.write(log.SerializeToString(deterministic=True))


def replay_warmup(model: SessionEngine, folder: PathLike) -> int:
    """Run the warm-up requests in `folder`, if it has any, and return how many there were."""
    path = Path(folder) / WARMUP_FILE
    records = list(tf.data.TFRecordDataset(str(path)).as_numpy_iterator()) if path.exists() else []
    for record in records:
        request = PredictionLog.FromString(record).predict_log.request
        name = request.model_spec.signature_name or "serving_default"
        if name not in model.signatures or not request.inputs:
            raise InputError(f"{path} has a record that is no Predict request for this model.")
        inputs = {key: tf.make_ndarray(value) for key, value in request.inputs.items()}
        rows = next(iter(inputs.values())).shape[:1]
        for key, value in model.run(name, inputs).items():
            if np.shape(value)[:1] != rows:
                raise InputError(f"The output {key} of {name} has not one row for each input.")
            if value.dtype.kind == "f" and np.isnan(value).any():
                raise InputError(f"The output {key} of {name} is NaN. Train the model again.")
    return len(records)


def _synthetic_inputs(signature: SignatureDef) -> dict[str, np.ndarray]:
    """Texts for strings, points in the unit square for floats, and their count for integers."""
    shapes = {
        key: [len(_TEXTS), *(_POINTS if d.size < 0 else d.size for d in info.tensor_shape.dim[1:])]
        for key, info in signature.inputs.items()
    }
    count = min([_POINTS, *(shape[1] for shape in shapes.values() if len(shape) > 1)])
    inputs = {}
    for key, shape in sorted(shapes.items()):
        dtype = tf.as_dtype(signature.inputs[key].dtype)
        if dtype == tf.string:
            value = np.resize(np.array([text.encode() for text in _TEXTS], object), shape)
        elif dtype.is_floating:
            value = np.random.default_rng(0).random(shape)
            if value.ndim > 1:
                value[:, count:] = 0
        else:
            value = np.full(shape, count)
        inputs[key] = value.astype(dtype.as_numpy_dtype)
    return inputs


def _verify(folder: str) -> None:
    """Exit with the reason on the last line of standard error unless the export works."""
    try:
        if not replay_warmup(SessionEngine(folder), folder):
            raise InputError(f"it has no warm-up requests in {WARMUP_FILE}")
    except Exception as error:  # The loader raises many types, and each means the same here.
        sys.exit(" ".join(str(error).split())[:500] or type(error).__name__)


if __name__ == "__main__":
    _verify(sys.argv[1])
