"""What must work without TensorFlow."""

import subprocess
import sys

import pytest

PACKAGES = ["keras_copy", "beam_jobs", "serving", "pipeline"]
HEAVY = {"tensorflow", "keras", "apache_beam"}


def run_and_list_imports(arguments, folder):
    command = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, input="")
    lines = [line for line in done.stderr.splitlines() if line.startswith("import time:")]
    return done, {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("run --train a.csv --out run --set decode.beem=2", 2),
        ("run --train absent.csv --out run", 2),
        ("compare --train a.csv --out run --variant absent", 2),
        ("predict absent text", 2),
        ("tflite absent", 2),
        ("preview a.csv", 0),
        ("score --predictions a.csv:source --references a.csv:target", 0),
    ],
)
def test_light_commands_and_mistakes_import_no_framework(tmp_path, line, status):
    (tmp_path / "a.csv").write_text("source,target\none two,two\n")
    done, packages = run_and_list_imports(["-m", "pipeline.cli", *line.split()], tmp_path)
    assert done.returncode == status
    assert "Traceback" not in done.stderr
    assert not packages & HEAVY


def test_help_needs_only_what_a_client_installs(tmp_path):
    done, packages = run_and_list_imports(["-m", "pipeline.cli", "--help"], tmp_path)
    assert "predict" in done.stdout
    assert not packages & {*HEAVY, "pydantic", "yaml", "numpy"}


def test_importing_the_packages_and_the_client_imports_no_framework(tmp_path):
    script = f"import {', '.join(PACKAGES)}, serving.client"
    done, packages = run_and_list_imports(["-c", script], tmp_path)
    assert done.returncode == 0
    assert not packages & HEAVY
