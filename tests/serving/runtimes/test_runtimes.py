"""Two stand-ins for `tensorflow_model_server`: its C++ loader, and its TensorFlow version."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_text
from tensorflow.core.framework.attr_value_pb2 import AttrValue

from serving.client import Client
from serving.export.op_check import allowed_ops

HERE = Path(__file__).parent
OLD_PYTHON = HERE.parents[2] / ".venv-tf220/bin/python"
TEXTS = np.array(
    [
        b"Please refund order ZK-77310 to Mr O'Neil, a.b@example.com.",
        "乌龙茶 | iPhone Ｘ好不好 🙂".encode(),
        b"",
        b"broken \xff\xfe bytes",
        b"very long " * 2000,
    ],
    object,
)


@pytest.fixture(scope="module")
def client(start_server, real_export, publish, tmp_path_factory):
    repository = tmp_path_factory.mktemp("real-repository")
    publish(real_export, repository, 1)
    with start_server(repository) as server, Client(server.grpc_address) as client:
        yield client


@pytest.fixture(scope="module")
def expected(client):
    """The server's answers. The other signatures are parts of the graphs of these."""
    return {
        name: client.run(name, {"source": TEXTS}) for name in ("attention", "keywords", "about")
    }


@pytest.fixture(scope="module")
def program(request):
    """run_export.cc, compiled against the installed wheel and kept in pytest's cache."""
    if sys.platform != "linux" or shutil.which("g++") is None:
        pytest.skip("needs Linux and g++")
    source, library = HERE / "run_export.cc", tf.sysconfig.get_lib()
    key = hashlib.sha256(source.read_bytes() + f"{library} {tf.__version__}".encode()).hexdigest()
    program = request.config.cache.mkdir("run_export") / key[:16]
    if not program.exists():
        scratch = program.with_suffix(".partial")
        compiling = ["g++", "-O0", "-w", "-DNDEBUG", *tf.sysconfig.get_compile_flags(), source]
        linking = [
            *(["-fuse-ld=gold"] if shutil.which("ld.gold") else []),  # Five times as fast.
            *tf.sysconfig.get_link_flags(),
            "-l:libtensorflow_cc.so.2",
            f"-Wl,-rpath,{library}",
        ]
        subprocess.run([*compiling, *linking, "-o", scratch], check=True)
        scratch.rename(program)
    return program


def run(command, export, signatures, folder, *arguments):
    calls, source = AttrValue(), {"tensor": tf.make_tensor_proto(TEXTS)}
    for name in signatures:
        calls.list.func.add(name=name, attr={"source": source})
    (folder / "calls").write_bytes(calls.SerializeToString())
    command = [*command, export, folder / "calls", folder / "answers", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")


def check_answers(folder, expected):
    answers = AttrValue.FromString((folder / "answers").read_bytes()).list.func
    assert [answer.name for answer in answers] == list(expected)
    for answer in answers:
        for key, value in expected[answer.name].items():
            found = tf.make_ndarray(answer.attr[key].tensor)
            if value.dtype.kind == "f":
                np.testing.assert_allclose(found, value, rtol=1e-4, atol=1e-4)
            else:
                np.testing.assert_array_equal(found, value, strict=True)


def test_an_export_runs_in_cpp_without_python_or_xla(program, real_export, expected, tmp_path):
    libraries = (Path(tensorflow_text.__file__).parent / "python/ops").glob("_*.so")
    in_old_servers = [path for path in libraries if path.stem[1:5] not in ("utf8", "trim")]
    done = run([program], real_export, expected, tmp_path, *in_old_servers)
    assert done.returncode == 0, done.stderr
    check_answers(tmp_path, expected)
    linked = subprocess.run(["ldd", program, *in_old_servers], capture_output=True, text=True)
    assert "libtensorflow_cc" in linked.stdout
    assert "libpython" not in linked.stdout


def test_the_cpp_program_does_refuse_xla(program, tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "source")])
    def compiled(source):
        return {"n": tf.function(lambda n: n * 2, jit_compile=True)(tf.strings.length(source))}

    tf.saved_model.save(tf.Module(), str(tmp_path / "xla"), {"serving_default": compiled})
    done = run([program], tmp_path / "xla", ["serving_default"], tmp_path)
    assert "XLA compilation disabled" in done.stderr


@pytest.mark.skipif(not OLD_PYTHON.exists(), reason="needs `make .venv-tf220`")
def test_an_export_runs_in_tensorflow_2_20(real_export, expected, tmp_path):
    done = run([OLD_PYTHON, "-I", HERE / "run_export.py"], real_export, expected, tmp_path)
    assert done.returncode == 0, done.stderr
    check_answers(tmp_path, expected)
    runtime = json.loads(done.stdout)
    assert runtime["version"].startswith("2.20.")
    assert allowed_ops() - set(runtime["ops"]) == set()


def test_every_signature_of_a_server_tells_of_the_same_answer(client, expected):
    whole, text = expected["attention"], TEXTS[0].decode()
    for name, key in [("serving_default", "text"), ("provenance", "truncated")]:
        np.testing.assert_array_equal(client.run(name, {"source": TEXTS})[key], whole[key])
    texts, scores = zip(*client.alternatives(text), strict=True)
    assert texts[0].encode() == whole["text"][0]
    assert list(scores) == sorted(scores, reverse=True)
    (keywords,) = client.keywords([text])
    assert keywords[0].text.encode() == expected["keywords"]["phrases"][0, 0]
    assert [text[slice(*keyword.span)] for keyword in keywords] == [k.text for k in keywords]
