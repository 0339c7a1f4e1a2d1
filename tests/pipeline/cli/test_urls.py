"""Every command either reaches a URL or refuses it."""

import json
from pathlib import Path

import pytest

from pipeline.cli import main
from pipeline.config import load_config
from pipeline.run_folder.run import Run
from serving.repository import Repository
from tests.s3_server import bucket, s3_server  # noqa: F401

pytestmark = pytest.mark.usefixtures("s3_server")


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(line):
        with pytest.raises(SystemExit) as end:
            main(line.split())
        return end.value.code, "".join(capsys.readouterr())

    return call


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run --train a.csv --out s3://b/run", "--out must be a path"),
        ("compare --train a.csv --out s3://b/run", "--out must be a path"),
        ("generate rules --count 1 --out s3://b/a.jsonl", "--out must be a path"),
        ("explain run text --out s3://b/a.html", "--out must be a path"),
        ("plot run --out s3://b/a.png", "--out must be a path"),
        ("tflite run --out s3://b/a.tflite", "--out must be a path"),
        ("run --out run --config s3://b/a.yaml", "--config must be a path"),
        ("run --train a.csv --out run --set data.vectors=s3://b/a", "data.vectors must be a path"),
        ("run --train s3://b/a --out run --preset hull", "data.train must be a path"),
        ("run --train a.csv --out run --init-from nowhere://b/a", "not a folder or an s3://"),
        ("versions nowhere://b/models", "nowhere://b/models is not a folder or an s3://"),
        ("run --train a.csv --out run -- --runner=PortableRunner", "scratch folder as a URL"),
        ("bulk run --input a.csv --out a.xlsx", "cannot write .xlsx"),
    ],
)
def test_what_cannot_be_honoured_is_refused_and_nothing_is_written(cli, line, cause):
    status, said = cli(line)
    assert status == 2 and cause in said
    assert list(Path().iterdir()) == []


def test_commands_read_data_and_versions_on_s3(cli, request, monkeypatch):
    store = request.getfixturevalue("bucket")
    store.put("a.csv", b"source,target\nhello Ann,Ann\n")
    status, said = cli(f"preview {store.url}/a.csv --json")
    assert (status, json.loads(said)) == (0, {"source": "hello Ann", "target": "Ann"})

    monkeypatch.setattr("serving.repository.verify", lambda folder: None)
    url = f"{store.url}/models"
    for name in ("old", "new"):
        Path(name).mkdir()
        Path(name, "saved_model.pb").write_text(name)
        Repository(url).push(name)
    run = Run(Path("run"), load_config({"data": {"train": "a"}, "release": {"repository": url}}))
    assert (run.served().folder / "saved_model.pb").read_text() == "new"
    assert cli(f"rollback {url}") == (0, "Version 1 is now served.\n")
    lines = cli(f"versions {url} --json")[1].splitlines()
    assert [json.loads(line)["state"] for line in lines] == ["served", "withdrawn"]
    assert (run.served().folder / "saved_model.pb").read_text() == "old"
