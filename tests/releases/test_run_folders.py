"""What released commits wrote opens, predicts as it did, converts, resumes and starts new runs.

Every run gets the cheap checks. Each dear one takes one run for each format that it meets, and
between them they load the weights of all.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import keras_copy
from keras_copy.storage import migrations
from pipeline.cli import main
from pipeline.config import RunConfig, load_config, read_config_file
from pipeline.config.schema import default_settings
from pipeline.run_folder.checkpoints import checkpoint_folder
from pipeline.run_folder.run import Run
from pipeline.stages.train import Train

HERE = Path(__file__).parent
RUNS = sorted(f"{p.parent.name}/{p.name.partition('.')[0]}" for p in HERE.glob("*/*.tar.xz"))
FIRST = "8866e06/recurrent"
"""Its files were released, but not its search, which kept other beams, nor its training."""
RECURRENT, PIECES, HULL = (f"c18f159/{name}" for name in ("recurrent", "pieces", "hull"))
CALLS, EDITING, TAUGHT, BERT = (f"4b55a2c/{x}" for x in ("calls", "editing", "taught", "bert"))


def on(*runs):
    return pytest.mark.parametrize("release", runs, indirect=True)


@pytest.fixture
def release(request, unpack):
    unpack(request.param)
    return request.param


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


def files():
    """The options that name the data, which has moved since the run."""
    return f"--train {data('train')}" + "".join(f" --unlabelled {x}" for x in Path().glob("unlab*"))


def read(path):
    return json.loads(Path(path).read_bytes())


def assert_predicts_as_recorded(command, model, export):
    lines = command(f"predict {model} --input {data('inputs')} --json").out.splitlines()
    for now, then in zip(map(json.loads, lines), read("outputs.json")[export], strict=True):
        now = {key: value for key, value in now.items() if key not in ("value", "fields")}
        if "confidence" not in then:  # That release did not tell these yet.
            now = {key: value for key, value in now.items() if key not in ("confidence", "cut")}
        close = {
            key: pytest.approx(then[key], abs=1e-3) for key in {"score", "confidence"} & {*then}
        }
        tokens = [x | {"copied": pytest.approx(x["copied"], abs=2e-3)} for x in then["tokens"]]
        assert now == then | close | {"tokens": tokens}


def assert_up_to_date(command, config="run/config.yaml"):
    progress = command(f"run --out run --config {config} {files()}").err
    assert progress.count(": up to date") == len([*Path("run/stages").glob("*.json")]) >= 5
    assert "starting" not in progress


def weights(path):
    return np.concatenate([np.ravel(w) for w in keras_copy.load_model(path).get_weights()])


def resume(command):
    """Train as after a kill, from the checkpoint that the release left before its last."""
    folders, steps = (
        [*Path("run/training").iterdir()],
        read("run/stages/train.json")["result"]["steps"],
    )
    Path("run/stages/train.json").unlink()
    Path("run/model.keras").unlink()
    assert "Going on from step" in command(f"train --out run {files()}").err
    assert read("run/stages/train.json")["result"]["steps"] == steps
    assert [*Path("run/training").iterdir()] == folders


@on(*RUNS)
def test_both_exports_predict_as_they_did(release, command):
    assert_predicts_as_recorded(command, "run --engine tensorflow", "saved_model")
    assert_predicts_as_recorded(command, "run/model.tflite", "tflite")


@on(*RUNS)
def test_no_stage_has_to_run_again(release, command):
    assert_up_to_date(command)


@on(RECURRENT)
def test_a_run_that_names_no_mechanism_keeps_the_one_that_it_has(release, command):
    config = Path("run/config.yaml").read_text()
    Path("unnamed.yaml").write_text(config.replace("  mechanism: pointer-generator\n", ""))
    assert "mechanism" not in Path("unnamed.yaml").read_text()
    assert_up_to_date(command, "unnamed.yaml")


@pytest.fixture(params=["added", "removed"])
def changed_settings(request, monkeypatch):
    """As under a later release, which has `model.novel`, or has dropped `model.swap`."""
    by_name, swap = RunConfig.by_name, default_settings()["model.swap"]

    def later(config, *sections):
        settings = by_name(config, *sections)
        if "model" in sections and request.param == "added":
            settings["model.novel"] = 3
        elif "model" in sections:
            del settings["model.swap"]
        return settings

    monkeypatch.setattr(RunConfig, "by_name", later)
    if request.param == "removed":
        monkeypatch.setitem(migrations.REMOVED_SETTINGS, "model.swap", swap)
    default_settings.cache_clear()
    yield
    default_settings.cache_clear()


@on(*RUNS)
def test_a_later_releases_settings_redo_no_stage_and_orphan_no_checkpoint(
    release, command, changed_settings
):
    assert_up_to_date(command)
    run = Run(Path("run"), load_config(read_config_file(Path("run/config.yaml"))))
    assert [checkpoint_folder(run, Train(run).inputs())] == [*Path("run/training").iterdir()]
    other = Train(run).inputs() | {"train.seed": 1}
    assert not checkpoint_folder(run, other).exists()


@on(*RUNS)
def test_evaluating_again_gives_the_released_scores_and_a_report(release, command):
    then = read("run/metrics.json")
    Path("run/report.html").unlink()
    assert "evaluate: starting" in command(f"evaluate --out run {files()}").err
    now = read("run/metrics.json")
    assert {name: now["dev"][name] for name in then["dev"]} == pytest.approx(then["dev"])
    for name in {"rows", "steps", "parameters", "blessed", "labels"} & {*then}:
        assert now[name] == then[name]
    assert "<h2>Errors</h2>" in Path("run/report.html").read_text(encoding="utf-8")


@on(PIECES, HULL)
def test_the_weights_convert_to_a_file_that_predicts_the_same(
    release, command, main_signature_only
):
    shutil.copytree("run/serving/1", "served")
    command("tflite served --out new.tflite")
    assert_predicts_as_recorded(command, "new.tflite", "tflite")


@on(CALLS)
def test_weights_that_were_searched_by_spans_convert_and_mostly_write_the_same(
    release, command, main_signature_only
):
    """Word by word, a score differs, and so may an output of which the model is unsure."""
    command("tflite run/serving/1 --out new.tflite")
    lines = command(f"predict new.tflite --input {data('inputs')} --json").out.splitlines()
    pairs = list(zip(map(json.loads, lines), read("outputs.json")["tflite"], strict=True))
    same = [(now, then) for now, then in pairs if now["text"] == then["text"]]
    assert len(same) >= len(pairs) / 2
    for now, then in same:
        assert now["confidence"] == pytest.approx(then["confidence"], abs=0.05)


@on(FIRST)
def test_the_first_weights_convert_and_give_each_output_its_score(
    release, command, to_examples, main_signature_only
):
    """The two searches may find different outputs, so the weights score those of both."""
    command("tflite run/serving/1 --out new.tflite")
    lines = command(f"predict new.tflite --input {data('inputs')} --json").out.splitlines()
    sources = [json.loads(line)["source"] for line in data("inputs").read_bytes().splitlines()]
    model, means = keras_copy.load_model("run/model.keras"), []
    for outputs in (read("outputs.json")["tflite"], [*map(json.loads, lines)]):
        pairs = [(source, x["text"]) for source, x in zip(sources, outputs, strict=True)]
        (batch,) = to_examples(model.vocabulary, model.text, pairs).padded_batch(len(pairs))
        scores = np.mean(np.array(model(batch)), axis=1, where=np.array(batch["target_words"] > 0))
        np.testing.assert_allclose([x["score"] for x in outputs], scores, atol=1e-3)
        means.append(scores.mean())
    then, now = means
    assert now > then - 0.01


@on(FIRST, RECURRENT, TAUGHT, BERT)
def test_an_interrupted_training_ends_with_the_released_weights(
    release, command, untraced, monkeypatch
):
    monkeypatch.setattr("keras_copy.training.loop._ROW_NOISE", 0)  # They kept the best on dev.
    expected = weights("run/model.keras")
    resume(command)
    tolerance = 0.05 if release == FIRST else 1e-3
    np.testing.assert_allclose(weights("run/model.keras"), expected, atol=tolerance)


@on(FIRST, HULL, EDITING)
def test_a_new_run_starts_from_its_weights(release, command, untraced, monkeypatch):
    monkeypatch.setattr("keras_copy.training.loop._DEV_EXAMPLES", 2)
    shutil.move("run", "old")
    options = "--steps 1 --set train.learning_rate=1e-6 --set export.max_points=12"
    options += " --set data.augment=false --set train.average_weights=false"
    command(f"prepare --train {data('train')} --init-from old --out new {options}")
    command("train --out new")
    np.testing.assert_allclose(weights("new/model.keras"), weights("old/model.keras"), atol=1e-4)
