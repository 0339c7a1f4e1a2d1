"""TensorFlow Serving's PredictionService and ModelService."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import grpc
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse

from serving.protocol import PREDICTION_SERVICE, read_tensor, write_tensor
from serving.server.batcher import Caller
from serving.server.refusal import Refusal
from serving.server.service import Service, check_input_names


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
    prediction = {
        "Predict": _method(PredictRequest, partial(_predict, service)),
        "GetModelMetadata": _method(
            GetModelMetadataRequest, lambda r, _: service.metadata(r.model_spec, r.metadata_field)
        ),
    }
    model = {
        "GetModelStatus": _method(GetModelStatusRequest, lambda r, _: service.status(r.model_spec))
    }
    return [
        grpc.method_handlers_generic_handler(PREDICTION_SERVICE, prediction),
        grpc.method_handlers_generic_handler("tensorflow.serving.ModelService", model),
    ]


def _method(request_type: Any, answer: Callable[[Any, Any], Any]) -> grpc.RpcMethodHandler:
    def handle(request: bytes, context: grpc.ServicerContext) -> bytes:
        try:
            return answer(request_type.FromString(request), context).SerializeToString()
        except Exception as error:
            refusal = Refusal.logged(error)
            context.set_code(refusal.code)
            context.set_details(str(refusal))
            return b""

    return grpc.unary_unary_rpc_method_handler(handle)


def _predict(
    service: Service, request: PredictRequest, context: grpc.ServicerContext
) -> PredictResponse:
    seconds = context.time_remaining()
    caller = Caller(None if seconds is None else time.monotonic() + seconds, context.is_active)
    with service.admit(request.model_spec, grpc.StatusCode.FAILED_PRECONDITION) as target:
        check_input_names(target.signature, list(request.inputs))
        inputs = {}
        for key, tensor in request.inputs.items():
            try:  # A few bytes can describe a huge tensor, so its size has a limit of its own.
                inputs[key] = read_tensor(tensor, service.settings.max_request_bytes // 4)
            except ValueError as error:
                raise Refusal.invalid(f"The input {key} cannot be read: {error}.") from None
            _check_repeats(key, tensor, inputs[key].size, service.settings.max_request_bytes)
        outputs = service.predict(target, inputs, caller, request.output_filter)
        response = PredictResponse(model_spec=target.spec)
    for key, value in outputs.items():
        write_tensor(value, response.outputs[key])
    return response


def _check_repeats(key: str, tensor: Any, size: int, most_bytes: int) -> None:
    """Hold a string that the sender wrote once for many rows to the limit too."""
    strings = tensor.string_val
    if 0 < len(strings) < size and (size - len(strings)) * len(strings[-1]) > most_bytes:
        raise Refusal.invalid(f"The input {key} holds more than {most_bytes} bytes.")
