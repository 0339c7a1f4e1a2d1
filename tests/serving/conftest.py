"""Toy SavedModels with the signatures of real exports, and servers for them."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from serving.server import tf_serving

SERVERS = ["embedded", *(["stock"] if shutil.which(tf_serving.BINARY) else [])]


def _save_toy_text_model(folder, mark):
    import tensorflow as tf
    import tensorflow_text as text

    from serving.export.warmup import write_warmup

    module = tf.Module()
    module.weight = tf.Variable(-1.0)
    module.mark = tf.Variable(mark)
    traced = tf.function(input_signature=[tf.TensorSpec([None], tf.string, "source")])

    def answer(source):
        tf.debugging.Assert(tf.reduce_all(source != "poison"), ["a row is poison"])
        length = tf.cast(tf.strings.length(source), tf.float32)
        return {"text": tf.strings.upper(source) + module.mark, "score": module.weight * length}

    def provenance(source):
        tokens, begin, end = text.WhitespaceTokenizer().tokenize_with_offsets(source)
        return answer(source) | {
            "truncated": tf.strings.length(source) > 50,
            "count": tf.cast(tokens.row_lengths(), tf.int32),
            "tokens": tokens.to_tensor(),
            "copied": tf.ones_like(begin, tf.float32).to_tensor(),
            "begin": tf.cast(begin, tf.int32).to_tensor(),
            "end": tf.cast(end, tf.int32).to_tensor(),
        }

    def about(source):
        content = {"task": "text", "read": {"source": ["a", "b"], "joiner": " / "}}
        return {"json": tf.fill(tf.shape(source), json.dumps(content))}

    functions = {"serving_default": answer, "provenance": provenance, "about": about}
    signatures = {name: traced(function) for name, function in functions.items()}
    tf.saved_model.save(module, str(folder), signatures)
    write_warmup(folder)
    return folder


@pytest.fixture(scope="session")
def toy_export(tmp_path_factory):
    """Answers with its input in capitals and "!". The row "poison" fails its batch."""
    return _save_toy_text_model(tmp_path_factory.mktemp("toy"), "!")


@pytest.fixture(scope="session")
def other_toy_export(tmp_path_factory):
    """The same with "?"."""
    return _save_toy_text_model(tmp_path_factory.mktemp("other-toy"), "?")


@pytest.fixture(scope="session")
def toy_points_export(tmp_path_factory):
    """Orders points from left to right, counted from 1 and padded with 0."""
    import tensorflow as tf

    from serving.export.warmup import write_warmup

    @tf.function(
        input_signature=[
            tf.TensorSpec([None, None, 2], tf.float32, "points"),
            tf.TensorSpec([None], tf.int32, "count"),
        ]
    )
    def order(points, count):
        mask = tf.sequence_mask(count, tf.shape(points)[1])
        indices = tf.argsort(tf.where(mask, points[..., 0], 1e9)) + 1
        return {"indices": tf.where(mask, indices, 0), "score": -tf.cast(count, tf.float32)}

    folder = tmp_path_factory.mktemp("toy-points")
    tf.saved_model.save(tf.Module(), str(folder), {"serving_default": order})
    write_warmup(folder)
    return folder


@pytest.fixture(scope="session")
def real_export(tmp_path_factory):
    """An export of the default architecture, small and untrained."""
    from keras_copy import build_model
    from keras_copy.settings import DecodeSettings, ModelSettings, TextSettings, VocabularySettings
    from keras_copy.text.vocabulary.counting import build_vocabulary, count_words
    from serving import export_saved_model

    pairs = [(f"please refund order {n}", f"Refund of {n} is due") for n in range(5)]
    text, words = TextSettings(max_source_tokens=150), VocabularySettings()
    vocabulary = build_vocabulary(count_words(pairs, text, words), words)
    parts = ("embedding", "encoder", "decoder", "attention", "head")
    model = build_model(vocabulary, text, ModelSettings(**{f"{p}_size": 16 for p in parts}))
    folder = tmp_path_factory.mktemp("real") / "export"
    export_saved_model(model, folder, DecodeSettings(max_length=6))
    return folder


@pytest.fixture(scope="session")
def publish():
    """Puts a SavedModel into a repository as a version, without a push's checks."""

    def publish(export, repository, number):
        shutil.copytree(export, repository / "incoming").rename(repository / str(number))

    return publish


@pytest.fixture(scope="session")
def eventually():
    """Waits for a condition that another thread or process will bring about."""

    def eventually(condition):
        deadline = time.monotonic() + 120
        while not (value := condition()):
            assert time.monotonic() < deadline, "the condition never held"
            time.sleep(0.02)
        return value

    return eventually


@pytest.fixture(scope="session")
def embedded():
    """Starts the embedded server in this process, on free ports. Use it in a `with`."""
    from serving.server.app import Server
    from serving.server.settings import ServerSettings

    def start(path, choice=None, **settings):
        settings = {"port": 0, "rest_port": 0, "poll_seconds": 0.05} | settings
        return Server(path, ServerSettings(**settings), choice)

    return start


@pytest.fixture(scope="session")
def free_port():
    def free_port():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            return probe.getsockname()[1]

    return free_port


@pytest.fixture(scope="session", params=SERVERS)
def start_server(request, embedded, free_port):
    """Starts each kind of server that this machine has, for tests of what both must do."""
    from serving.client import Client
    from serving.server.settings import ModelChoice, ServerSettings

    @contextmanager
    def start_stock(repository, choice=None):
        choice = choice or ModelChoice()
        settings = ServerSettings(port=free_port(), rest_port=free_port())
        addresses = SimpleNamespace(
            grpc_address=settings.address(settings.port),
            rest_address=settings.address(settings.rest_port),
        )
        tf_serving.write_configs(repository / "config", repository, choice, settings)
        # Without retries, a corrupt version reaches END at once, and not after five minutes.
        command = [*tf_serving.command(repository / "config", settings), "--max_num_load_retries=0"]
        with subprocess.Popen(command) as process:
            try:
                with Client(addresses.grpc_address, choice.name) as client:
                    client.wait(120)
                yield addresses
            finally:
                process.terminate()

    return embedded if request.param == "embedded" else start_stock


@pytest.fixture(scope="session")
def server(start_server, toy_export, other_toy_export, publish, tmp_path_factory):
    """Serves the toy as version 2, and the other toy as version 1 with the label `old`."""
    from serving.server.settings import ModelChoice

    repository = tmp_path_factory.mktemp("repository")
    publish(other_toy_export, repository, 1)
    publish(toy_export, repository, 2)
    with start_server(repository, ModelChoice(versions=(1, 2), labels={"old": 1})) as server:
        yield server


@pytest.fixture(scope="session")
def points_server(start_server, toy_points_export, publish, tmp_path_factory):
    repository = tmp_path_factory.mktemp("points-repository")
    publish(toy_points_export, repository, 1)
    with start_server(repository) as server:
        yield server
