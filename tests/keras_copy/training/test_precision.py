"""When `train.precision=auto` takes bfloat16."""

import os
import subprocess
import sys

import pytest

from keras_copy.hardware import ONEDNN, OP_THREADS, has_bfloat16
from keras_copy.training import precision

COMMAND = """
import os, sys
from keras_copy import hardware
from pipeline import cli
from pipeline.cli import run
cli.has_bfloat16 = lambda: True
hardware.cores = lambda: 6
run._execute = lambda *_: print(os.environ[cli.ONEDNN], os.environ.get(cli.OP_THREADS))
cli.main(["run", "--train=a.csv", "--out=run", "--set=" + sys.argv[1]])
"""


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("avx2 avx512_bf16", True), ("amx_bf16", True), ("avx512f", False), (None, False)],
)
def test_the_processors_flags(flags, expected, tmp_path):
    if flags:
        (tmp_path / "cpuinfo").write_text(f"model name\t: any\nflags\t\t: fpu {flags}\n")
    assert has_bfloat16(tmp_path / "cpuinfo") == expected


@pytest.mark.parametrize(
    ("able", "onednn", "expected"),
    [(True, "1", "mixed_bfloat16"), (True, "0", "float32"), (False, "1", "float32")],
)
def test_auto_needs_the_processor_and_onednn(able, onednn, expected, monkeypatch):
    monkeypatch.setattr(precision, "has_bfloat16", lambda: able)
    monkeypatch.setattr(precision.tf.config, "get_visible_devices", lambda kind: [])
    monkeypatch.setenv(ONEDNN, onednn)
    assert precision.chosen_policy("auto") == expected
    assert precision.chosen_policy("float32") == "float32"


@pytest.mark.parametrize(
    ("setting", "given", "expected"),
    [
        ("train.precision=auto", {}, "1 3"),
        ("train.precision=auto", {ONEDNN: "0", OP_THREADS: "5"}, "0 5"),
        ("model.encoder_size=512", {}, "0 None"),
    ],
)
def test_the_command_sets_onednn_and_threads_unless_told(setting, given, expected, tmp_path):
    environment = {k: x for k, x in os.environ.items() if k not in (ONEDNN, OP_THREADS)} | given
    command = [sys.executable, "-c", COMMAND, setting]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert printed.strip() == expected
