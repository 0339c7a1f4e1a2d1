"""Our messages against the official ones."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow_serving.apis import predict_pb2

from serving import protocol

TYPES = "float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool"
ARRAYS = [
    *(np.arange(6).reshape(2, 3).astype(dtype) for dtype in TYPES.split()),
    np.array([b"a\0", b"", b"\xff"], object),
    np.array(-1.5, np.float32),
    np.zeros((0, 2), np.int32),
]


def ours(array):
    request = protocol.PredictRequest()
    protocol.write_tensor(array, request.inputs["x"])
    return request


@pytest.mark.parametrize("array", ARRAYS, ids=lambda a: f"{a.dtype}{a.shape}")
def test_tensors_cross_in_both_directions_and_encodings(array):
    sent = predict_pb2.PredictRequest.FromString(ours(array).SerializeToString()).inputs["x"]
    np.testing.assert_array_equal(tf.make_ndarray(sent), array, strict=True)
    for tensor in (sent, tf.make_tensor_proto(array)):
        wire = predict_pb2.PredictResponse(outputs={"x": tensor}).SerializeToString()
        received = protocol.PredictResponse.FromString(wire).outputs["x"]
        np.testing.assert_array_equal(protocol.read_tensor(received), array, strict=True)


@pytest.mark.parametrize("choice", [{}, {"version": {"value": 0}}, {"version_label": "old"}])
def test_a_request_has_the_official_bytes(choice):
    spec = {"name": "copy", "signature_name": "provenance"} | choice
    request = ours(np.array([b"a", "茶".encode()], object))
    request.model_spec.CopyFrom(protocol.ModelSpec(**spec))
    official = predict_pb2.PredictRequest(
        model_spec=spec, inputs={"x": tf.make_tensor_proto(["a", "茶"])}
    )
    assert request.SerializeToString() == official.SerializeToString()


def test_the_last_value_fills_the_shape():
    assert protocol.read_tensor(tf.make_tensor_proto([1, 2], shape=[4])).tolist() == [1, 2, 2, 2]


@pytest.mark.parametrize(
    "fields",
    [
        {"dtype": "DT_INT32", "int_val": [1, 2]},
        {"dtype": "DT_INT32", "tensor_content": b"abc"},
        {"dtype": "DT_STRING", "tensor_content": b"12345678"},
        {"dtype": "DT_INT32", "tensor_shape": {"dim": [{"size": -1}]}},
        {"dtype": "DT_VARIANT"},
    ],
)
def test_malformed_tensors_are_refused(fields):
    with pytest.raises(ValueError):
        protocol.read_tensor(TensorProto(**fields))
