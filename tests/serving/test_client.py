import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPSConnection
from ssl import create_default_context

import grpc
import pytest
import tensorflow as tf
from grpc import StatusCode
from tensorflow_serving.apis import prediction_service_pb2_grpc as official
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataResponse, SignatureDefMap
from tensorflow_serving.apis.predict_pb2 import PredictResponse

from keras_copy.errors import InputError
from serving.client import Client, ServerError, Tls
from serving.runtime.prediction import Prediction, Token


class PlainModel(official.PredictionServiceServicer):
    """Echoes through `serving_default` alone, after failing with each of `failures`."""

    def __init__(self, *failures):
        self.failures, self.calls = list(failures), []

    def GetModelMetadata(self, request, context):
        response = GetModelMetadataResponse()
        signatures = SignatureDefMap(signature_def={"serving_default": {}})
        response.metadata["signature_def"].Pack(signatures)
        return response

    def Predict(self, request, context):
        source = request.inputs["source"]
        self.calls.append((len(source.string_val), context.time_remaining()))
        if self.failures:
            context.abort(self.failures.pop(0), "scripted")
        score = tf.make_tensor_proto([-1.0] * len(source.string_val))
        return PredictResponse(outputs={"text": source, "score": score})


@contextmanager
def serving(model, credentials=None):
    server = grpc.server(ThreadPoolExecutor(2))
    official.add_PredictionServiceServicer_to_server(model, server)
    if credentials:
        port = server.add_secure_port("127.0.0.1:0", credentials)
    else:
        port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(None)


def texts(address, sources=("a",), **options):
    with Client(address, **options) as client:
        return [prediction.text for prediction in client.predict(sources)]


@pytest.fixture(scope="module")
def identity(tmp_path_factory):
    """A self-signed certificate for 127.0.0.1, and its key."""
    if shutil.which("openssl") is None:
        pytest.skip("needs openssl")
    folder = tmp_path_factory.mktemp("tls")
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -out cert.pem -keyout key.pem "
        "-addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem", folder / "key.pem"


def test_predictions_carry_their_provenance(server):
    with Client(server.grpc_address) as client:
        tokens = (Token("to", 1, (0, 2)), Token("Ada", 1, (3, 6)))
        expected = [Prediction("TO ADA!", -6, False, tokens), Prediction("!", 0, False, ())]
        assert list(client.predict(["to Ada", ""])) == expected
        assert client.about["task"] == "text"
        with pytest.raises(InputError, match="in a list"):
            next(client.predict("to Ada"))
    assert [texts(server.grpc_address, version=v) for v in (2, "old")] == [["A!"], ["A?"]]


def test_point_sets_of_different_sizes(points_server):
    with Client(points_server.grpc_address) as client:
        answers = list(client.predict_points([[[3, 0], [1, 0], [2, 0]], [[5, 0], [4, 0]]]))
    assert answers == [([2, 3, 1], -3), ([2, 1], -2)]


def test_a_model_with_only_the_default_signature_is_enough():
    with serving(PlainModel()) as address, Client(address) as client:
        assert list(client.predict(["a"])) == [Prediction("a", -1, False, ())]
        assert client.about == {}


def test_batches_are_bounded_in_rows_and_bytes():
    sources = [*"abcde", "f" * 2**20, "g"]
    with serving(model := PlainModel()) as address:
        assert texts(address, sources, batch_size=4) == sources
    assert [rows for rows, _ in model.calls] == [4, 2, 1]


def test_retries_share_one_deadline():
    with serving(model := PlainModel(*[StatusCode.UNAVAILABLE] * 2)) as address:
        assert texts(address, timeout=9) == ["a"]
    first, _, last = (seconds for _, seconds in model.calls)
    assert last < first < 10


@pytest.mark.parametrize(
    ("code", "calls"), [(StatusCode.UNAVAILABLE, 3), (StatusCode.INVALID_ARGUMENT, 1)]
)
def test_retries_are_bounded_and_only_for_passing_failures(code, calls):
    with serving(model := PlainModel(*[code] * 9)) as address, pytest.raises(ServerError) as error:
        texts(address, retries=2)
    assert (error.value.code, len(model.calls)) == (code, calls)


def test_tls_on_both_ports_of_the_embedded_server(embedded, toy_export, identity):
    certificate, key = identity
    with embedded(toy_export, certificate=certificate, key=key) as server:
        assert texts(server.grpc_address, tls=Tls(certificate)) == ["A!"]
        for untrusting in (Tls(), None):
            with pytest.raises(ServerError, match="UNAVAILABLE"):
                texts(server.grpc_address, tls=untrusting, retries=0)
        context = create_default_context(cafile=certificate)
        connection = HTTPSConnection(server.rest_address, context=context)
        connection.request("GET", "/v1/models/copy")
        assert connection.getresponse().status == 200
        connection.close()
    with pytest.raises(InputError, match="PEM certificate"):
        embedded(toy_export, certificate=key, key=key)


def test_mutual_tls(identity):
    certificate, key = (path.read_bytes() for path in identity)
    credentials = grpc.ssl_server_credentials([(key, certificate)], certificate, True)
    with serving(PlainModel(), credentials) as address:
        assert texts(address, tls=Tls(identity[0], *identity)) == ["a"]
        with pytest.raises(ServerError):
            texts(address, tls=Tls(identity[0]), retries=0)
