"""Both engines behind the server, on a stored export that holds a TFLite file."""

import json
import shutil
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
import pytest
from google.protobuf.json_format import MessageToDict
from grpc import StatusCode

import serving
from keras_copy.errors import InputError
from serving.client import Client, ServerError
from serving.runtime.litert import LiteRtEngine
from serving.runtime.session import read_meta_graph

SOURCES = [
    b"please cancel order 4821 for Ada",
    b"",
    b"a\xff\xe4\xb8b \0 c",
    "鲲鹏 🙂".encode() * 200,
]


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    folder = tmp_path_factory.mktemp("engines")
    with tarfile.open(Path(__file__).parents[2] / "releases/c18f159/recurrent.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    export = folder / "recurrent/run/serving/1"
    (export / "assets.extra/tf_serving_warmup_requests").unlink()  # They take seconds.
    return export


@pytest.fixture(scope="module")
def servers(export, embedded):
    with ExitStack() as stack:
        engines = ("litert", "tensorflow")
        yield {name: stack.enter_context(embedded(export, engine=name)) for name in engines}


def rest(server, path, body=None):
    data = body and json.dumps(body).encode()
    with urlopen(Request(f"http://{server.rest_address}/v1/models/copy{path}", data)) as reply:
        return json.load(reply)


def test_both_engines_take_an_empty_batch(servers):
    inputs = {"source": np.array([], object)}
    for server in servers.values():
        assert server.versions.loaded[1].run("provenance", inputs)["text"].shape == (0,)


def test_both_engines_give_the_same_tensors(servers):
    inputs = {"source": np.array(SOURCES, object)}
    lite, full = (s.versions.loaded[1].run("provenance", inputs) for s in servers.values())
    assert {key: x.dtype for key, x in lite.items()} == {key: x.dtype for key, x in full.items()}
    for key, expected in full.items():
        found = lite[key]
        if found.ndim > 1:
            kept = (np.arange(x.shape[1]) < full["count"][:, None] for x in (found, expected))
            found, expected = (x[mask] for x, mask in zip((found, expected), kept, strict=True))
        if found.dtype.kind == "f":
            np.testing.assert_allclose(found, expected, atol=2e-3, err_msg=key)
        else:
            np.testing.assert_array_equal(found, expected, err_msg=key)


def test_both_engines_describe_the_saved_model_as_the_official_messages_do(servers, export):
    official = MessageToDict(read_meta_graph(export).signature_def["provenance"], True, True)
    about = {"inputs": ["a"], "signature_name": "about"}
    for server in servers.values():
        described = rest(server, "/metadata")["metadata"]["signature_def"]["signature_def"]
        assert described["provenance"] == official
    lite, full = (json.loads(rest(s, ":predict", about)["outputs"][0]) for s in servers.values())
    assert lite == full


def test_litert_answers_many_callers_through_a_swap_and_past_a_broken_version(
    export, embedded, publish, eventually, tmp_path
):
    texts = [f"please cancel order {n} for Ada" for n in range(40)]
    expected = [p.text for p in serving.load(export / "assets.extra/model.tflite").predict(texts)]
    publish(export, tmp_path, 1)
    with embedded(tmp_path, engine="litert") as server, Client(server.grpc_address) as client:
        shutil.rmtree(tmp_path / "1")  # Further interpreters do without the file.
        with ThreadPoolExecutor(8) as pool:
            answers = pool.map(lambda text: next(client.predict([text])).text, texts * 3)
            publish(export, tmp_path, 2)
            assert list(answers) == expected * 3
        eventually(lambda: list(server.versions.loaded) == [2])
        broken = shutil.copytree(export, tmp_path / "incoming")
        (broken / "assets.extra/model.tflite").write_bytes(b"cut off")
        broken.rename(tmp_path / "3")
        eventually(lambda: 3 in server.versions.statuses and server.versions.statuses[3].message)
        assert next(client.predict(texts[:1])).text == expected[0]


def test_litert_keeps_the_queues_limit_and_deadlines(export, embedded, monkeypatch, eventually):
    with embedded(export, engine="litert", max_pending=1) as server, ThreadPoolExecutor() as pool:
        gate, held, run = threading.Event(), [], LiteRtEngine.run
        monkeypatch.setattr(
            LiteRtEngine, "run", lambda *call: (held.append(1), gate.wait(60), run(*call))[-1]
        )

        def code(timeout):
            with Client(server.grpc_address, retries=0, timeout=timeout) as client:
                with pytest.raises(ServerError) as error:
                    next(client.predict(["a"]))
                return error.value.code

        first = pool.submit(code, 2)
        eventually(lambda: held)
        assert (code(60), first.result()) == (StatusCode.UNAVAILABLE, StatusCode.DEADLINE_EXCEEDED)
        gate.set()


def test_serving_past_a_damaged_version_and_predicting_import_no_tensorflow(
    export, publish, tmp_path
):
    for number in (1, 2):
        publish(export, tmp_path, number)
    (tmp_path / "2/assets.extra/model.tflite").write_bytes(b"cut off")
    script = f"""
import sys, serving
from serving.server.app import Server, ServerSettings
with Server({str(tmp_path)!r}, ServerSettings(port=0, rest_port=0)) as server:
    assert "model.tflite is damaged" in server.versions.statuses[2].message
    (served,) = serving.Client(server.grpc_address).predict(["order 7"])
assert served.text and [served] == list(serving.load({str(export)!r}).predict(["order 7"]))
assert "tensorflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_engine_that_cannot_do_the_job_says_so(export, toy_export):
    with pytest.raises(InputError, match="need TensorFlow"):
        list(serving.load(export, engine="litert").keywords(["a"]))
    with pytest.raises(InputError, match="fixed in LiteRT"):
        serving.load(export, {"beam": 2}, "litert")
    with pytest.raises(InputError, match="no TFLite file"):
        serving.loading.open_folder(toy_export, "litert")
