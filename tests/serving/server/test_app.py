"""What the embedded server promises beyond TensorFlow Serving's contract."""

import gzip
import json
import shutil
import socket
import threading
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPResponse

import grpc
import pytest
from grpc import StatusCode

from keras_copy.errors import InputError
from serving import protocol
from serving.client import Client, ServerError
from serving.runtime.session import SessionEngine
from serving.server.batcher import Batcher
from serving.server.settings import ModelChoice


def over_grpc(server, text="a", **options):
    with Client(server.grpc_address, retries=0, **options) as client:
        try:
            return next(client.predict([text])).text
        except ServerError as error:
            return error.code


def post(connection, body):
    connection.request("POST", "/v1/models/copy:predict", body)
    response = connection.getresponse()
    reply = json.load(response)
    return reply["outputs"]["text"][0] if response.status == 200 else response.status


def over_rest(server, text="a"):
    with closing(HTTPConnection(server.rest_address)) as connection:
        return post(connection, json.dumps({"inputs": [text]}))


@pytest.fixture(scope="module")
def shared(embedded, toy_export):
    with embedded(toy_export) as server:
        yield server


def begin_post(server, headers):
    """A socket on which the head of a request has been sent."""
    host, _, port = server.rest_address.partition(":")
    connection = socket.create_connection((host, int(port)), timeout=60)
    connection.sendall(b"POST /v1/models/copy:predict HTTP/1.1\r\nHost: x\r\n%s\r\n\r\n" % headers)
    return connection


def status_on(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status


@pytest.fixture
def gate(monkeypatch):
    """While cleared, it holds every batch in the model, and lists it in `held`. `ran` has all."""
    gate, run = threading.Event(), SessionEngine.run
    gate.set()
    gate.held, gate.ran = [], []

    def held_run(model, signature, inputs):
        if not gate.is_set():
            gate.held.append(inputs)
        assert gate.wait(120)
        gate.ran.append(inputs)
        return run(model, signature, inputs)

    monkeypatch.setattr(SessionEngine, "run", held_run)
    return gate


def test_ports_open_only_after_the_warm_up(embedded, toy_export, gate, eventually, free_port):
    ports = {"port": free_port(), "rest_port": free_port()}
    gate.clear()
    with ThreadPoolExecutor() as pool:
        starting = pool.submit(embedded, toy_export, **ports)
        eventually(lambda: gate.held)
        for port in ports.values():
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection(("127.0.0.1", port))
        gate.set()
    with starting.result() as server:
        assert (over_grpc(server), over_rest(server)) == ("A!", "A!")
        for name, port in ports.items():
            with pytest.raises(InputError, match=f"another --{name.replace('_', '-')};"):
                embedded(toy_export, **{name: port})


def test_a_full_queue_refuses_and_recovers(embedded, toy_export, gate, eventually):
    with embedded(toy_export, max_pending=1) as server, ThreadPoolExecutor() as pool:
        gate.clear()
        first = pool.submit(over_grpc, server)
        eventually(lambda: gate.held)
        assert (over_grpc(server), over_rest(server)) == (StatusCode.UNAVAILABLE, 503)
        gate.set()
        assert (first.result(), over_rest(server)) == ("A!", "A!")


def test_deadlines(embedded, toy_export, gate):
    with embedded(toy_export, rest_timeout=0.05) as server:
        gate.clear()
        assert over_grpc(server, timeout=0.3) == StatusCode.DEADLINE_EXCEEDED
        assert over_rest(server) == 504
        with begin_post(server, b"Content-Length: 9") as stalled:
            assert status_on(stalled) == 504
        gate.set()
        assert over_grpc(server) == "A!"


def test_a_gzip_body_is_inflated_within_the_limit(embedded, toy_export):
    def status(body):
        with closing(HTTPConnection(server.rest_address)) as connection:
            connection.request(
                "POST", "/v1/models/copy:predict", body, {"Content-Encoding": "gzip"}
            )
            return connection.getresponse().status

    small, large = (gzip.compress(b'{"inputs": ["%s"]}' % (b"a" * n)) for n in (10, 100_000))
    with embedded(toy_export, max_request_bytes=1000) as server:
        assert [*map(status, [small, large, small[:-9]])] == [200, 413, 400]


def test_request_sizes_are_bounded(embedded, toy_export):
    with embedded(toy_export, max_request_bytes=1000) as server:
        assert over_grpc(server, "a" * 2000) == StatusCode.RESOURCE_EXHAUSTED
        assert over_rest(server, "a" * 5_000_000) == 413
        with closing(HTTPConnection(server.rest_address)) as connection:
            assert post(connection, iter([b'{"inputs":', b' ["chunks"]}'])) == "CHUNKS!"
            assert post(connection, iter([b" " * 600] * 2)) == 413
        with grpc.insecure_channel(server.grpc_address) as channel:
            predict = channel.unary_unary(f"/{protocol.PREDICTION_SERVICE}/Predict")
            for rows, text in [
                (10**12, [b"a"]),
                (251, [b""]),
                (200, [b"a" * 500]),
                (0, []),
            ]:  # Values repeat.
                shape = {"dim": [{"size": rows}]}
                source = {"dtype": 7, "tensor_shape": shape, "string_val": text}
                request = protocol.PredictRequest(
                    model_spec={"name": "copy"}, inputs={"source": source}
                )
                error = predict.future(request.SerializeToString()).exception()
                assert error.code() == StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize(
    ("layout", "row", "rows", "message"),
    [
        ("instances", '""', 5_000_000, "limit is 2097152"),
        ("inputs", "[" * 30 + "]" * 30, 100_000, "limit is 2097152"),
        ("instances", '""', 500_000, "Send 1 to 10000"),
        ("inputs", '"ab"', 200_000, "Send 1 to 10000"),
    ],
    ids=["rows", "nested lists", "fewer rows", "a column"],
)
def test_a_huge_request_is_refused_before_it_is_expanded(shared, layout, row, rows, message):
    body = f'{{"{layout}": [{",".join([row] * rows)}]}}'.encode()
    tracemalloc.start()
    try:
        with closing(HTTPConnection(shared.rest_address)) as connection:
            connection.request("POST", "/v1/models/copy:predict", body)
            response = connection.getresponse()
            error = json.load(response)["error"]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (response.status, message in error) == (400, True)
    assert peak < 7 * len(body) + 20e6


def test_punctuation_in_a_text_is_no_json_value(embedded, toy_export):
    text = '[{",\\' * 100
    with (
        embedded(toy_export, max_request_bytes=2000) as server,
        closing(HTTPConnection(server.rest_address)) as connection,
    ):
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            assert post(connection, json.dumps({"inputs": [text]}).encode(encoding)) == text + "!"


def test_a_malformed_or_bloated_grpc_message_is_the_callers_mistake(shared):
    methods = (
        "PredictionService/Predict PredictionService/GetModelMetadata ModelService/GetModelStatus"
    )
    with grpc.insecure_channel(shared.grpc_address) as channel:
        for method in methods.split():
            call = channel.unary_unary(f"/tensorflow.serving.{method}").future
            for message, reason in [
                (b"\x0a\x09cut", "is not a"),
                (b"\x0a\x03\x0a\x01\xff", "is not a"),  # The model's name is not UTF-8.
                (b"\xff" * 200_000, "is not a"),
                (b"\x0a\x00" * 100_001, "more than 100000 fields"),
            ]:
                error = call(message).exception()
                assert error.code() == StatusCode.INVALID_ARGUMENT
                assert reason in error.details()


def test_bad_http_is_refused_and_the_server_goes_on(shared, caplog):
    for headers in (b"Content-Length: many", b"Transfer-Encoding: chunked\r\n\r\nzz"):
        with begin_post(shared, headers) as connection:
            assert status_on(connection) == 400
    with begin_post(shared, b"Content-Length: 9"):  # Neither does a silent caller hold it up.
        assert over_rest(shared) == "A!"
    assert (over_rest(shared), caplog.records) == ("A!", [])


@pytest.mark.parametrize("api", ["rest", "grpc"])
def test_the_rest_of_a_request_is_not_computed_once_its_caller_has_gone(
    embedded, toy_export, gate, eventually, monkeypatch, api
):
    callers, ended, run = [], threading.Event(), Batcher.run

    def watched_run(*arguments):
        callers.append(arguments[-1])
        try:
            return run(*arguments)
        finally:
            ended.set()

    monkeypatch.setattr(Batcher, "run", watched_run)
    with (
        embedded(toy_export, batch_rows=1, rest_timeout=600) as server,
        Client(server.grpc_address) as client,
        closing(HTTPConnection(server.rest_address)) as connection,
        ThreadPoolExecutor() as pool,
    ):
        gate.clear()
        if api == "rest":
            connection.request("POST", "/v1/models/copy:predict", '{"inputs": ["a", "b"]}')
        else:
            client.timeout = 600
            pool.submit(list, client.predict(["a", "b"]))
        eventually(lambda: gate.held)
        assert callers[0].waiting()
        (connection if api == "rest" else client).close()
        eventually(lambda: not callers[0].waiting())
        gate.set()
        assert ended.wait(120)
    assert gate.ran[-1]["source"].tolist() == [b"a"]


def test_stopping_waits_for_a_body_on_its_way(embedded, toy_export, eventually):
    body = b'{"inputs": ["a"]}'
    with (
        embedded(toy_export) as server,
        ThreadPoolExecutor() as pool,
        closing(HTTPConnection(server.rest_address)) as idle,
        begin_post(server, b"Content-Length: %d\r\nExpect: 100-continue" % len(body)) as upload,
    ):
        assert upload.recv(100).startswith(b"HTTP/1.1 100")
        assert post(idle, body) == "A!"
        pool.submit(server.stop)
        eventually(lambda: post(idle, body) == 503)
        upload.sendall(body)
        assert status_on(upload) == 200


def test_stopping_answers_what_is_in_progress(embedded, toy_export, gate, eventually):
    with embedded(toy_export) as server, ThreadPoolExecutor() as pool:
        gate.clear()
        callers = [pool.submit(over_grpc, server), pool.submit(over_rest, server, "b " * 999)]
        eventually(lambda: len(gate.held) == 2)
        stopping = pool.submit(server.stop)
        eventually(lambda: over_grpc(server, timeout=0.2) == StatusCode.UNAVAILABLE)
        assert not stopping.done()
        gate.set()
        assert [caller.result() for caller in callers] == ["A!", "B " * 999 + "!"]


def test_a_half_copied_version_loads_once_whole_and_frees_the_old_one(
    embedded, toy_export, other_toy_export, publish, eventually, tmp_path
):
    publish(toy_export, tmp_path, 1)
    shutil.copytree(other_toy_export, tmp_path / "2", ignore=shutil.ignore_patterns("variables.*"))
    with embedded(tmp_path) as server:
        old = weakref.ref(server.versions.loaded[1])
        assert (over_grpc(server), server.versions.statuses[2].state) == ("A!", "END")
        shutil.copytree(
            other_toy_export / "variables", tmp_path / "2/variables", dirs_exist_ok=True
        )
        eventually(lambda: old() is None)
        assert (over_grpc(server), over_grpc(server, version=1)) == ("A?", StatusCode.NOT_FOUND)
        shutil.rmtree(tmp_path / "1")
        shutil.rmtree(tmp_path / "2")
        server.versions.refresh()
        assert over_grpc(server) == "A?"


def test_nothing_to_serve_is_the_users_mistake(embedded, tmp_path):
    (tmp_path / "1").mkdir()
    with pytest.raises(InputError, match=r"cannot be served \(version 1: "):
        embedded(tmp_path)
    with pytest.raises(InputError, match="has no version 4"):
        embedded(tmp_path, ModelChoice(versions=(4,)))
    with pytest.raises(InputError, match="s3://models/copy is a URL"):
        embedded("s3://models/copy")
