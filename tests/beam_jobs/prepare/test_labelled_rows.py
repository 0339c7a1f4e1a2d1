"""What prepare does with given offsets, and with rows that contradict each other."""

import json

from beam_jobs.prepare import Data, prepare
from beam_jobs.prepare.shards import BeamShards
from keras_copy.tasks.extraction.tagger.task import Tagging
from pipeline.reports.text_checks import advice, facts

IN_PROCESS = ["--direct_num_workers=1"]


def test_offsets_reach_the_steps_and_the_records(tmp_path, write_rows, monkeypatch):
    rows = [{"text": f" box {n} of {n}", "label": [[11, 13, "all"]]} for n in range(10, 70)]
    surveyed, written = [], []
    on_shards = BeamShards.map

    def spy_on_shards(self, step, function):
        surveyed.extend(pair for shard in on_shards(self, f"Spy{step}", list) for pair in shard)
        return on_shards(self, step, function)

    def spy_on_records(self, pairs):
        written.extend(pairs)
        return list(pairs)

    monkeypatch.setattr(BeamShards, "map", spy_on_shards)
    monkeypatch.setattr(Tagging, "as_trained", spy_on_records)
    report = prepare(
        Data(write_rows(tmp_path / "a.jsonl", rows)), tmp_path / "out", None, IN_PROCESS
    )
    for pairs, count in [(surveyed, report.splits["train"].written), (written, 60)]:
        aligned = {source: target.spans for source, target in pairs if hasattr(target, "spans")}
        assert list(aligned.values()) == [{("all", 0): (10, 12)}] * count
    assert not report.contradictions and not (tmp_path / "out/contradictions.jsonl").exists()


def test_contradictions_are_counted_and_listed(tmp_path, write_rows, make_rows, small_shards):
    pairs = [("ring Ann", "a"), ("set 5", '{"a": 5, "b": 1}'), ("Ring Ann", "c"), ("ring Ann", "a")]
    later = [("set 5", '{"b":1,"a":5.0}'), ("ring Ann", "b")]
    rows = [{"source": source, "target": target} for source, target in pairs + later]
    path = write_rows(tmp_path / "a.jsonl", rows[:4] + make_rows(800) + rows[4:])
    report = prepare(Data(path), tmp_path / "out", None, IN_PROCESS)
    assert json.loads((tmp_path / "out/contradictions.jsonl").read_text()) == {
        "source": "ring Ann",
        "targets": [
            {"target": "a", "file": path, "line": 1},
            {"target": "b", "file": path, "line": 806},
        ],
    }
    assert report.shards > 4
    assert ("Contradictions", "1 source has several targets") in facts(report)
    assert any("records/contradictions.jsonl" in text for text in advice(report))
