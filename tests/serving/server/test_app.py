"""What the embedded server promises beyond TensorFlow Serving's contract."""

import json
import shutil
import socket
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import grpc
import pytest
from grpc import StatusCode

from keras_copy.errors import InputError
from serving import protocol
from serving.client import Client, ServerError
from serving.runtime.saved_model import SessionModel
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


@pytest.fixture
def gate(monkeypatch):
    """While cleared, it holds every batch in the model, and lists them in `held`."""
    gate, run = threading.Event(), SessionModel.run
    gate.set()
    gate.held = []

    def held_run(model, signature, inputs):
        if not gate.is_set():
            gate.held.append(inputs)
        assert gate.wait(120)
        return run(model, signature, inputs)

    monkeypatch.setattr(SessionModel, "run", held_run)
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
        gate.set()
        assert over_grpc(server) == "A!"


def test_request_sizes_are_bounded(embedded, toy_export):
    with embedded(toy_export, max_request_bytes=1000) as server:
        assert over_grpc(server, "a" * 2000) == StatusCode.RESOURCE_EXHAUSTED
        assert over_rest(server, "a" * 5_000_000) == 413
        with closing(HTTPConnection(server.rest_address)) as connection:
            assert post(connection, iter([b'{"inputs":', b' ["chunks"]}'])) == "CHUNKS!"
            assert post(connection, iter([b" " * 600] * 2)) == 413
        with grpc.insecure_channel(server.grpc_address) as channel:
            predict = channel.unary_unary(f"/{protocol.PREDICTION_SERVICE}/Predict")
            for rows, text in [(10**12, [b"a"]), (200, [b"a" * 500]), (0, [])]:  # Values repeat.
                shape = {"dim": [{"size": rows}]}
                source = {"dtype": 7, "tensor_shape": shape, "string_val": text}
                request = protocol.PredictRequest(
                    model_spec={"name": "copy"}, inputs={"source": source}
                )
                error = predict.future(request.SerializeToString()).exception()
                assert error.code() == StatusCode.INVALID_ARGUMENT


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
