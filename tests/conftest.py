"""What all tests share: the option --data, ways to trace less, and the rule against skips in CI.

Nearly all of the suite's time goes to tracing and converting graphs. So a test runs eagerly
unless a graph is its point, and tests that need a trained model share `finished_run`.
"""

import fcntl
import gc
import json
import os
import random
import runpy
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache, partialmethod
from pathlib import Path
from types import SimpleNamespace

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # as the command line does
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")  # The tests' own processes fill the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")  # It compiles sooner.
gc.set_threshold(100_000, 50, 100)  # Importing and tracing make millions of lasting objects.

SLOWEST = (
    "test_end_to_end.py", "test_distributed.py", "test_run_folders.py", "test_architectures.py",
    "test_runtimes.py", "test_contract.py", "test_loop.py", "test_points.py", "test_examples.py",
    "test_docs.py", "test_learning.py", "test_fit_learns.py", "test_editing.py",
)  # fmt: skip
"""These files start first, so that no worker is left alone with one at the end."""
COMMAND = Path(sys.executable).with_name("keras-copy")
RUN = (
    "run --train pairs.jsonl --out run --preset tiny --mechanism users_head:UsersHead --steps 300 "
    "--set train.validations=4 --set text.max_source_tokens=20 --set text.keep=end"
)
USERS_HEAD = """
import keras_copy

class UsersHead(keras_copy.Span):
    pass
"""


def pytest_addoption(parser):
    parser.addoption(
        "--data",
        type=Path,
        metavar="FOLDER",
        help="real data sets; without it, the tests that need them are deselected",
    )


def pytest_collection_modifyitems(config, items):
    items.sort(key=lambda item: (*SLOWEST, item.path.name).index(item.path.name))
    if config.getoption("--data") is None:
        config.hook.pytest_deselected(items=[i for i in items if "data_folder" in i.fixturenames])
        items[:] = [item for item in items if "data_folder" not in item.fixturenames]


def pytest_collection_finish():
    if tf := sys.modules.get("tensorflow"):
        # Optimising a function costs more than a test's few calls of it gain. Sessions, which
        # run the exports, and other processes still optimise.
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})


@pytest.fixture(scope="session", autouse=True)
def _no_vectors_unasked():
    """So that no test depends on the hub, or on what its cache holds."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("keras_copy.pretrained.piece_table._NEARLY_ALL", 2)
        yield


@pytest.fixture(scope="session")
def eagerly():
    """Within `with eagerly():`, functions and the steps of training run without being traced."""
    import tensorflow as tf

    from keras_copy.models.objective import Trainable

    @contextmanager
    def eagerly():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Trainable, "compile", partialmethod(Trainable.compile, run_eagerly=True))
            tf.config.run_functions_eagerly(True)
            try:
                yield
            finally:
                tf.config.run_functions_eagerly(False)

    return eagerly


@pytest.fixture
def eager(eagerly):
    """The same for a whole test."""
    with eagerly():
        yield


@pytest.fixture(scope="session")
def to_examples():
    """Gives a dataset of pairs, as a model with that vocabulary and those settings trains on."""
    import tensorflow as tf

    from keras_copy.data.records import PairEncoder, parse_record

    def to_examples(vocabulary, text, pairs):
        encoder = PairEncoder(vocabulary, text)
        records = tf.data.Dataset.from_tensor_slices(list(encoder.encode(pairs).records))
        return records.map(lambda record: parse_record(record, encoder.features))

    return to_examples


@pytest.fixture
def main_signature_only(monkeypatch):
    """Exports of text get only what `predict` calls, which halves their cost."""
    from keras_copy.tasks.free_text.graph import SearchGraph

    def keep(method, name):
        make = getattr(SearchGraph, method)
        monkeypatch.setattr(SearchGraph, method, lambda graph: {name: make(graph)[name]})

    keep("signatures", "provenance")
    keep("device_signatures", "serving_default")


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """The `folder` in which the real command made `run`, and what it wrote to `out` and `err`.

    Its head comes from that folder, and it was killed once in the middle of training. Its `pairs`
    are like "please call McKay about 3.14" to "Call McKay: $3.14", and 请联系鲲鹏 to 给鲲鹏打电话。
    Some sources are truncated.
    """
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "finished"
    folder.mkdir(exist_ok=True)
    pairs, printed = list(_calls(500)), folder / "printed.json"
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # One of pytest's workers makes it for all.
        if not printed.exists():
            printed.write_text(json.dumps(_run_with_a_kill(folder, pairs)))
    status, out, err = json.loads(printed.read_text())
    assert status == 0, err
    return SimpleNamespace(folder=folder, command=COMMAND, pairs=pairs, out=out, err=err)


def _calls(count):
    draw = random.Random(0)

    def word():
        return "".join(draw.choices("abcdefghijklmnop", k=5)).title()

    for row in range(count):
        name = draw.choice([word(), f"{word()} {word()}", f"{word()} O'{word()}", f"Mc{word()}"])
        amount = draw.choice([f"{draw.randrange(9999)}", f"{draw.uniform(0, 999):.2f}"])
        yield (
            f"{draw.choice(['', '- ' * (1 if row % 4 else 20)])}please call {name} about {amount}",
            f"Call {name}: ${amount}",
        )
        name = "".join(chr(draw.randrange(0x5000, 0x9000)) for _ in range(draw.randint(2, 3)))
        yield f"请联系{name}", f"给{name}打电话。"


def _run_with_a_kill(folder, pairs):
    rows = (json.dumps({"source": source, "target": target}) + "\n" for source, target in pairs)
    (folder / "pairs.jsonl").write_text("".join(rows))
    (folder / "users_head.py").write_text(USERS_HEAD)
    command, deadline = [COMMAND, *RUN.split()], time.monotonic() + 600
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as killed:
        while not any(folder.glob("run/training/*/checkpoint.npz")) and time.monotonic() < deadline:
            assert killed.poll() is None, killed.stderr.read()
            time.sleep(0.05)
        killed.kill()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
    return done.returncode, done.stdout, done.stderr


@pytest.fixture(scope="session")
def _open_session():
    from serving.runtime.session import SessionEngine

    return cache(SessionEngine)


@pytest.fixture
def in_finished_run(finished_run, _open_session, monkeypatch):
    """Works in the finished run's folder, and opens each SavedModel once for all such tests."""
    monkeypatch.chdir(finished_run.folder)
    monkeypatch.syspath_prepend(finished_run.folder)
    monkeypatch.setattr(
        "serving.runtime.session.SessionEngine", lambda path: _open_session(Path(path).resolve())
    )


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if path is None:
        pytest.skip("needs chromium on PATH")
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    offline.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=offline)


@pytest.fixture
def chat_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    server = runpy.run_path(str(Path(__file__).with_name("chat_server.py")))["ChatServer"]()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="session")
def data_folder(request):
    folder = request.config.getoption("--data").resolve()
    assert folder.is_dir(), f"--data={folder} is not a folder"
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))


def _fail_a_skip_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped when CI=true. {report.longrepr[-1]}"
    return report
