"""Hulls through every stage, as a user would run them."""

import json

import pytest

import serving
from keras_copy.tasks.points.model import build_point_model
from pipeline.cli import main
from pipeline.config import load_config, read_preset
from pipeline.tasks.points import solved_sets as point_sets
from serving.server.app import Server
from serving.server.settings import ServerSettings

FIVE = "0.4 0.3 1 1 0 0 1 0 0 1"


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0):
        with pytest.raises(SystemExit) as end:
            main([*line.split(), *more])
        out, err = capsys.readouterr()
        assert end.value.code == status, err
        return err if status else out.splitlines()

    return run


def test_hulls_are_learned_served_converted_and_drawn(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("serving.repository.verify", lambda folder: None)  # The server warms it up.
    cli("generate hull --count 1500 --points 4-8 --out train.txt")
    cli("generate hull --count 40 --points 10 --seed 1 --out test.txt")
    options = "--steps 150 --set train.validations=1 --set export.max_points=12"
    cli(f"run --preset hull --train train.txt --test test.txt --out run {options}")
    assert json.loads((tmp_path / "run/metrics.json").read_text())["test"]["accuracy"] > 60
    expected = cli("predict run --input test.txt")
    assert cli("predict run/model.tflite --input test.txt") == expected
    with Server(tmp_path / "run", ServerSettings(port=0, rest_port=0)) as server:
        assert cli(f"query --server {server.grpc_address} --input test.txt") == expected
    assert cli("predict run/model.tflite", FIVE, f"{FIVE} output 1 2 3 1") == ["2 5 3 4 2"] * 2
    assert "takes 12" in cli("predict run/model.tflite", "1 2 " * 13, status=2)
    cli("plot run/model.tflite --input test.txt --count 2 --out hulls.png")
    assert (tmp_path / "hulls.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("task", ["delaunay", "tsp"])
def test_the_device_solves_as_the_graph_does(task, tmp_path):
    config = load_config(read_preset(task), {"data": {"train": "-"}, "points": {"layers": 1}})
    model = build_point_model(task, config.points, config.model)
    serving.convert_to_tflite(
        model, tmp_path / "model.tflite", config.decode, about={"max_points": 6}
    )
    solve = model.graph(config.decode, {"max_points": 6}).signatures()["serving_default"]
    sets = [one.points.astype("float32") for one in point_sets.generate(task, 5, (6, 6))]
    expected = solve(sets, [6] * 5)["indices"].numpy()
    found = serving.load(tmp_path / "model.tflite").predict_points(sets)
    assert [indices for indices, _ in found] == [row[row > 0].tolist() for row in expected]
