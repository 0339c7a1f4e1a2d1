import csv
from types import SimpleNamespace

from beam_jobs.readers import ReadSettings, read_pairs
from pipeline.teachers.suggesting import choose, write_suggestions
from serving.runtime.prediction import Prediction


def test_the_choice_is_unsure_varied_and_no_nonsense():
    kinds = {"book a table for": 0.10, "rate this novel with": 0.15, "what time is it in": 0.99}
    sources = [f"{kind} {n}" for kind in kinds for n in range(20)] + ["qwx zzk vvp"]
    chosen = choose(sources, [x for x in kinds.values() for _ in range(20)] + [0.0], 2)
    assert [sources[index].split()[0] for index in chosen] == ["book", "rate"]
    assert sorted(choose(["a", ""], [0.5, 0.5], 9)) == [0, 1]


def test_the_file_is_safe_in_a_spreadsheet_and_reads_back_as_it_was(tmp_path):
    sources = ["=cmd()", "-5 degrees", "'=quoted", 'a "b", c\nd', "你好", "'tis"]
    predictor = SimpleNamespace(
        predict=lambda texts: (Prediction(f"@{text}", -1.0, False, ()) for text in texts),
    )
    path = tmp_path / "next.csv"
    assert write_suggestions(path, predictor, sources) == len(sources)
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell[0] in "=-@+" for row in csv.reader(file) for cell in row)
    rows = read_pairs(str(path), ReadSettings(source=["问题", "2"], target="1"))
    assert {row.source: row.targets for row in rows} == {x: (f"@{x}",) for x in sources}
