"""Training under both strategies. Workers listen on every interface, so they get a network
namespace that has loopback alone."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import keras_copy
from pipeline.cli import main
from pipeline.synthetic import generate

# Replicas draw their own dropout, so only a run without it can match.
SETTINGS = ["model.dropout=0", "model.hide=0", "train.batch_size=7", "train.validations=4"]
SETTINGS += ["text.ngram_buckets=50", "text.max_source_tokens=30", "text.max_target_tokens=10"]
# Parts that each process would take seconds to trace, and that have no dealings with the others.
SETTINGS += [f"model.{part}=false" for part in ("repeats", "match_features", "spelling")]
SETTINGS += ["model.language_loss=0", "model.selective_read=none"]
TWO_DEVICES = """
import tensorflow as tf
cpu, = tf.config.list_physical_devices("CPU")
tf.config.set_visible_devices([cpu])
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
made = tf.distribute.MirroredStrategy
tf.distribute.MirroredStrategy = lambda: made(["CPU:0", "CPU:1"])
"""
KILLED_AFTER_12_STEPS = """
import signal
from keras_copy.training.schedule import Budget
advance = Budget.advance
Budget.advance = lambda self: signal.raise_signal(9) if self.step == 12 else advance(self)
"""
EMPTY_STEPS = """
from keras_copy.models.objective import Trainable
scores = dict.fromkeys(["loss", "accuracy", "copy_rate", "unknown_rate", "skipped"], 0.0)
Trainable.train_step = Trainable.test_step = lambda self, data: scores
"""
NO_SAMPLES = """
from pipeline.tasks import text_records
text_records._SAMPLES = 0  # They cost the chief a trace of the search.
"""
STOPPED_CLOCK = """
from keras_copy.training.schedule import Budget
Budget.seconds = 0
"""


def cli(*arguments):
    with pytest.raises(SystemExit) as end:
        main([str(argument) for argument in arguments])
    return end.value.code


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """A run folder trained by one process."""
    folder = tmp_path_factory.mktemp("alone")
    pairs = folder / "pairs.jsonl"
    pairs.write_text("".join(json.dumps(row) + "\n" for row in generate("messages", 100, seed=1)))
    options = ["--out", folder / "run", "--preset=tiny", "--steps=32"]
    options += [f"--set={setting}" for setting in [*SETTINGS, "train.learning_rate=0.001"]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pipeline.tasks.text_records._SAMPLES", 0)
        assert cli("prepare", "--train", pairs, *options) == cli("train", *options) == 0
    return folder / "run"


@pytest.fixture
def prepared(alone, tmp_path):
    untrained = shutil.ignore_patterns("training", "train.json", "model.keras")
    return shutil.copytree(alone, tmp_path / "run", ignore=untrained)


@pytest.fixture(scope="module")
def launcher():
    if not all(map(shutil.which, ["ip", "unshare"])):
        pytest.skip("needs ip and unshare (iproute2 and util-linux)")
    script = 'ip link set lo up && echo up && exec "$@"'
    command = ["unshare", "--map-root-user", "--net", "sh", "-c", script, "sh", sys.executable]
    command.append(Path(__file__).with_name("launch_workers.py"))
    plain = {k: v for k, v in os.environ.items() if "proxy" not in k.lower()}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=plain, text=True, **pipes) as process:
        if not process.stdout.readline():
            pytest.skip("this system allows no network namespace")
        yield process


@pytest.fixture
def train(launcher, prepared, tmp_path):
    """Trains `prepared` in one process for each prelude, which is code that the process runs
    first. Gives their exit statuses, and what they printed."""

    def train(strategy, preludes, *options):
        cluster, jobs = {"worker": ["127.0.0.1:2222", "127.0.0.1:2223"]}, []
        arguments = ["train", f"--out={prepared}", f"--set=train.distribute={strategy}", *options]
        for index, prelude in enumerate(preludes):
            role = {"cluster": cluster, "task": {"type": "worker", "index": index}}
            environment = {"TF_CONFIG": json.dumps(role)} if strategy == "multi-worker" else {}
            job = {"arguments": arguments, "environment": environment, "prelude": prelude}
            jobs.append(job | {"log": str(tmp_path / f"{index}.log")})
        print(json.dumps(jobs), file=launcher.stdin, flush=True)
        statuses = json.loads(launcher.stdout.readline())
        return statuses, [Path(job["log"]).read_text() for job in jobs]

    return train


def result(run):
    return json.loads((run / "stages/train.json").read_text())["result"]


def assert_same_training(run, alone):
    for row, expected in zip(result(run)["history"], result(alone)["history"], strict=True):
        for name in ("step", "loss", "dev_loss"):
            assert row[name] == pytest.approx(expected[name], rel=1e-3)
    weights = (
        keras_copy.load_model(folder / "model.keras").get_weights() for folder in (run, alone)
    )
    found, expected = (np.concatenate([w.ravel() for w in model]) for model in weights)
    # Adam makes a whole step of a gradient that is only rounding, so a few weights may part.
    assert np.mean(np.abs(found - expected) < 1e-4) > 0.99


def test_two_devices_match_one(train, prepared, alone):
    statuses, said = train("mirrored", [TWO_DEVICES + NO_SAMPLES])
    assert statuses == [0], said
    assert_same_training(prepared, alone)


def test_two_workers_match_one_process_though_one_is_killed(train, prepared, alone):
    statuses, said = train("multi-worker", [NO_SAMPLES, KILLED_AFTER_12_STEPS])
    assert statuses[0] != 0 and statuses[1] == -9, said
    assert "A worker is gone" in said[0]
    assert not (prepared / "model.keras").exists()
    statuses, said = train("multi-worker", ["", ""])
    assert statuses == [0, 0], said
    assert "Going on from step 8" in said[0]
    assert said[1] == ""
    assert len(list(prepared.glob("training/*/logs/events.*"))) == 2  # one for each of the chiefs
    assert_same_training(prepared, alone)


def test_the_chiefs_clock_stops_every_worker(train, prepared):
    preludes = [EMPTY_STEPS + NO_SAMPLES, EMPTY_STEPS + STOPPED_CLOCK]
    statuses, said = train("multi-worker", preludes, "--minutes=0.01")
    assert statuses == [0, 0], said
    assert result(prepared)["steps"] >= 1


def test_a_missing_cluster_is_named(prepared, capsys, monkeypatch):
    monkeypatch.delenv("TF_CONFIG", raising=False)
    assert cli("train", "--out", prepared, "--set=train.distribute=multi-worker") == 2
    assert "TF_CONFIG" in capsys.readouterr().err
