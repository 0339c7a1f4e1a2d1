import json
import re
import runpy
import shlex
from pathlib import Path

import jsonschema
import pytest

from pipeline.cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_each_head_learns_to_copy_in_a_users_own_model(capsys):
    runpy.run_path(str(EXAMPLES / "own_model.py"), run_name="__main__")
    probabilities = dict(line.split() for line in capsys.readouterr().out.splitlines())
    assert len(probabilities) == 4
    assert min(map(float, probabilities.values())) > 0.95


def test_a_users_own_head_keeps_the_contract(capsys, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    runpy.run_path(str(EXAMPLES / "own_head.py"), run_name="__main__")
    assert "keeps the contract" in capsys.readouterr().out


def test_the_calls_demo_turns_sentences_into_valid_calls(
    tmp_path, capsys, monkeypatch, main_signature_only
):
    smaller = {  # Of two values for one option, the later wins.
        "generate": "--count 2500",
        "run": "--preset tiny --steps 250 --set evaluate.dev_rows=20 --set train.validations=1",
        "tflite": "--rows 5",
    }

    def run(command):
        words = shlex.split(command)
        with pytest.raises(SystemExit) as end:
            main(words + smaller[words[0]].split())
        assert end.value.code == 0

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr("demo.run", run)
    monkeypatch.setattr("serving.repository.verify", lambda folder: None)
    monkeypatch.setattr("pipeline.tasks.text_records._SAMPLES", 0)
    demo = runpy.run_path(str(EXAMPLES / "calls_demo.py"), run_name="__main__")

    printed = capsys.readouterr().out
    shown = re.findall(r"  in   (.*)\n  out  (.*)  \(confidence .*\)\n((?: {7}.*\n)*)", printed)
    assert tuple(sentence for sentence, _, _ in shown) == demo["SENTENCES"]
    assert shown[-1][1] == "declined"
    tools = json.loads((demo["FOLDER"] / "tools.json").read_text())
    schemas = {tool["name"]: tool["parameters"] for tool in (x.get("function", x) for x in tools)}
    calls = [json.loads(answer) for _, answer, _ in shown if answer != "declined"]
    for call in calls:
        jsonschema.validate(call["arguments"], schemas[call["name"]])
    sentence, answer, fields = shown[1]
    assert json.loads(answer)["name"] == "set_alarm"
    assert sentence[14:18] == "6:45" and "arguments.time is characters 14 to 18" in fields
