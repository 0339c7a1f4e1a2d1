"""`serve`, `query`, `versions` and `rollback`. They are here for the toy models and servers."""

import json
import os
import signal
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

import pipeline
from pipeline.cli import main
from serving import repository
from serving.server import tf_serving

ROOT = Path(__file__).parents[3]
CLIENT_PACKAGES = ("grpcio", "numpy", "protobuf", "typer")


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as end:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return end.value.code or 0, out.splitlines(), err

    return run


def test_query_prints_a_line_for_each_text(run, server):
    ask = ("query", "--server", server.grpc_address)
    assert run(*ask, "a", "", "b\nc") == (0, ["A!", "!", "B\\nC!"], "")
    assert run(*ask, "--model-version", "old", "a")[1] == ["A?"]
    [line] = run(*ask, "--json", "a")[1]
    token = {"text": "a", "copied": 1, "span": [0, 1]}
    assert json.loads(line) == {"text": "A!", "score": -1, "truncated": False, "tokens": [token]}


def test_query_joins_columns_as_the_model_was_trained(run, server, tmp_path):
    (file := tmp_path / "rows.jsonl").write_text('{"b": "y", "a": "x"}\n')
    assert run("query", "--server", server.grpc_address, "--input", file)[1] == ["X / Y!"]


def test_query_takes_point_lines(run, points_server, tmp_path):
    lines = ["3 0 1 0 2 0 output 1 2 3 1", "1 0 2 0 4 0 3 0"]
    (file := tmp_path / "points.txt").write_text("\n".join(lines))
    for arguments in (lines, ["--input", file]):
        result = run("query", "--server", points_server.grpc_address, *arguments)
        assert result == (0, ["2 3 1", "1 2 4 3"], "")


def test_mistakes_name_the_remedy(run, server, free_port, tmp_path):
    for arguments, remedy in [
        (["query", "a", "--server", server.grpc_address, "--name", "other"], "Check --name"),
        (["query", "a", "--server", f"127.0.0.1:{free_port()}", "--retries", 0], "Start `keras"),
        (["query", "a", "--server", f"http://{server.rest_address}"], "gRPC address"),
        (["serve", tmp_path], "holds no model version"),
        (["serve", "s3://models/copy"], "s3://models/copy is a URL"),
        (["serve", "gs://models/copy", "--stock"], "gs://models/copy is a URL"),
        (["serve", tmp_path, "--write-config", "s3://models/c"], "--write-config must be a path"),
        (["serve", tmp_path, "--label", "stable"], "stable=3"),
        (["serve", tmp_path, "--stock", "--batch-tokens", 9], "embedded server only"),
        (["rollback", tmp_path / "nothing"], "does not exist"),
    ]:
        status, out, err = run(*arguments)
        assert (status, out) == (2, [])
        assert remedy in err


def test_query_needs_only_the_packages_that_the_docs_name(server, tmp_path):
    assert f"pip install {' '.join(CLIENT_PACKAGES)}" in (ROOT / "docs/serving.md").read_text()
    names = list(CLIENT_PACKAGES)
    for name in names:  # Grows by each one's own requirements.
        distribution = metadata.distribution(name)
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (tmp_path / top).exists():
                (tmp_path / top).symlink_to(distribution.locate_file(top))
        for need in map(Requirement, distribution.requires or ()):
            if need.name not in names and (not need.marker or need.marker.evaluate()):
                names.append(need.name)
    for package in ("beam_jobs", "keras_copy", "pipeline", "serving"):
        (tmp_path / package).symlink_to(Path(pipeline.__file__).parents[1] / package)
    command = [sys.executable, "-S", "-m", "pipeline.cli", "query", "--server", server.grpc_address]
    place = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    done = subprocess.run(command, input="a\nb\n", capture_output=True, text=True, **place)
    assert (done.stdout, done.stderr) == ("A!\nB!\n", "")


def test_serve_answers_until_sigterm(run, toy_export, free_port):
    port = free_port()
    arguments = ["serve", str(toy_export), "--port", str(port), "--rest-port", "0"]
    command = [sys.executable, "-m", "pipeline.cli", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert run("query", "--server", f"127.0.0.1:{port}", "--wait", 120, "a")[1] == ["A!"]
            assert process.stdout.readline().decode().startswith(f"grpc 127.0.0.1:{port} rest ")
        finally:
            process.send_signal(signal.SIGTERM)
        log = process.communicate(timeout=60)[1].decode().splitlines()
    assert process.returncode == 0
    assert [line.split()[2] for line in log] == ["Serving", "Answering"]


def test_stock_starts_the_binary_on_our_config_files(tmp_path):
    (tmp_path / "run/serving/1").mkdir(parents=True)
    command = [sys.executable, "-m", "pipeline.cli", "serve", str(tmp_path / "run"), "--stock"]
    options = {"env": os.environ | {"PATH": str(tmp_path)}, "capture_output": True, "text": True}
    assert "is not on PATH" in subprocess.run(command, **options).stderr
    fake = tmp_path / tf_serving.BINARY
    fake.write_text('#!/bin/sh\nfor a; do case $a in *_file=*) /bin/cat "${a#*=}";; esac; done')
    fake.chmod(0o755)
    done = subprocess.run(command, check=True, **options)
    assert f'base_path: "{tmp_path.resolve()}/run/serving"' in done.stdout
    assert "max_batch_size { value: 64 }" in done.stdout


def test_the_compose_file_finds_what_write_config_writes(run, tmp_path):
    (tmp_path / "serving/1").mkdir(parents=True)
    assert run("serve", tmp_path, "--write-config", tmp_path / "tf-serving")[0] == 0
    [service] = yaml.safe_load((ROOT / "examples/compose.yaml").read_text())["services"].values()
    mounts = {v["target"]: tmp_path / v["source"].rpartition("/")[2] for v in service["volumes"]}
    files = [Path(flag.partition("=")[2]) for flag in service["command"] if "_file=" in flag]
    model_config, batching = ((mounts[str(f.parent)] / f.name).read_text() for f in files)
    assert 'base_path: "/models/copy"' in model_config
    assert "max_batch_size" in batching
    assert (mounts["/models/copy"] / "1").is_dir()
    assert service["platform"] == "linux/amd64"


def test_rollback_shows_in_versions_and_restores_the_device_model(run, tmp_path, monkeypatch):
    monkeypatch.setattr(repository, "verify", lambda folder: None)
    export, folder = tmp_path / "export", tmp_path / "run"
    (export / "assets.extra").mkdir(parents=True)
    (folder / "stages").mkdir(parents=True)
    for content in ("old", "new"):
        for file in ("saved_model.pb", "assets.extra/model.tflite"):
            (export / file).write_text(content)
        repository.Repository(folder / "serving").push(export, scores={"bleu": 12.345})
    assert run("rollback", folder)[1] == ["Version 1 is now served."]
    assert (folder / "model.tflite").read_text() == "old"
    rows = [line.split() for line in run("versions", folder)[1][1:]]
    assert [row[:2] + row[3:] for row in rows] == [
        ["1", "served", "bleu", "12.35"],
        ["2", "withdrawn", "bleu", "12.35"],
    ]
    assert json.loads(run("versions", folder, "--json")[1][1])["state"] == "withdrawn"
