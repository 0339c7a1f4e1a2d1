import json
from collections import Counter
from dataclasses import replace

import pytest

import keras_copy
from beam_jobs.prepare import Data, prepare, unlabelled
from beam_jobs.prepare.stored_rows import read_split
from beam_jobs.readers import ReadSettings
from keras_copy.data.splits import source_hash, split_off_dev
from keras_copy.recipe.preparing import Recipe
from keras_copy.text.vocabulary.vocabulary import Vocabulary

PAIRS = [(f"call number {n} soon", f"Ring {n}") for n in range(100, 130)]


def test_sources_feed_the_vocabulary_and_records_of_their_own_but_held_out_ones_do_not(tmp_path):
    (tmp_path / "pairs.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in PAIRS))
    new = [f"call zebra {n}" for n in range(5)]
    lines = [*new, new[0].upper(), *(source for source, _ in PAIRS), "x" * 7000]
    (tmp_path / "log.txt").write_text("\n".join(lines))
    out, labelled = tmp_path / "records", [(source, "Yak") for source in new]
    data = Data(str(tmp_path / "pairs.tsv"), unlabelled=str(tmp_path / "log.txt"))

    report = prepare(data, out)
    dev = len(read_split(out, "dev"))
    assert sorted(unlabelled.stored_unlabelled(out)) == new
    assert report.unlabelled_left_out == {
        "repeated": 1, "in dev or test": dev, "in train": 30 - dev, "too long": 1
    }  # fmt: skip
    first = Vocabulary.load(out / "vocabulary.json")
    assert first.words.index("zebra") >= first.generable
    assert (report.pairs, sorted(report.extras)) == (30 - dev, ["denoising", "made"])
    assert sum(1 for _ in keras_copy.read_records(out.glob("made-*"))) == report.extras["made"]
    examples = [json.loads(line)["source"] for line in (out / "examples.jsonl").open()]
    assert sorted(examples + [row.source for row in read_split(out, "dev")]) == sorted(dict(PAIRS))

    report = prepare(replace(data, labelled=labelled), out, Recipe(start=first, augment=False))
    second = Vocabulary.load(out / "vocabulary.json")
    assert (report.pairs, report.extras) == (30 - dev, {"labelled": 5})
    assert (second.words, second.needed) == ([*first.words, "yak"], len(second))


def test_past_the_limit_the_same_sample_is_kept_whatever_the_order(tmp_path, monkeypatch):
    monkeypatch.setattr(unlabelled, "MOST_SOURCES", 5)
    found = []
    for step in (1, -1):
        (tmp_path / "log.txt").write_text("\n".join([f"text {n}" for n in range(33)][::step]))
        settings = ReadSettings(), Recipe().task()
        found.append(unlabelled.read_unlabelled(str(tmp_path / "log.txt"), *settings, ()))
    assert found[0] == found[1]
    assert (len(found[0][0]), found[0][1]) == (5, {"past the limit of 5": 28})


def test_a_file_with_nothing_new_is_refused(tmp_path):
    with pytest.raises(keras_copy.InputError, match=r"no source to learn from \(3 in train\)"):
        unlabelled.write_unlabelled(tmp_path, [], "log.txt", Counter({"in train": 3}))


def test_the_first_sources_are_not_those_that_a_dev_split_takes(tmp_path):
    (tmp_path / "log.txt").write_text("".join(f"text {n}\n" for n in range(2000)))
    settings = ReadSettings(), Recipe().task()
    sources, _ = unlabelled.read_unlabelled(str(tmp_path / "log.txt"), *settings, ())
    _, dev = split_off_dev(sources, source_hash)
    assert len({*sources[:100]} & {*dev}) < 15
