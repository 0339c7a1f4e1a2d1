"""TensorFlow Serving's PredictionService and ModelService."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import grpc
import numpy as np
from google.protobuf.message import DecodeError

from serving import protocol
from serving.runtime.waiting import Requester
from serving.server.refusal import Refusal
from serving.server.request_size import check_protobuf_fields
from serving.server.service import Service
from serving.server.target import Target

_SPARE_FIELDS = 90_000  # Beyond one for each row, which is all that a request needs.


class GrpcApi:
    """Listens from its creation. Raises OSError if the port cannot be had."""

    def __init__(self, service: Service) -> None:
        settings = service.settings
        self._server = grpc.server(
            ThreadPoolExecutor(service.threads, "grpc"),
            _handlers(service),
            options=[
                ("grpc.max_receive_message_length", settings.max_request_bytes),
                ("grpc.so_reuseport", 0),  # Or a second server would silently share the port.
            ],
            maximum_concurrent_rpcs=16 * service.threads,
        )
        address = settings.address(settings.port)
        try:
            if settings.certificate and settings.key:
                pair = settings.key.read_bytes(), settings.certificate.read_bytes()
                credentials = grpc.ssl_server_credentials([pair])
                self.port: int = self._server.add_secure_port(address, credentials)
            else:
                self.port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise OSError(f"cannot listen on {address}") from None
        self._server.start()

    def drain(self, seconds: float) -> Callable[[], object]:
        """Refuse new calls. Returns a function that waits for those in progress."""
        return self._server.stop(seconds).wait


def _handlers(service: Service) -> list[grpc.GenericRpcHandler]:
    method = partial(_method, service.settings.max_request_rows + _SPARE_FIELDS)
    prediction = {
        "Predict": method(protocol.PredictRequest, partial(_predict, service)),
        "GetModelMetadata": method(
            protocol.MetadataRequest, lambda r, _: service.metadata(r.model_spec, r.metadata_field)
        ),
    }
    model = {
        "GetModelStatus": method(protocol.StatusRequest, lambda r, _: service.status(r.model_spec))
    }
    return [
        grpc.method_handlers_generic_handler(protocol.PREDICTION_SERVICE, prediction),
        grpc.method_handlers_generic_handler("tensorflow.serving.ModelService", model),
    ]


def _method(
    max_fields: int, request_type: Any, answer: Callable[[Any, Any], Any]
) -> grpc.RpcMethodHandler:
    def parse(request: bytes) -> Any:
        try:
            check_protobuf_fields(request, request_type.DESCRIPTOR, max_fields)
            return request_type.FromString(request)
        except DecodeError:
            raise Refusal.invalid(f"The message is not a {request_type.__name__}.") from None

    def handle(request: bytes, context: grpc.ServicerContext) -> bytes:
        try:
            return answer(parse(request), context).SerializeToString()
        except Exception as error:
            refusal = Refusal.logged(error)
            context.set_code(refusal.code)
            context.set_details(str(refusal))
            return b""

    return grpc.unary_unary_rpc_method_handler(handle)


def _predict(service: Service, request: Any, context: grpc.ServicerContext) -> Any:
    seconds = context.time_remaining()
    caller = Requester(None if seconds is None else time.monotonic() + seconds, context.is_active)
    with service.admit(request.model_spec, grpc.StatusCode.FAILED_PRECONDITION) as target:
        target.check_names(request.inputs)
        inputs = {
            key: _to_array(key, tensor, target, service.settings.max_request_bytes)
            for key, tensor in request.inputs.items()
        }
        outputs = service.predict(target, inputs, caller, request.output_filter)
        response = protocol.PredictResponse(model_spec=target.spec)
    for key, value in outputs.items():
        protocol.write_tensor(value, response.outputs[key])
    return response


def _to_array(key: str, tensor: Any, target: Target, max_bytes: int) -> np.ndarray:
    """A tensor's last value repeats to fill its shape, so the limit holds for the filled one."""
    shape = [dim.size for dim in tensor.tensor_shape.dim]
    target.check_shape(key, shape)
    try:
        if (found := protocol.numpy_dtype(tensor.dtype)) != (wanted := target.dtype(key)):
            names = ["string" if dtype.hasobject else dtype.name for dtype in (wanted, found)]
            raise ValueError(f"it must be {names[0]}, not {names[1]}")
        array = protocol.read_tensor(tensor, max_size=max_bytes // 4)
        if found.hasobject and sum(map(len, array.ravel())) > max_bytes:
            raise ValueError(f"it holds more than {max_bytes} bytes")
    except ValueError as error:
        raise Refusal.invalid(f"The input {key} cannot be read: {error}.") from None
    return array
