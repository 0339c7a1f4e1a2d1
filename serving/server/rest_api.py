"""TensorFlow Serving's REST routes, and its layouts: rows (`instances`) and columns (`inputs`)."""

import base64
import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

import numpy as np
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from grpc import StatusCode

from serving.protocol import ModelSpec, SignatureMap
from serving.runtime.waiting import Requester
from serving.server.batcher import Tensors
from serving.server.refusal import Refusal
from serving.server.request_size import check_json_values
from serving.server.service import Service
from serving.server.target import Target

_ROUTE = re.compile(
    r"/v1/models/(?P<name>[^/:]+)"
    r"(?:/versions/(?P<version>[0-9]{1,18})|/labels/(?P<label>[^/:]+))?"
    r"(?P<verb>:predict|/metadata|)",
    re.IGNORECASE,
)
_JSON_TYPES = {"f": (int, float), "i": (int,), "u": (int,), "b": (bool,)}
_BYTES_PER_VALUE = 8  # The default limit of bytes then lets in 10,000 sets of 50 points.


def answer(
    service: Service, method: str, path: str, body: bytes, caller: Requester
) -> dict[str, Any]:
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


def _predict(service: Service, spec: Any, body: bytes, caller: Requester) -> dict[str, Any]:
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


def read_inputs(body: Mapping[str, Any], target: Target) -> Tensors:
    """The tensors of a request. A model's only input may go without its name."""
    if ("instances" in body) == ("inputs" in body):
        raise Refusal.invalid('The request needs either "instances" or "inputs".')
    if "inputs" in body:
        columns = _named(body["inputs"], target)
    else:
        if not isinstance(body["instances"], list):
            raise Refusal.invalid('"instances" must be a list of rows.')
        target.check_rows(len(body["instances"]))
        rows = [_named(row, target) for row in body["instances"]]
        columns = {key: [row[key] for row in rows] for key in target.signature.inputs}
    return {key: _to_array(key, values, target) for key, values in columns.items()}


def write_outputs(outputs: Tensors, by_row: bool) -> dict[str, Any]:
    """The reply in the request's layout. A model's only output goes without its name."""
    columns = {key: _to_lists(key, value) for key, value in outputs.items()}
    content: object
    if len(columns) == 1:
        [content] = columns.values()
    elif by_row:
        rows = zip(*columns.values(), strict=True)
        content = [dict(zip(columns, row, strict=True)) for row in rows]
    else:
        content = columns
    return {"predictions" if by_row else "outputs": content}


def _named(value: Any, target: Target) -> Mapping[str, Any]:
    if isinstance(value, dict) and not _is_binary(value):
        target.check_names(value)
        return value
    names = target.signature.inputs
    if len(names) != 1:
        raise Refusal.invalid(f"Name each of the inputs {sorted(names)}.")
    return dict.fromkeys(names, value)


def _is_binary(value: Any) -> bool:
    return isinstance(value, dict) and list(value) == ["b64"] and isinstance(value["b64"], str)


def _to_array(key: str, values: Any, target: Target) -> np.ndarray:
    try:
        nested, dtype = np.array(values, object), target.dtype(key)
        if any(isinstance(value, list) for value in nested.ravel()):  # NumPy left them as lists.
            raise ValueError("its lists differ in length")
        target.check_shape(key, nested.shape)
        flat = (_to_value(value, dtype) for value in nested.ravel())
        return np.fromiter(flat, dtype, nested.size).reshape(nested.shape)
    except (ValueError, OverflowError) as error:
        raise Refusal.invalid(f"The input {key} cannot be read: {error}.") from None


def _to_value(value: Any, dtype: np.dtype) -> Any:
    if dtype.hasobject and isinstance(value, str):
        return value.encode(errors="replace")
    if dtype.hasobject and _is_binary(value):
        return base64.b64decode(value["b64"], validate=True)
    if type(value) not in _JSON_TYPES.get(dtype.kind, ()):
        raise ValueError(f"{value!r:.40} is no {'string' if dtype.hasobject else dtype.name}")
    return value


def _to_lists(key: str, value: np.ndarray) -> list[Any]:
    if value.dtype.hasobject:
        convert = _to_binary if key.endswith("_bytes") else _to_text
        return np.frompyfunc(convert, 1, 1)(value).tolist()
    if value.dtype == np.float32:  # Through its shortest spelling: 0.1, not 0.10000000149.
        return value.astype(bytes).astype(float).tolist()
    return value.tolist()


def _to_binary(value: bytes) -> dict[str, str]:
    return {"b64": base64.b64encode(value).decode()}


def _to_text(value: bytes) -> str:
    return value.decode(errors="replace")
