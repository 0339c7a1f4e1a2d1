"""The three calls that gRPC and REST share, with TensorFlow Serving's checks and status codes."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from grpc import StatusCode

from keras_copy.data.streaming import BATCHES_AT_ONCE
from serving import protocol
from serving.runtime.waiting import Requester
from serving.server.batcher import Batcher, Tensors
from serving.server.refusal import Refusal
from serving.server.settings import ModelChoice, ServerSettings
from serving.server.target import Model, Target
from serving.server.versions import Versions

_SIGNATURE_MAP = "type.googleapis.com/tensorflow.serving.SignatureDefMap"
_SPARE_THREADS = 16  # To refuse calls and to report status while the queue is full.


class Service:
    def __init__(self, versions: Versions, choice: ModelChoice, settings: ServerSettings) -> None:
        self.settings = settings
        self.threads = settings.max_pending + _SPARE_THREADS  # of each API
        self._versions, self._choice = versions, choice
        self._batcher = Batcher(settings.batch_rows, settings.batch_tokens, BATCHES_AT_ONCE)
        self._places = threading.Semaphore(settings.max_pending)

    @contextmanager
    def admit(self, spec: Any, unknown_signature: StatusCode) -> Iterator[Target]:
        """Give a prediction one of the queue's places, and the version that will answer it."""
        version, model = self._find(spec)
        signature = spec.signature_name or protocol.DEFAULT_SIGNATURE
        if signature not in model.signatures:
            known = ", ".join(sorted(model.signatures))
            raise Refusal(unknown_signature, f"No signature {signature!r}. There are: {known}.")
        if not self._places.acquire(blocking=False):
            raise Refusal(StatusCode.UNAVAILABLE, "The queue is full. Try again shortly.")
        try:
            used = protocol.ModelSpec(
                name=spec.name, version={"value": version}, signature_name=signature
            )
            yield Target(used, model, self.settings.max_request_rows)
        finally:
            self._places.release()

    def predict(
        self, target: Target, inputs: Tensors, caller: Requester, output_filter: Sequence[str] = ()
    ) -> Tensors:
        """Run inputs whose names and shapes `target` has checked."""
        signature = target.signature
        if len({len(value) for value in inputs.values()}) != 1:
            raise Refusal.invalid("All inputs must have the same number of rows.")
        if len(set(output_filter) & set(signature.outputs)) != len(output_filter):
            known = ", ".join(sorted(signature.outputs))
            raise Refusal.invalid(f"output_filter may name each of these once: {known}.")
        outputs = self._batcher.run(target.model, target.spec.signature_name, inputs, caller)
        return {key: outputs[key] for key in output_filter or outputs}

    def metadata(self, spec: Any, fields: Sequence[str]) -> Any:
        if set(fields) != {"signature_def"}:
            raise Refusal.invalid('metadata_field must be ["signature_def"].')
        version, model = self._find(spec)
        used = protocol.ModelSpec(name=spec.name, version={"value": version})
        response = protocol.MetadataResponse(model_spec=used)
        signatures, packed = protocol.SignatureMap(), response.metadata["signature_def"]
        for name, signature in model.metadata.signature_def.items():
            signatures.signature_def[name].ParseFromString(signature.SerializeToString())
        packed.type_url, packed.value = _SIGNATURE_MAP, signatures.SerializeToString()
        return response

    def status(self, spec: Any) -> Any:
        wanted, statuses = self._version_of(spec), self._versions.statuses
        if wanted is not None and wanted not in statuses:
            raise Refusal(StatusCode.NOT_FOUND, f"{spec.name} has no version {wanted}.")
        response = protocol.StatusResponse()
        for version in sorted(statuses, reverse=True) if wanted is None else [wanted]:
            status = statuses[version]
            error = {"error_code": status.code.value[0], "error_message": status.message}
            response.model_version_status.add(version=version, state=status.state, status=error)
        return response

    def close(self) -> None:
        self._batcher.close()

    def _find(self, spec: Any) -> tuple[int, Model]:
        wanted, loaded = self._version_of(spec), self._versions.loaded
        version = max(loaded) if wanted is None else wanted
        if version not in loaded:
            known = ", ".join(map(str, sorted(loaded)))
            raise Refusal(StatusCode.NOT_FOUND, f"Version {version} is not loaded, only {known}.")
        return version, loaded[version]

    def _version_of(self, spec: Any) -> int | None:
        if not spec.name:
            raise Refusal.invalid("The request names no model in its model_spec.")
        if spec.name != self._choice.name:
            message = f"No model {spec.name!r}. This server has {self._choice.name!r}."
            raise Refusal(StatusCode.NOT_FOUND, message)
        if spec.HasField("version_label"):
            if spec.version_label not in self._choice.labels:
                raise Refusal.invalid(f"No version has the label {spec.version_label!r}.")
            return self._choice.labels[spec.version_label]
        return spec.version.value if spec.HasField("version") else None
