"""When `train.precision=auto` takes bfloat16."""

import os
import subprocess
import sys

import pytest

from keras_copy.hardware import ONEDNN, has_bfloat16
from keras_copy.training import precision

COMMAND = """
import os, sys
from pipeline import cli
from pipeline.cli import run
cli.has_bfloat16 = lambda: True
run._execute = lambda *_: print(os.environ[cli.ONEDNN])
cli.main(["run", "--train=a.csv", "--out=run", "--set=train.precision=" + sys.argv[1]])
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
    [("auto", {}, "1"), ("float32", {}, "0"), ("auto", {ONEDNN: "0"}, "0")],
)
def test_the_command_turns_onednn_on_unless_told(setting, given, expected, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != ONEDNN} | given
    command = [sys.executable, "-c", COMMAND, setting]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert printed.strip() == expected
