"""Training under both strategies. Workers listen on every interface, so they get a network
namespace that has loopback alone."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

import keras_copy
from pipeline.cli import main
from pipeline.synthetic import generate

# Replicas draw their own dropout, so only a run without it can match.
SETTINGS = ["model.dropout=0", "model.hide=0", "train.batch_size=7", "train.validations=4"]
TWO_DEVICES = """
import tensorflow as tf
cpu, = tf.config.list_physical_devices("CPU")
tf.config.set_visible_devices([cpu])
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
made = tf.distribute.MirroredStrategy
tf.distribute.MirroredStrategy = lambda: made(["CPU:0", "CPU:1"])
from pipeline.cli import main
main()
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
    pairs.write_text("".join(json.dumps(row) + "\n" for row in generate("messages", 200, seed=1)))
    options = ["--out", folder / "run", "--preset=tiny", "--steps=40"]
    options += [f"--set={setting}" for setting in [*SETTINGS, "train.learning_rate=0.001"]]
    assert cli("prepare", "--train", pairs, *options) == cli("train", *options) == 0
    return folder / "run"


@pytest.fixture
def prepared(alone, tmp_path):
    untrained = shutil.ignore_patterns("training", "train.json", "model.keras")
    return shutil.copytree(alone, tmp_path / "run", ignore=untrained)


@pytest.fixture(scope="module")
def enter():
    """A command prefix that runs a program in the namespace."""
    script = "ip link set lo up && ip -o link | wc -l && exec cat"
    if not all(map(shutil.which, ["ip", "nsenter", "unshare"])):
        pytest.skip("needs ip, nsenter and unshare (iproute2 and util-linux)")
    command = ["unshare", "--map-root-user", "--net", "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system allows no network namespace")
        yield ["nsenter", f"--target={holder.pid}", "--user", "--net", "--preserve-credentials"]


@contextmanager
def workers(enter, run, *options):
    cluster = {"worker": ["127.0.0.1:2222", "127.0.0.1:2223"]}
    command = [*enter, sys.executable, "-m", "pipeline.cli", "train", "--out", run, *options]
    plain = {k: v for k, v in os.environ.items() if "proxy" not in k.lower()}
    processes = [
        subprocess.Popen(
            [*command, "--set=train.distribute=multi-worker"],
            env=plain | {"TF_CONFIG": json.dumps({"cluster": cluster, "task": task})},
            stderr=subprocess.PIPE,
            text=True,
        )
        for task in ({"type": "worker", "index": index} for index in range(2))
    ]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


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


def test_two_devices_match_one(prepared, alone):
    options = ["train", "--out", prepared, "--set=train.distribute=mirrored"]
    subprocess.run([sys.executable, "-c", TWO_DEVICES, *options], check=True, timeout=600)
    assert_same_training(prepared, alone)


def test_two_workers_match_one_process_though_one_is_killed(enter, prepared, alone):
    with workers(enter, prepared) as (chief, other):
        deadline = time.monotonic() + 600
        while not any(prepared.glob("training/*/checkpoint.npz")):
            assert chief.poll() is None, chief.stderr.read()
            assert time.monotonic() < deadline
            time.sleep(0.01)
        other.kill()
        assert "A worker is gone" in chief.communicate(timeout=600)[1]
    assert not (prepared / "model.keras").exists()
    with workers(enter, prepared) as processes:
        said = [process.communicate(timeout=600)[1] for process in processes]
        assert [process.returncode for process in processes] == [0, 0], said
    assert "Going on from step" in said[0]
    assert said[1] == ""
    assert len(list(prepared.glob("training/*/logs/events.*"))) == 2  # one for each of the chiefs
    assert_same_training(prepared, alone)


def test_the_chiefs_clock_stops_every_worker(enter, prepared):
    with workers(enter, prepared, "--minutes=0.3") as processes:
        said = [process.communicate(timeout=600)[1] for process in processes]
        assert [process.returncode for process in processes] == [0, 0], said
    assert result(prepared)["steps"] >= 1


def test_a_missing_cluster_is_named(prepared, capsys, monkeypatch):
    monkeypatch.delenv("TF_CONFIG", raising=False)
    assert cli("train", "--out", prepared, "--set=train.distribute=multi-worker") == 2
    assert "TF_CONFIG" in capsys.readouterr().err
