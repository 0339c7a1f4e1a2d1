"""What released commits wrote opens, predicts as it did, converts, resumes and starts new runs."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import keras_copy
from pipeline.cli import main
from pipeline.config import load_config, read_config_file
from pipeline.run_folder.run import Run
from pipeline.stages.train import Train

HERE = Path(__file__).parent
RUNS = sorted(f"{p.parent.name}/{p.name.partition('.')[0]}" for p in HERE.glob("*/*.tar.xz"))
FIRST_FORMATS = "8866e06"
"""Its files were released, but not its search, which kept other beams, nor its training."""


@pytest.fixture(params=RUNS)
def release(request, unpack):
    unpack(request.param)
    return request.param.partition("/")[0]


@pytest.fixture
def command(capfd):
    def command(line):
        with pytest.raises(SystemExit) as end:
            main(line.split())
        output = capfd.readouterr()
        assert end.value.code == 0, output.err
        return output

    return command


@pytest.fixture
def untraced(eager, monkeypatch):
    """A few steps take less time than their trace, and the samples shown decide nothing."""
    monkeypatch.setattr("pipeline.tasks.text_records._SAMPLES", 0)


def data(name):
    (path,) = Path().glob(f"{name}.*")
    return path


def predicted_and_recorded(command, model, export):
    lines = command(f"predict {model} --input {data('inputs')} --json").out.splitlines()
    recorded = json.loads(Path("outputs.json").read_text(encoding="utf-8"))[export]
    return list(zip(map(json.loads, lines), recorded, strict=True))


def assert_same(rows):
    for now, then in rows:
        assert (now["text"], now["truncated"]) == (then["text"], then["truncated"])
        assert now["score"] == pytest.approx(then["score"], abs=1e-3)
        for new, old in zip(now["tokens"], then["tokens"], strict=True):
            assert new == old | {"copied": pytest.approx(old["copied"], abs=2e-3)}


def weights(path):
    return np.concatenate([np.ravel(w) for w in keras_copy.load_model(path).get_weights()])


def test_both_exports_predict_as_they_did(release, command):
    assert_same(predicted_and_recorded(command, "run --engine tensorflow", "saved_model"))
    assert_same(predicted_and_recorded(command, "run/model.tflite", "tflite"))


def test_no_stage_has_to_run_again(release, command):
    progress = command(f"run --out run --config run/config.yaml --train {data('train')}").err
    assert progress.count(": up to date") == 5


def test_a_run_that_names_no_mechanism_keeps_the_one_that_it_has(unpack, command):
    unpack("c18f159/recurrent")
    config = Path("run/config.yaml").read_text()
    Path("unnamed.yaml").write_text(config.replace("  mechanism: pointer-generator\n", ""))
    assert "mechanism" not in Path("unnamed.yaml").read_text()
    progress = command(f"run --out run --config unnamed.yaml --train {data('train')}").err
    assert progress.count(": up to date") == 5


def test_the_weights_convert_to_a_file_that_predicts_the_same(
    release, command, main_signature_only
):
    command("tflite run/serving/1 --out new.tflite")
    rows = predicted_and_recorded(command, "new.tflite", "tflite")
    if release == FIRST_FORMATS:
        rows = [(now, then) for now, then in rows if now["text"] == then["text"]]
    assert len(rows) >= 6
    assert_same(rows)


def test_an_interrupted_training_ends_with_the_released_weights(release, command, untraced):
    expected = weights("run/model.keras")
    steps = json.loads(Path("run/stages/train.json").read_text())["result"]["steps"]
    if release == FIRST_FORMATS:  # A checkpoint's folder is named after the settings there are.
        run = Run(Path("run"), load_config(read_config_file(Path("run/config.yaml"))))
        (folder,) = Path("run/training").iterdir()
        folder.rename(Train(run).checkpoints(Train(run).inputs()))
    Path("run/stages/train.json").unlink()
    Path("run/model.keras").unlink()
    assert "Going on from step" in command("train --out run").err
    assert json.loads(Path("run/stages/train.json").read_text())["result"]["steps"] == steps
    tolerance = 0.05 if release == FIRST_FORMATS else 1e-3
    np.testing.assert_allclose(weights("run/model.keras"), expected, atol=tolerance)


def test_a_new_run_starts_from_its_weights(release, command, untraced):
    shutil.move("run", "old")
    options = "--steps 1 --set train.learning_rate=1e-6 --set export.max_points=12"
    options += " --set data.augment=false"
    command(f"prepare --train {data('train')} --init-from old --out new {options}")
    command("train --out new")
    np.testing.assert_allclose(weights("new/model.keras"), weights("old/model.keras"), atol=1e-4)
