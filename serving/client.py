"""A client for any server that speaks TensorFlow Serving's gRPC API. Imports no TensorFlow."""

import json
import random
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from typing import Any, Self

import grpc
import numpy as np
from numpy.typing import ArrayLike

from keras_copy.data.streaming import in_chunks
from keras_copy.errors import InputError
from keras_copy.storage.files import PathLike
from serving import protocol
from serving.protocol import DEFAULT_SIGNATURE
from serving.runtime.metadata import migrated
from serving.runtime.prediction import Keyword, Prediction, read_keywords, read_provenance
from serving.runtime.predictor import pad_sets, read_solutions

_BATCH_BYTES = 1 << 20
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0
# A server that is away, full or shutting down. Predictions change nothing, so repeats are safe.
_RETRIED = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
_LOOPBACK = ("127.", "localhost", "[::1]")


class ServerError(RuntimeError):
    """A call failed for good. `code` is its gRPC status."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Tls:
    """PEM files: the authority to trust (by default the public ones), and our own identity."""

    authority: PathLike | None = None
    certificate: PathLike | None = None
    key: PathLike | None = None

    def credentials(self) -> grpc.ChannelCredentials:
        if (self.certificate is None) != (self.key is None):
            raise InputError("A client certificate and its key go together. Give both or neither.")
        files = (self.authority, self.key, self.certificate)
        return grpc.ssl_channel_credentials(*(Path(f).read_bytes() if f else None for f in files))


class Client:
    """Calls the model `name` on `server`. Threads may share one.

    `version` is a number or a label; by default the server takes its newest. A call, with up to
    `retries` repeats, must end within `timeout` seconds, and holds up to `batch_size` rows.

    >>> with Client("127.0.0.1:8500") as client:  # doctest: +SKIP
    ...     texts = [prediction.text for prediction in client.predict(["a text", "another"])]
    """

    def __init__(
        self,
        server: str = "127.0.0.1:8500",
        name: str = "copy",
        *,
        version: int | str | None = None,
        timeout: float = 30.0,
        retries: int = 3,
        batch_size: int = 32,
        tls: Tls | None = None,
    ) -> None:
        if server.startswith(("http://", "https://")) or ":" not in server:
            raise InputError(f"The server {server!r} is not HOST:PORT. Give its gRPC address.")
        if not timeout > 0 or retries < 0 or batch_size < 1:
            raise InputError("timeout and batch_size must be above 0, and retries at least 0.")
        if isinstance(version, int) and not 0 <= version < 2**63:
            raise InputError(f"{version} is no version number. `keras-copy versions` lists them.")
        self.server, self.timeout = server, timeout
        self.retries, self.batch_size = retries, batch_size
        self._spec = protocol.ModelSpec(name=name)
        if isinstance(version, str):
            self._spec.version_label = version
        elif version is not None:
            self._spec.version.value = version
        options = [
            ("grpc.max_receive_message_length", -1),
            ("grpc.initial_reconnect_backoff_ms", int(1000 * _FIRST_PAUSE)),
            ("grpc.max_reconnect_backoff_ms", int(1000 * _LONGEST_PAUSE)),
            ("grpc.enable_http_proxy", int(not server.startswith(_LOOPBACK))),
        ]
        if tls is None:
            self._channel = grpc.insecure_channel(server, options)
        else:
            self._channel = grpc.secure_channel(server, tls.credentials(), options)
        self._predict = self._method("Predict", protocol.PredictResponse)
        self._metadata = self._method("GetModelMetadata", protocol.MetadataResponse)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def wait(self, seconds: float) -> None:
        """Return once the model answers, for a server that is still starting."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                self.signatures  # noqa: B018  (asks the server)
                return
            except ServerError as error:
                starting = error.code in (*_RETRIED, grpc.StatusCode.NOT_FOUND)
                if not starting or time.monotonic() >= deadline:
                    raise
                time.sleep(_FIRST_PAUSE)

    @cached_property
    def signatures(self) -> Mapping[str, Any]:
        """The model's signatures by name, each with `inputs` and `outputs`. Asked once."""
        request = protocol.MetadataRequest(model_spec=self._spec, metadata_field=["signature_def"])
        packed = self._call(self._metadata, request).metadata["signature_def"]
        return dict(protocol.SignatureMap.FromString(packed.value).signature_def)

    @cached_property
    def about(self) -> dict[str, Any]:
        """What the export says of itself, such as how source columns are joined. Asked once."""
        if "about" not in self.signatures or "source" not in self.signatures["about"].inputs:
            return {}
        about = self.run("about", {"source": _strings([""])})["json"][0]
        return migrated(json.loads(about))

    @property
    def takes_points(self) -> bool:
        signature = self.signatures.get(DEFAULT_SIGNATURE)
        return signature is not None and "points" in signature.inputs

    def predict(self, texts: Iterable[str]) -> Iterator[Prediction]:
        """Stream a prediction for each text, in order. Without `provenance`, none has tokens."""
        signature = "provenance" if "provenance" in self.signatures else DEFAULT_SIGNATURE
        for row in self._rows(signature, texts):
            if not {"text", "score"} <= row.keys():
                raise InputError(f"The model {self._spec.name!r} gives no text and score.")
            yield read_provenance({"count": 0, "truncated": False} | row)

    def alternatives(self, text: str) -> list[tuple[str, float]]:
        """The beam's texts with their scores, best first."""
        outputs = self.run("alternatives", {"source": _strings([text])})
        texts, scores = outputs["texts"][0, : outputs["count"][0]], outputs["scores"][0]
        return [(text.decode(), float(score)) for text, score in zip(texts, scores, strict=False)]

    def keywords(self, texts: Iterable[str]) -> Iterator[list[Keyword]]:
        """Stream each text's keywords, the weightiest first."""
        return map(read_keywords, self._rows("keywords", texts))

    def predict_points(self, sets: Iterable[ArrayLike]) -> Iterator[tuple[list[int], float]]:
        """Stream the indices, counted from 1, and the score for each [n, 2] set of points."""
        if not self.takes_points:
            raise InputError(f"The model {self._spec.name!r} takes text. Call predict.")
        most = self.signatures[DEFAULT_SIGNATURE].inputs["points"].tensor_shape.dim[1].size
        arrays = (np.asarray(points, np.float32) for points in sets)
        while batch := list(islice(arrays, self.batch_size)):
            largest = max(map(len, batch))
            if 0 <= most < largest:
                raise InputError(f"A set has {largest} points. This model takes up to {most}.")
            inputs = pad_sets(batch, max(most, largest))
            yield from read_solutions(self.run(DEFAULT_SIGNATURE, inputs))

    def run(self, signature: str, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """One Predict call on any signature. Strings are object arrays of bytes."""
        request = protocol.PredictRequest(model_spec=self._spec)
        request.model_spec.signature_name = signature
        for key, value in inputs.items():
            protocol.write_tensor(value, request.inputs[key])
        outputs = self._call(self._predict, request).outputs
        return {key: protocol.read_tensor(value) for key, value in outputs.items()}

    def _method(self, name: str, response: Any) -> grpc.UnaryUnaryMultiCallable:
        return self._channel.unary_unary(
            f"/{protocol.PREDICTION_SERVICE}/{name}",
            request_serializer=lambda request: request.SerializeToString(),
            response_deserializer=response.FromString,
        )

    def _call(self, method: grpc.UnaryUnaryMultiCallable, request: Any) -> Any:
        deadline = time.monotonic() + self.timeout
        attempts = count()
        while True:
            try:
                return method(request, timeout=deadline - time.monotonic())
            except grpc.RpcError as error:
                code, attempt = error.code(), next(attempts)
                pause = min(_FIRST_PAUSE * 2 ** min(attempt, 10), _LONGEST_PAUSE)
                pause *= random.uniform(0.5, 1)  # So that refused callers do not return together.
                late = time.monotonic() + pause >= deadline
                if code not in _RETRIED or attempt >= self.retries or late:
                    message = f"{self.server}: {code.name}: {error.details()}"
                    raise ServerError(code, message) from None
                time.sleep(pause)

    def _rows(self, signature: str, texts: Iterable[str]) -> Iterator[dict[str, Any]]:
        if isinstance(texts, str):
            raise InputError("This takes several texts. Put a single one in a list.")
        # A character takes up to 4 bytes in UTF-8.
        for batch in in_chunks(texts, len, self.batch_size, _BATCH_BYTES // 4):
            outputs = self.run(signature, {"source": _strings(batch)})
            yield from ({key: x[i] for key, x in outputs.items()} for i in range(len(batch)))


def _strings(texts: Iterable[str]) -> np.ndarray:
    return np.array([text.encode(errors="replace") for text in texts], object)
