import csv
import json

from beam_jobs.readers import Row
from keras_copy.tasks.judging import Judged
from pipeline.evaluation.to_check import suspects, write_suspects
from serving.runtime.prediction import Prediction


def test_contradictions_come_first_and_a_spreadsheet_takes_all_as_text(tmp_path):
    twins = [
        {"target": target, "file": "a.csv", "line": line} for line, target in [(2, "x"), (9, "y")]
    ]
    (tmp_path / "contradictions.jsonl").write_text(json.dumps({"source": "twin", "targets": twins}))
    judged = {
        "fine": Judged(doubt=0.1),
        "odd": Judged(doubt=1),
        "twin": Judged(doubt=9),
        "=1+1": Judged(doubt=5),
        "鲲鹏": Judged(problem="has a value that is not in the source"),
    }
    rows = [Row(source, ("x",), None, "a.csv", line) for line, source in enumerate(judged)]
    found = suspects(tmp_path, rows, [*judged.values()])
    write_suspects(
        tmp_path / "list.csv", found, [Prediction(x, 0, False, ()) for x in [*"xxxx", "@z"]]
    )
    with (tmp_path / "list.csv").open(encoding="utf-8-sig", newline="") as file:
        listed = [(x["line"], x["source"], x["model's answer"]) for x in csv.DictReader(file)]
    assert listed == [
        ("2", "twin", ""), ("9", "twin", "x"), ("4", "鲲鹏", ""),
        ("3", "'=1+1", ""), ("1", "odd", "'@z")
    ]  # fmt: skip
