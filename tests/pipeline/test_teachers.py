"""Runs with a teacher, up to the student's weights. Each training is two eager steps."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import keras_copy
from beam_jobs.labelling.answers import Answer
from pipeline.cli import main

NAMES = [a + b for a in "BDFG" for b in ("ana", "eri", "ilo", "onu", "ute")]
FILES = "--train pairs.tsv --dev dev.tsv"
QUICK = "--preset tiny --steps 2 --set train.validations=1 --set decode.beam=1"
QUICK += " --set decode.max_length=3 --set model.language_loss=0 --set model.selective_read=none"
QUICK += " --set model.mechanism=pointer-generator --set train.optimizer=adamw"
QUICK += "".join(f" --set model.{part}=false" for part in ("repeats", "match_features", "spelling"))


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys, eager):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pipeline.tasks.text_records._SAMPLES", 0)
    for name, part in [("pairs", NAMES[:10]), ("dev", NAMES[10:12])]:
        Path(f"{name}.tsv").write_text("".join(f"call {x} now\tRing {x}\n" for x in part))
    Path("log.txt").write_text("".join(f"call {x} now\n" for x in NAMES))

    def call(line):
        with pytest.raises(SystemExit) as end:
            main(line.split())
        err = capsys.readouterr().err
        ran = re.findall(r"(?m)^(\w+): starting", err)
        return SimpleNamespace(status=end.value.code, err=err, ran=ran)

    return call


@pytest.fixture
def teacher(chat_server):
    def reply(body):
        name = body["messages"][-1]["content"].split()[1]
        return "Ring 999" if name == NAMES[-1] else f"<think>Easy.</think>Ring {name}"

    chat_server.reply = reply
    return f"--teacher {chat_server.url} --set teacher.model=big"


def rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_self_training_is_three_stages_that_are_redone_only_as_needed(cli):
    options = f"{FILES} --unlabelled log.txt --out run {QUICK}"
    assert (
        "8 sources are used; left out: 2 in dev or test, 10 in train"
        in cli(f"prepare {options}").err
    )
    first = cli(f"train {options}")
    assert (first.status, first.ran) == (0, ["teach", "label", "train"])
    assert "denoising" in first.err
    labels = rows("run/labels/labelled.jsonl") + rows("run/labels/dropped.jsonl")
    assert sorted(row["source"].split()[1] for row in labels) == NAMES[12:]
    assert {row["labelled_by"] for row in labels} == {"model"}
    scores = json.loads(Path("run/stages/label.json").read_text())["result"]["scores"]
    assert list(scores) == ["the pairs alone, 2 steps", "the teacher"]
    assert cli(f"train {options}").ran == []
    stale = cli("export --out run --set teacher.keep=0.3")
    assert (stale.status, "teacher.keep changed" in stale.err) == (2, True)


def test_the_pairs_alone_are_shipped_where_dev_says_that_they_are_better(cli, teacher, monkeypatch):
    def ask_model(file, decode, sources, run):
        is_alone = file.name == "pairs-alone.keras"
        return {x: Answer(f"Ring {x.split()[1]}" if is_alone else "Ring") for x in sources}

    monkeypatch.setattr("pipeline.teachers.asking.ask_model", ask_model)
    cli(f"prepare {(options := f'{FILES} --unlabelled log.txt {teacher} --out run {QUICK}')}")
    assert "the model of the pairs alone is kept" in cli(f"train {options}").err
    kept, alone = map(keras_copy.load_model, ["run/model.keras", "run/teacher/pairs-alone.keras"])
    np.testing.assert_equal(kept.get_weights(), alone.get_weights())


def test_a_server_teaches_a_student_that_keeps_no_trace_of_it(cli, teacher, chat_server):
    options = f"{FILES} --unlabelled log.txt {teacher} --out run {QUICK}"
    cli(f"prepare {options}")
    unasked = cli("train --out run")
    assert (unasked.status, "add --teacher" in unasked.err, chat_server.requests) == (2, True, [])
    working = chat_server.reply
    chat_server.reply = lambda body: (
        None if NAMES[12] in body["messages"][-1]["content"] else working(body)
    )
    done = cli(f"train {options}")
    assert (done.status, done.ran, "1 refused" in done.err) == (0, ["label", "train"], True)
    assert f"sending up to 18 rows to {chat_server.url}" in done.err
    assert cli("train --out run").ran == []
    chat_server.reply = working
    done = cli(f"train {options}")
    assert "sending up to 1 rows" in done.err
    assert "7 model-labelled pairs are kept; dropped: 1 invents a number" in done.err
    assert not any(name in json.dumps(chat_server.requests) for name in NAMES[10:12])
    report = json.loads(Path("run/labels/records/report.json").read_text())
    assert (report["pairs"], report["extras"]["labelled"]) == (10, 7)
    assert "127.0.0.1" not in json.dumps(keras_copy.load_model("run/model.keras").get_config())
    assert not any(b"sk-secret" in x.read_bytes() for x in Path("run").rglob("*") if x.is_file())


def test_label_alone_bounds_its_requests_and_pays_for_none_twice(cli, teacher, chat_server):
    line = f"label {FILES} --input log.txt --out new.jsonl {teacher}"
    assert "5 past teacher.most_requests" in cli(f"{line} --set teacher.most_requests=3").err
    assert len(chat_server.requests) == 3
    assert cli(line).status == 0
    assert len(chat_server.requests) == 8
    pairs = {row["source"]: row["target"] for row in rows("new.jsonl")}
    assert pairs == {f"call {name} now": f"Ring {name}" for name in NAMES[12:-1]}

    Path("new.jsonl").write_text(corrected := Path("new.jsonl").read_text().replace("Ring", "Call"))
    assert "has been edited" in cli(line).err and Path("new.jsonl").read_text() == corrected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--teacher minilm", "--unlabelled FILE"),
        ("--unlabelled log.txt --teacher tiny", "bert-multilingual, minilm"),
        ("--unlabelled log.txt --teacher http://127.0.0.1:1/v1", "teacher.model=NAME"),
        ("--unlabelled log.txt --teacher http://me:sk-secret@127.0.0.1:1", "OPENAI_API_KEY"),
        ("--unlabelled log.txt --teacher .", "model"),
        ("--unlabelled absent.txt", "No file matches"),
    ],
)
def test_mistakes_show_before_any_work(cli, options, message):
    refused = cli(f"run {FILES} --out run {options}")
    assert (refused.status, refused.ran) == (2, [])
    assert message in refused.err and "sk-secret" not in refused.err
