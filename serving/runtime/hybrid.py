"""The engine for a SavedModel that holds its own TFLite file. TensorFlow is imported on need."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from keras_copy.errors import InputError
from serving import protocol
from serving.runtime.litert import LiteRtEngine
from serving.runtime.metadata import EXTRA, METADATA_NAME, TFLITE_FILE, read_metadata, takes_text
from serving.runtime.predictor import Arrays, Engine


def has_tflite_copy(folder: Path) -> bool:
    """Whether `folder` holds a float TFLite file of the very text model that it is."""
    if not (folder / TFLITE_FILE).exists() or not (folder / EXTRA / METADATA_NAME).exists():
        return False
    own = read_metadata(folder)
    try:
        copy = read_metadata(folder / TFLITE_FILE)
    except InputError:  # Falling back would load TensorFlow for a version that is half copied.
        raise InputError(
            f"{folder / TFLITE_FILE} is damaged. Export again, or choose the engine tensorflow."
        ) from None
    return takes_text(own) and copy == own | {"quantize": "none"}


class HybridEngine:
    """An `Engine` with the SavedModel's signatures, which answers from LiteRT where it can.

    `open_session` is called, once, for a signature that the TFLite file lacks.
    """

    batches_points = True

    def __init__(self, folder: Path, open_session: Callable[[], Engine]) -> None:
        self._folder, self._file = folder.resolve(), folder / TFLITE_FILE
        self._about = read_metadata(folder)
        # Not migrated, so that it is what the SavedModel's own signature gives.
        self._stored_about = (folder / EXTRA / METADATA_NAME).read_bytes()
        self.metadata = _meta_graph(folder)
        defined = self.metadata.signature_def
        self.signatures = {name: defined[name] for name in defined if name[:2] != "__"}
        self._open_session, self._opening = open_session, threading.Lock()
        self._session: Engine | None = None
        self._litert = LiteRtEngine(self._file, self._about)
        self._in_litert = self.signatures.keys() & self._litert.signatures

    def run(self, signature: str, inputs: Mapping[str, np.ndarray]) -> Arrays:
        sources = inputs["source"]
        if signature == "about":
            return {"json": np.full(len(sources), self._stored_about, object)}
        if signature not in self._in_litert:
            return self._tensorflow().run(signature, inputs)
        if not len(sources):  # The outputs' types and ranks are those of any one row.
            one = self.run(signature, {"source": np.array([b""], object)})
            return {key: value[:0] for key, value in one.items()}
        found, declared = self._litert.run(signature, inputs), self.signatures[signature].outputs
        types = {key: protocol.numpy_dtype(info.dtype) for key, info in declared.items()}
        return {key: found[key].astype(kind, copy=False) for key, kind in types.items()}

    def warm_up(self) -> None:
        """Pack the weights before the first request, and refuse a model that gives no score."""
        outputs = self.run(protocol.DEFAULT_SIGNATURE, {"source": np.array([b"Order 21"], object)})
        if np.isnan(outputs["score"]).any():
            raise InputError(f"The score of {self._file} is NaN. Train the model again.")

    def _tensorflow(self) -> Engine:
        with self._opening:
            if self._session is None:
                if not has_tflite_copy(self._folder) or read_metadata(self._folder) != self._about:
                    raise InputError(
                        f"{self._folder} was replaced or deleted since it was opened, and this "
                        "signature needs its SavedModel. Open it with the engine tensorflow."
                    )
                self._session = self._open_session()
            return self._session


def _meta_graph(folder: Path) -> Any:
    path = folder / "saved_model.pb"
    try:
        (graph,) = protocol.SavedModel.FromString(path.read_bytes()).meta_graphs
    except (OSError, DecodeError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error}). Export the model again.") from None
    signatures = protocol.SignatureMap(signature_def=graph.signature_def)
    return protocol.SignatureMap.FromString(signatures.SerializeToString())  # without the graph
