"""TensorFlow Serving's REST routes for predict, status and metadata."""

import json
import re
from typing import Any
from urllib.parse import unquote

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from grpc import StatusCode

from serving.protocol import ModelSpec, SignatureMap
from serving.server.batcher import Caller
from serving.server.json_tensors import read_inputs, write_outputs
from serving.server.refusal import Refusal
from serving.server.request_size import check_json_values
from serving.server.service import Service

_ROUTE = re.compile(
    r"/v1/models/(?P<name>[^/:]+)"
    r"(?:/versions/(?P<version>[0-9]{1,18})|/labels/(?P<label>[^/:]+))?"
    r"(?P<verb>:predict|/metadata|)",
    re.IGNORECASE,
)
_BYTES_PER_VALUE = 8  # The default limit of bytes then lets in 10,000 sets of 50 points.


def answer(service: Service, method: str, path: str, body: bytes, caller: Caller) -> dict[str, Any]:
    """The JSON reply to one HTTP request."""
    if route := _ROUTE.fullmatch(path):
        spec = ModelSpec(name=unquote(route["name"]))
        if route["version"]:
            spec.version.value = int(route["version"])
        elif route["label"]:
            spec.version_label = unquote(route["label"])
        match method, route["verb"].lower():
            case "POST", ":predict":
                return _predict(service, spec, body, caller)
            case "GET", "/metadata":
                return _metadata(service, spec)
            case "GET", "":
                return _status(service, spec)
    raise Refusal.invalid(
        f"No route {method} {path}. Use POST /v1/models/NAME:predict, GET /v1/models/NAME or "
        "GET /v1/models/NAME/metadata."
    )


def _predict(service: Service, spec: Any, body: bytes, caller: Caller) -> dict[str, Any]:
    try:
        text = body.decode(json.detect_encoding(body), "surrogatepass")  # as `json.loads` would
        check_json_values(text, service.settings.max_request_bytes // _BYTES_PER_VALUE)
        request = json.loads(text)
        if not isinstance(request, dict):
            raise ValueError("it is no object")
        spec.signature_name = request.get("signature_name", "")
    except (ValueError, TypeError, RecursionError) as error:
        raise Refusal.invalid(f"The body is not a JSON request: {error}.") from None
    with service.admit(spec, StatusCode.INVALID_ARGUMENT) as target:
        outputs = service.predict(target, read_inputs(request, target), caller)
    return write_outputs(outputs, by_row="instances" in request)


def _status(service: Service, spec: Any) -> dict[str, Any]:
    reply, names = _to_json(service.status(spec)), {code.value[0]: code.name for code in StatusCode}
    for version in reply["model_version_status"]:
        version["status"]["error_code"] = names[version["status"]["error_code"]]
    return reply


def _metadata(service: Service, spec: Any) -> dict[str, Any]:
    response = service.metadata(spec, ["signature_def"])
    used = response.model_spec
    signatures = SignatureMap.FromString(response.metadata["signature_def"].value)
    return {
        "model_spec": _to_json(used) | {"version": str(used.version.value)},
        "metadata": {"signature_def": _to_json(signatures)},
    }


def _to_json(message: Message) -> dict[str, Any]:
    return MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
