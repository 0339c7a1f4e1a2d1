"""Only rows that people labelled, and that no weights have seen, may judge a model."""

import pytest

from beam_jobs.prepare import Data, prepare
from beam_jobs.prepare.known_sources import FILE, KnownSources
from beam_jobs.prepare.stored_rows import read_split
from keras_copy.errors import InputError


@pytest.fixture
def run(tmp_path, write_rows, eager):
    def run(name, known=(), **splits):
        files = {k: write_rows(tmp_path / f"{k}.jsonl", rows) for k, rows in splits.items()}
        report = prepare(Data(**files, known=known or KnownSources()), tmp_path / name)
        return report, *({x.id for x in read_split(tmp_path / name, s)} for s in ("dev", "test"))

    return run


def by_model(rows):
    return [row | {"labelled_by": "model"} for row in rows]


def test_model_labelled_rows_train_and_never_judge(run, make_rows):
    own, labelled = make_rows(50), by_model(make_rows(300, 100))
    _, alone, _ = run("alone", train=own)
    report, dev, test = run(
        "both", train=own + labelled, test=make_rows(2, 500) + by_model(make_rows(3, 600))
    )
    assert (dev, test, report.pairs) == (alone, {"500", "501"}, 345)
    assert report.rejects == {"model-labelled, so not scored": 3}
    with pytest.raises(InputError, match="only 0 rows that are not model-labelled"):
        run("none", train=labelled)


def test_what_the_first_weights_saw_judges_nothing(run, make_rows, tmp_path):
    rows = make_rows(200)
    run("first", train=rows[:100], dev=make_rows(5, 500))
    known = KnownSources.load(tmp_path / "first" / FILE)
    report, dev, test = run("second", known, train=rows, test=rows[:3] + make_rows(1, 600))
    assert len(dev) >= 10 and min(map(int, dev)) >= 100
    assert (test, report.overlap["test"]) == ({"600"}, 0.75)


def test_sources_match_without_regard_to_case_spacing_and_final_marks(run, make_rows):
    rows = make_rows(60)
    twins = [row | {"source": row["source"].title().replace(" ", "  ") + " ?!"} for row in rows]
    report, dev, _ = run("given", train=rows, dev=twins[:4] + make_rows(2, 500))
    assert (dev, report.rejects) == ({"500", "501"}, {"trained on, so not scored": 4})
    report, dev, _ = run("split", train=rows + twins)
    assert (report.splits["dev"].written, report.rejects) == (2 * len(dev), {})


def test_dev_is_split_off_if_all_that_is_given_is_trained_on(run, make_rows):
    report, dev, _ = run("same", train=make_rows(50), dev=make_rows(50))
    assert (report.dev_split_off, len(dev), report.pairs) == (True, 5, 45)
