"""What a client and our server need of TensorFlow Serving's wire format, without TensorFlow.

The official stubs import all of TensorFlow, which takes seconds. Only field numbers and types
reach the wire, so these few messages, in a pool of their own, give the same bytes. The two tensor
functions also work on the official `TensorProto`.
"""

import math
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

PREDICTION_SERVICE = "tensorflow.serving.PredictionService"
DEFAULT_SIGNATURE = "serving_default"

# TensorFlow's number for a type: its NumPy type, and the field that holds its values.
_DTYPES: dict[int, tuple[np.dtype, str]] = {
    1: (np.dtype("float32"), "float_val"),
    2: (np.dtype("float64"), "double_val"),
    3: (np.dtype("int32"), "int_val"),
    4: (np.dtype("uint8"), "int_val"),
    5: (np.dtype("int16"), "int_val"),
    6: (np.dtype("int8"), "int_val"),
    7: (np.dtype(object), "string_val"),
    9: (np.dtype("int64"), "int64_val"),
    10: (np.dtype("bool"), "bool_val"),
    17: (np.dtype("uint16"), "int_val"),
    19: (np.dtype("float16"), "half_val"),
    22: (np.dtype("uint32"), "uint32_val"),
    23: (np.dtype("uint64"), "uint64_val"),
}
_NUMBERS = {dtype: number for number, (dtype, _) in _DTYPES.items()}

# Message: {field: (number, type)}. [T] is a repeated field, and {T} a map from strings.
_SCHEMA: dict[str, dict[str, tuple[int, str]]] = {
    "Dim": {"size": (1, "int64"), "name": (2, "string")},
    "Shape": {"dim": (2, "[Dim]"), "unknown_rank": (3, "bool")},
    "Tensor": {
        "dtype": (1, "int32"),
        "tensor_shape": (2, "Shape"),
        "tensor_content": (4, "bytes"),
        "float_val": (5, "[float]"),
        "double_val": (6, "[double]"),
        "int_val": (7, "[int32]"),
        "string_val": (8, "[bytes]"),
        "int64_val": (10, "[int64]"),
        "bool_val": (11, "[bool]"),
        "half_val": (13, "[int32]"),
        "uint32_val": (16, "[uint32]"),
        "uint64_val": (17, "[uint64]"),
    },
    "Int64Value": {"value": (1, "int64")},
    "Any": {"type_url": (1, "string"), "value": (2, "bytes")},
    "ModelSpec": {
        "name": (1, "string"),
        "version": (2, "Int64Value"),
        "signature_name": (3, "string"),
        "version_label": (4, "string"),
    },
    "PredictRequest": {
        "model_spec": (1, "ModelSpec"),
        "inputs": (2, "{Tensor}"),
        "output_filter": (3, "[string]"),
    },
    "PredictResponse": {"outputs": (1, "{Tensor}"), "model_spec": (2, "ModelSpec")},
    "MetadataRequest": {"model_spec": (1, "ModelSpec"), "metadata_field": (2, "[string]")},
    "MetadataResponse": {"model_spec": (1, "ModelSpec"), "metadata": (2, "{Any}")},
    "TensorInfo": {"name": (1, "string"), "dtype": (2, "DataType"), "tensor_shape": (3, "Shape")},
    "Signature": {
        "inputs": (1, "{TensorInfo}"),
        "outputs": (2, "{TensorInfo}"),
        "method_name": (3, "string"),
        "defaults": (4, "{Tensor}"),
    },
    "SignatureMap": {"signature_def": (1, "{Signature}")},
    "MetaGraph": {"signature_def": (5, "{Signature}")},
    "SavedModel": {"meta_graphs": (2, "[MetaGraph]")},
    "StatusRequest": {"model_spec": (1, "ModelSpec")},
    "Status": {"error_code": (1, "int32"), "error_message": (2, "string")},
    "VersionStatus": {"version": (1, "int64"), "state": (2, "State"), "status": (3, "Status")},
    "StatusResponse": {"model_version_status": (1, "[VersionStatus]")},
}
_ONE_OF = {"ModelSpec": ("version", "version_label")}
_TYPE_NAMES = {1: "FLOAT", 2: "DOUBLE", 7: "STRING", 19: "HALF"}  # The others are NumPy's.
_ENUMS = {
    "DataType": {"DT_INVALID": 0}
    | {f"DT_{_TYPE_NAMES.get(n, dtype.name.upper())}": n for n, (dtype, _) in _DTYPES.items()},
    "State": {
        "UNKNOWN": 0,
        "START": 10,
        "LOADING": 20,
        "AVAILABLE": 30,
        "UNLOADING": 40,
        "END": 50,
    },
}


def numpy_dtype(number: int) -> np.dtype:
    """The NumPy type for one of TensorFlow's. Strings are objects that hold bytes."""
    if number not in _DTYPES:
        raise ValueError(f"tensors of type {number} are not supported")
    return _DTYPES[number][0]


def write_tensor(array: np.ndarray, tensor: Any) -> None:
    """Fill the empty message `tensor`, using typed fields as TensorFlow Serving does."""
    tensor.dtype = _NUMBERS[array.dtype]
    tensor.tensor_shape.SetInParent()
    for size in array.shape:
        tensor.tensor_shape.dim.add(size=size)
    values = array.view(np.uint16) if array.dtype == np.float16 else array
    getattr(tensor, _DTYPES[tensor.dtype][1]).extend(values.ravel().tolist())


def read_tensor(tensor: Any, max_size: int | None = None) -> np.ndarray:
    """Decode either of a tensor's encodings. Raises ValueError if it is malformed or too large."""
    dtype = numpy_dtype(tensor.dtype)
    shape = [dim.size for dim in tensor.tensor_shape.dim]
    if tensor.tensor_shape.unknown_rank or min(shape, default=0) < 0:
        raise ValueError("its shape is not fully known")
    size = math.prod(shape)
    if max_size is not None and size > max_size:
        raise ValueError(f"it has {size} values, and the limit is {max_size}")
    if tensor.tensor_content:
        return np.frombuffer(tensor.tensor_content, dtype.newbyteorder("<")).reshape(shape)
    values = getattr(tensor, _DTYPES[tensor.dtype][1])
    if len(values) > size:
        raise ValueError(f"it has {len(values)} values for the shape {shape}")
    array = np.full(size, b"" if dtype.hasobject else 0, dtype)
    if values:
        slots = array.view(np.uint16) if dtype == np.float16 else array
        slots[: len(values)] = np.array(values, object if dtype.hasobject else None)
        slots[len(values) :] = slots[len(values) - 1 : len(values)]  # Writers may omit repeats.
    return array.reshape(shape)


def _add_field(message: Any, name: str, number: int, kind: str) -> None:
    field = message.field.add(name=name, number=number)
    field.label = field.LABEL_REPEATED if kind[0] in "[{" else field.LABEL_OPTIONAL
    element = kind.strip("[]{}")
    if kind[0] == "{":
        entry = message.nested_type.add(name=name.title().replace("_", "") + "Entry")
        entry.options.map_entry = True
        _add_field(entry, "key", 1, "string")
        _add_field(entry, "value", 2, element)
        field.type, field.type_name = field.TYPE_MESSAGE, entry.name
    elif element in _SCHEMA:
        field.type, field.type_name = field.TYPE_MESSAGE, element
    elif element in _ENUMS:
        field.type, field.type_name = field.TYPE_ENUM, element
    else:
        field.type = getattr(field, f"TYPE_{element.upper()}")


def _build_messages() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="serving.proto", syntax="proto3")
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for field, (number, kind) in fields.items():
            _add_field(message, field, number, kind)
            if field in _ONE_OF.get(name, ()):
                message.field[-1].oneof_index = 0
        if name in _ONE_OF:
            message.oneof_decl.add(name="choice")
    for name, values in _ENUMS.items():
        file.enum_type.add(name=name, value=[{"name": k, "number": n} for k, n in values.items()])
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClassesForFiles([file.name], pool)


_MESSAGES = _build_messages()
ModelSpec = _MESSAGES["ModelSpec"]
PredictRequest = _MESSAGES["PredictRequest"]
PredictResponse = _MESSAGES["PredictResponse"]
MetadataRequest = _MESSAGES["MetadataRequest"]
MetadataResponse = _MESSAGES["MetadataResponse"]
SignatureMap = _MESSAGES["SignatureMap"]
StatusRequest = _MESSAGES["StatusRequest"]
StatusResponse = _MESSAGES["StatusResponse"]
SavedModel = _MESSAGES["SavedModel"]
