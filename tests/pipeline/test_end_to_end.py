"""One tiny real run, with a head from the current folder and a kill in the middle of training."""

import json
import runpy
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from pipeline.cli import main
from pipeline.synthetic import generate

COMMAND = str(Path(sys.executable).with_name("keras-copy"))
RUN = "run --train pairs.jsonl --out run --preset tiny --steps 240 --mechanism own_head:OwnHead"
OWN_HEAD = """
import keras_copy

class OwnHead(keras_copy.PointerGenerator):
    pass
"""
UNSEEN = list(generate("messages", 20, seed=2))


def call(folder, *arguments, **options):
    return subprocess.run(arguments, cwd=folder, capture_output=True, text=True, **options)


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    write_rows(folder / "pairs.jsonl", generate("messages", 1500, seed=1))
    (folder / "own_head.py").write_text(OWN_HEAD)
    command = [COMMAND, *RUN.split(), "--set", "train.validations=4"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as killed:
        deadline = time.monotonic() + 600
        while not any(folder.glob("run/training/*/checkpoint.npz")) and time.monotonic() < deadline:
            assert killed.poll() is None, killed.stderr.read()
            time.sleep(0.05)
        killed.kill()
    done = call(folder, *command)
    assert done.returncode == 0, done.stderr
    return SimpleNamespace(folder=folder, out=done.stdout, err=done.stderr)


@pytest.fixture
def cli(finished, monkeypatch, capsys):
    """Runs a command in this process, where TensorFlow is imported once."""
    monkeypatch.chdir(finished.folder)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*arguments):
        with pytest.raises(SystemExit) as end:
            main(arguments)
        out, err = capsys.readouterr()
        assert end.value.code == 0, err
        return out.splitlines()

    return run


def test_a_killed_run_goes_on_from_its_checkpoint_to_a_model_that_copies(finished):
    assert "prepare: up to date" in finished.err
    assert "Going on from step" in finished.err
    metrics = json.loads((finished.folder / "run/metrics.json").read_text())
    assert metrics["steps"] == 240
    assert metrics["dev"]["copy_recall"] > 90
    assert metrics["dev"]["rougeL"] > 30 + max(
        b["rougeL"] for b in metrics["baselines"]["dev"].values()
    )


def test_results_go_to_standard_output_and_no_library_adds_noise(finished):
    assert finished.out.split()[:2] == ["rows", "system"]
    for noise in ("WARNING", "Warning", "cuda", "absl", "INFO", "I0000", "W0000"):
        assert noise not in finished.err


@pytest.mark.parametrize("arguments", ["run --out run", "predict run/model.tflite text"])
def test_an_up_to_date_run_and_the_device_model_need_no_tensorflow(finished, arguments):
    done = call(finished.folder, sys.executable, "-X", "importtime", COMMAND, *arguments.split())
    assert done.returncode == 0
    assert " tensorflow\n" not in done.stderr
    assert "starting" not in done.stderr


def test_the_served_model_and_its_device_twin_agree_without_the_heads_module(finished, tmp_path):
    sources = [row["source"] for row in UNSEEN] + ["", "好 🙂"]
    outputs = []
    for model in ("run", "run/model.tflite"):
        path = finished.folder / model
        done = call(tmp_path, COMMAND, "predict", path, "--json", input="\n".join(sources) + "\n")
        assert (done.returncode, done.stderr) == (0, "")
        outputs.append([json.loads(line) for line in done.stdout.splitlines()])
    assert [row["text"] for row in outputs[0]] == [row["text"] for row in outputs[1]]
    copies = [
        (token["text"].lower(), source[slice(*token["span"])].lower())
        for source, row in zip(sources, outputs[0], strict=True)
        for token in row["tokens"]
        if token["span"]
    ]
    assert len(copies) > 100
    assert all(written == read for written, read in copies)


def test_the_search_changes_without_training_again(cli):
    write_rows(Path("unseen.jsonl"), UNSEEN)
    lines = cli("predict", "run", "--input", "unseen.jsonl", "--json", "--set=decode.max_length=2")
    assert [len(json.loads(line)["tokens"]) for line in lines] == [2] * len(UNSEEN)


def test_int8_is_measured_against_the_saved_model(cli):
    (line,) = cli("tflite", "run", "--quantize", "int8", "--rows", "30", "--json")
    figures = json.loads(line)
    assert figures["bytes"] == Path("run/model-int8.tflite").stat().st_size
    assert figures["bytes"] < Path("run/model.tflite").stat().st_size
    assert figures["rows"] == 30
    assert figures["agreement"] >= 70
    rouge = figures["scores"]["rougeL"]
    assert rouge["tflite"] == pytest.approx(rouge["saved_model"], abs=3)


def test_init_from_takes_the_vocabulary_the_architecture_and_the_weights(cli):
    import keras_copy

    write_rows(Path("later.jsonl"), generate("messages", 200, seed=3))
    cli("prepare", "--train", "later.jsonl", "--out", "next", "--init-from", "run")
    cli("train", "--out", "next", "--steps", "1", "--set", "train.learning_rate=1e-7")
    old, new = (keras_copy.load_model(f"{run}/model.keras") for run in ("run", "next"))
    assert new.vocabulary == old.vocabulary
    for before, after in zip(old.get_weights(), new.get_weights(), strict=True):
        np.testing.assert_allclose(after, before, atol=1e-5)


def test_bulk_gives_what_predict_gives_with_each_rows_id(cli):
    write_rows(Path("inbox.jsonl"), [{"id": f"r{i}", **row} for i, row in enumerate(UNSEEN)])
    cli("bulk", "run", "--input", "inbox.jsonl", "--out", "answers.jsonl")
    rows = [json.loads(line) for line in Path("answers.jsonl").read_bytes().splitlines()]
    assert [row["id"] for row in rows] == [f"r{i}" for i in range(len(UNSEEN))]
    assert [row["text"] for row in rows] == cli("predict", "run", "--input", "inbox.jsonl")


def test_keywords_come_one_line_for_each_text(cli):
    text = UNSEEN[0]["source"]
    found, none = map(json.loads, cli("keywords", "run", text, "", "--top", "2", "--json"))
    assert none == {"keywords": []}
    assert [text[slice(*k["span"])] for k in found["keywords"]] == [
        k["text"] for k in found["keywords"]
    ]
    assert len(found["keywords"]) == 2


def test_the_demo_marks_the_words_that_the_server_copied(finished, capsys):
    demo = runpy.run_path(Path(__file__).parents[2] / "examples/demo.py")
    demo["serve_and_query"](finished.folder / "run")
    answers = [line for line in capsys.readouterr().out.splitlines() if line.startswith("  out")]
    assert len(answers) == 6
    assert all("[" in answer for answer in answers)
