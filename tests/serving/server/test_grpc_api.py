"""The gRPC contract, through the official stubs. Also runs on TensorFlow Serving if it is here."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import tensorflow as tf
from grpc import StatusCode
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest, SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest, ModelVersionStatus
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceStub
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub


@pytest.fixture(scope="module")
def channel(server):
    with grpc.insecure_channel(server.grpc_address) as channel:
        yield channel


def predict(channel, inputs, output_filter=(), **spec):
    tensors = {key: tf.make_tensor_proto(value) for key, value in inputs.items()}
    request = PredictRequest(
        model_spec={"name": "copy"} | spec, inputs=tensors, output_filter=output_filter
    )
    return PredictionServiceStub(channel).Predict(request, timeout=60)


def output(response, key="text"):
    return tf.make_ndarray(response.outputs[key]).tolist()


def code_of(call, *arguments, **options):
    with pytest.raises(grpc.RpcError) as error:
        call(*arguments, **options)
    return error.value.code()


def test_the_newest_version_answers_and_says_so(channel):
    response = predict(channel, {"source": ["ab", "", "茶"]})
    assert output(response) == [b"AB!", b"!", "茶!".encode()]
    assert output(response, "score") == [-2, 0, -3]
    spec = response.model_spec
    assert (spec.name, spec.version.value, spec.signature_name) == ("copy", 2, "serving_default")


@pytest.mark.parametrize("spec", [{"version": {"value": 1}}, {"version_label": "old"}])
def test_a_version_can_be_chosen(channel, spec):
    response = predict(channel, {"source": ["a"]}, **spec)
    assert (output(response), response.model_spec.version.value) == ([b"A?"], 1)


def test_outputs_can_be_filtered(channel):
    assert list(predict(channel, {"source": ["a"]}, ["score"]).outputs) == ["score"]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"name": "other"}, StatusCode.NOT_FOUND),
        ({"version": {"value": 9}}, StatusCode.NOT_FOUND),
        ({"name": ""}, StatusCode.INVALID_ARGUMENT),
        ({"version_label": "new"}, StatusCode.INVALID_ARGUMENT),
        ({"signature_name": "other"}, StatusCode.FAILED_PRECONDITION),
        ({"inputs": {}}, StatusCode.INVALID_ARGUMENT),
        ({"inputs": {"text": ["a"]}}, StatusCode.INVALID_ARGUMENT),
        ({"inputs": {"source": ["a"], "more": ["b"]}}, StatusCode.INVALID_ARGUMENT),
        ({"inputs": {"source": "a scalar"}}, StatusCode.INVALID_ARGUMENT),
        ({"inputs": {"source": [1.5]}}, StatusCode.INVALID_ARGUMENT),
        ({"inputs": {"source": ["poison"]}}, StatusCode.INVALID_ARGUMENT),
        ({"inputs": {"source": ["a"] * 10_001}}, StatusCode.INVALID_ARGUMENT),
        ({"output_filter": ["other"]}, StatusCode.INVALID_ARGUMENT),
        ({"output_filter": ["text", "text"]}, StatusCode.INVALID_ARGUMENT),
    ],
)
def test_status_codes(channel, change, code):
    assert code_of(predict, channel, **{"inputs": {"source": ["a"]}} | change) == code


def test_metadata_lists_the_signatures(channel):
    ask = PredictionServiceStub(channel).GetModelMetadata
    request = GetModelMetadataRequest(model_spec={"name": "copy"})
    assert code_of(ask, request) == StatusCode.INVALID_ARGUMENT
    request.metadata_field.append("signature_def")
    response, signatures = ask(request), SignatureDefMap()
    assert response.metadata["signature_def"].Unpack(signatures)
    assert response.model_spec.version.value == 2
    assert signatures.signature_def["provenance"].inputs["source"].dtype == tf.string


def test_status_lists_the_versions(channel):
    ask = ModelServiceStub(channel).GetModelStatus
    statuses = ask(GetModelStatusRequest(model_spec={"name": "copy"})).model_version_status
    available = ModelVersionStatus.AVAILABLE
    assert {s.version: s.state for s in statuses} == {1: available, 2: available}
    for spec in [{"name": "other"}, {"name": "copy", "version": {"value": 9}}]:
        assert code_of(ask, GetModelStatusRequest(model_spec=spec)) == StatusCode.NOT_FOUND


def test_concurrent_callers_get_their_own_rows(channel):
    def ask(n):
        texts = [" ".join([f"w{n}"] * length) for length in (1 + n * 7 % 300, 2)]
        response = predict(channel, {"source": texts}, signature_name="provenance")
        rows = zip(output(response, "tokens"), output(response, "count"), strict=True)
        return [b" ".join(tokens[:count]).decode() for tokens, count in rows] == texts

    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(ask, range(100)))


def test_floats_and_integers(points_server):
    points = np.float32([[[3, 0], [1, 0], [2, 0]], [[5, 0], [4, 0], [0, 0]]])
    with grpc.insecure_channel(points_server.grpc_address) as channel:
        response = predict(channel, {"points": points, "count": np.int32([3, 2])})
        uneven = {"points": points, "count": np.int32([3])}
        assert code_of(predict, channel, uneven) == StatusCode.INVALID_ARGUMENT
    assert output(response, "indices") == [[2, 3, 1], [2, 1, 0]]


def test_no_request_fails_through_a_swap_a_corrupt_version_and_a_rollback(
    start_server, toy_export, other_toy_export, publish, eventually, tmp_path
):
    repository, corrupt = tmp_path / "repository", tmp_path / "corrupt"
    corrupt.mkdir()
    (corrupt / "saved_model.pb").write_bytes(b"not a model")
    publish(toy_export, repository, 1)
    answers, stop = [], threading.Event()

    def keep_asking():
        while not stop.wait(0.005):
            response = predict(channel, {"source": ["a"]})
            answers.append((response.model_spec.version.value, *output(response)))

    def failed():
        request = GetModelStatusRequest(model_spec={"name": "copy"})
        statuses = ModelServiceStub(channel).GetModelStatus(request).model_version_status
        return [status.version for status in statuses if status.status.error_code]

    with (
        start_server(repository) as server,
        grpc.insecure_channel(server.grpc_address) as channel,
        ThreadPoolExecutor() as pool,
    ):
        callers = [pool.submit(keep_asking) for _ in range(3)]
        try:
            eventually(lambda: answers)
            publish(other_toy_export, repository, 2)
            eventually(lambda: answers[-1][0] == 2)
            publish(corrupt, repository, 3)
            assert eventually(failed) == [3]
            assert output(predict(channel, {"source": ["a"]})) == [b"A?"]
            for number in (2, 3):
                (repository / str(number)).rename(repository / f"withdrawn-{number}")
            eventually(lambda: answers[-1][0] == 1)
        finally:
            stop.set()
        assert [caller.exception() for caller in callers] == [None] * 3
    assert set(answers) == {(1, b"A!"), (2, b"A?")}
