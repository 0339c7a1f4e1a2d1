"""The command line on targets that are JSON."""

import json
from pathlib import Path

import pytest

from pipeline.cli import main
from pipeline.config import load_config, read_config_file
from pipeline.run_folder.run import Run
from pipeline.stages.prepare import Prepare


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def command(line):
        with pytest.raises(SystemExit) as end:
            main(line.split())
        output = capfd.readouterr()
        assert end.value.code == 0, output.err
        return output

    return command


def test_prepare_shows_its_schema_and_only_it_is_outdated_by_another(command, eager):
    command("generate commands --count 400 --out rows.jsonl --tools tools.json")
    said = command("prepare --train rows.jsonl --out run").err
    assert "release.metric is json_match" in said
    assert "set_timer(minutes: copied integer, label?: " in said

    saved = read_config_file(Path("run/config.yaml"))
    for schema in ("tools.json", "run/records/schema.json"):
        stage = Prepare(Run(Path("run"), load_config(saved, {"decode": {"schema": schema}})))
        assert stage.why_stale(stage.inputs()) == "decode.schema changed"
        assert stage.why_unusable() is None  # So `export` takes it with the weights that there are.

    command("prepare --out run --schema tools.json")
    assert "up to date" in command("prepare --out run").err
    tools = json.loads(Path("tools.json").read_text())
    Path("tools.json").write_text(json.dumps([*tools, {"name": "stop"}]))
    stage = Prepare(Run(Path("run"), load_config(read_config_file(Path("run/config.yaml")))))
    assert stage.why_stale(stage.inputs()) == "decode.schema changed"


@pytest.mark.parametrize("as_json", [False, True])
def test_score_reads_lines_of_json_as_they_are(command, as_json):
    targets = ['{"text": "a\\nb", "n": 1}', '{"text": "c", "n": 2}', '{"text": "d", "n": 3}', "[]"]
    outputs = ['{"n":1,"text":"a\\nb"}', '{"text": "c", "n": "2"}', '{"text": "d"', ""]
    lines = [json.dumps({"text": x, "score": 0}) for x in outputs] if as_json else outputs
    Path("out.txt").write_text("".join(f"{line}\n" for line in lines))
    rows = (json.dumps({"source": "[]", "target": target}) for target in targets)
    Path("test.jsonl").write_text("\n".join(rows))
    Path("schema.json").write_text('{"type": "object", "properties": {"n": {"type": "integer"}}}')
    line = "score --predictions out.txt --references test.jsonl --json"
    scores = json.loads(command(line).out)
    assert (scores["json_valid"], scores["json_match"], scores["field_f1"]) == (50, 25, 60)
    scores = json.loads(command(f"{line} --schema schema.json --sources test.jsonl:source").out)
    assert (scores["json_valid"], scores["unchanged"]) == (25, 0)
