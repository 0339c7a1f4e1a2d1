"""One tiny real run, with a head from the current folder and a kill in the middle of training."""

import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import serving
from pipeline.cli import main

UNSEEN = [
    *(f"please call Quorra O'Wex{'z' * n} about {7 * n}.25" for n in range(10)),
    *(f"请联系{chr(0x9100 + n)}鹏" for n in range(10)),
]


def call(folder, *arguments, **options):
    return subprocess.run(arguments, cwd=folder, capture_output=True, text=True, **options)


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def cli(in_finished_run, capsys):
    """Runs a command in this process, where TensorFlow is imported once."""

    def run(*arguments):
        with pytest.raises(SystemExit) as end:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert end.value.code == 0, err
        return out.splitlines()

    return run


def test_a_killed_run_goes_on_from_its_checkpoint_to_a_model_that_copies(finished_run):
    assert "prepare: up to date" in finished_run.err
    assert "Going on from step" in finished_run.err
    metrics = json.loads((finished_run.folder / "run/metrics.json").read_text())
    assert metrics["steps"] == 300
    assert metrics["dev"]["copy_recall"] > 90
    best_baseline = max(scores["rougeL"] for scores in metrics["baselines"]["dev"].values())
    assert metrics["dev"]["rougeL"] > max(95, best_baseline + 15)


def test_results_go_to_standard_output_and_no_library_adds_noise(finished_run):
    assert re.match(
        r"On \d+ dev rows, \w+ is .*\nThe best baseline.* surely better", finished_run.out
    )
    for noise in ("WARNING", "Warning", "cuda", "absl", "INFO", "I0000", "W0000"):
        assert noise not in finished_run.err


@pytest.mark.parametrize("arguments", ["run --out run", "predict run text"])
def test_an_up_to_date_run_and_predict_need_no_tensorflow(finished_run, arguments):
    done = call(
        finished_run.folder,
        sys.executable,
        "-X",
        "importtime",
        finished_run.command,
        *arguments.split(),
    )
    assert done.returncode == 0
    assert " tensorflow\n" not in done.stderr
    assert "starting" not in done.stderr


def test_the_served_model_and_its_device_twin_agree_without_the_heads_module(
    finished_run, tmp_path
):
    sources = [*UNSEEN, "", "好 🙂"]
    outputs = []
    for engine in ("tensorflow", "litert"):
        done = call(
            tmp_path,
            finished_run.command,
            "predict",
            finished_run.folder / "run",
            f"--engine={engine}",
            "--json",
            input="\n".join(sources) + "\n",
        )
        assert (done.returncode, done.stderr) == (0, "")
        outputs.append([json.loads(line) for line in done.stdout.splitlines()])
    assert [row["text"] for row in outputs[0]] == [row["text"] for row in outputs[1]]
    copies = [
        (token["text"].lower(), source[slice(*token["span"])].lower())
        for source, row in zip(sources, outputs[0], strict=True)
        for token in row["tokens"]
        if token["span"]
    ]
    assert len(copies) > 60
    assert all(written == read for written, read in copies)


def test_the_search_changes_without_training_again(cli, eager):
    lines = cli("predict", "run", *UNSEEN, "--json", "--set=decode.max_length=2")
    assert [len(json.loads(line)["tokens"]) for line in lines] == [2] * len(UNSEEN)


def test_int8_is_smaller_still_copies_and_is_measured_against_the_saved_model(
    cli, main_signature_only
):
    (line,) = cli("tflite", "run", "--quantize", "int8", "--rows", "30", "--json")
    figures = json.loads(line)
    assert figures["bytes"] == Path("run/model-int8.tflite").stat().st_size
    tensors = Interpreter("run/model-int8.tflite").get_tensor_details()
    sizes = [np.prod(tensor["shape"]) for tensor in tensors if tensor["dtype"] == np.int8]
    parameters = json.loads(Path("run/stages/train.json").read_text())["result"]["parameters"]
    assert sum(sizes) > parameters / 2
    assert figures["bytes"] < Path("run/model.tflite").stat().st_size
    assert cli("predict", "run/model-int8.tflite", "请联系鲲鹏") == ["给鲲鹏打电话。"]
    assert figures["rows"] == 30
    assert figures["agreement"] >= 70
    rouge = figures["scores"]["rougeL"]
    assert rouge["tflite"] == pytest.approx(rouge["saved_model"], abs=3)


def test_explain_shows_like_rows_and_where_the_wanted_answer_parts(cli, finished_run, eager):
    source, target = finished_run.pairs[1]
    lines = cli("explain", "run", source, "--expect", target.replace("电话", "话电"))
    assert lines[1].split() == ["Output", target]
    assert lines[3].split() == ["Expected", target.replace("电话", "▶话电")]
    assert "under 0.1%" in lines[4] and 'it prefers "电" to "话"' in lines[5]
    assert f"Trained on   {source}  (pairs.jsonl, line 2)" in lines


def test_bulk_gives_what_predict_gives_with_each_rows_id(cli, tmp_path):
    inbox, answers = tmp_path / "inbox.jsonl", tmp_path / "answers.jsonl"
    write_rows(inbox, [{"id": f"r{i}", "source": text} for i, text in enumerate(UNSEEN)])
    cli("bulk", "run", "--input", inbox, "--out", answers)
    rows = [json.loads(line) for line in answers.read_bytes().splitlines()]
    assert [row["id"] for row in rows] == [f"r{i}" for i in range(len(UNSEEN))]
    assert [row["text"] for row in rows] == cli("predict", "run", "--input", inbox)


def test_keywords_come_one_line_for_each_text(cli):
    text = UNSEEN[0]
    found, none = map(json.loads, cli("keywords", "run", text, "", "--top", "2", "--json"))
    assert none == {"keywords": []}
    assert [text[slice(*k["span"])] for k in found["keywords"]] == [
        k["text"] for k in found["keywords"]
    ]
    assert len(found["keywords"]) == 2


def test_the_demo_marks_the_words_that_the_server_copied(finished_run, tmp_path, capsys):
    run, cold = finished_run.folder / "run", shutil.ignore_patterns("*warmup*")  # Push ran those.
    shutil.copytree(run / "serving", tmp_path / "serving", ignore=cold)
    demo = runpy.run_path(str(Path(__file__).parents[2] / "examples/demo.py"))
    demo["serve_and_query"](tmp_path / "serving")
    shown = re.findall(r"  in   (.*)\n  out  (.*)", capsys.readouterr().out)
    assert len(shown) == 6
    expected = list(serving.load(run / "model.tflite").predict(source for source, _ in shown))
    assert {bool(token.span) for row in expected for token in row.tokens} == {True, False}
    for (_, answer), prediction in zip(shown, expected, strict=True):
        parts = re.split(r"[\[\]]", answer)
        assert "".join(parts) == prediction.text
        copied = "".join(token.text for token in prediction.tokens if token.span)
        assert "".join(parts[1::2]).replace(" ", "") == copied
