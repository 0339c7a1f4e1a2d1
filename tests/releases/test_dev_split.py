"""`keras_copy.fit` holds out the rows that the released `keras-copy run` held out."""

import json
import unicodedata
from pathlib import Path

import pytest

import keras_copy
from keras_copy.recipe import fitting


class Seen(Exception):
    pass


@pytest.fixture
def split_by_fit(monkeypatch):
    """The training and dev pairs that `fit` goes on to prepare."""

    def stop(*parts):
        raise Seen(*parts)

    monkeypatch.setattr(fitting, "InMemory", stop)

    def split(pairs):
        with pytest.raises(Seen) as seen:
            keras_copy.fit(pairs)
        return seen.value.args

    return split


def rows(path):
    return map(json.loads, Path(path).read_text(encoding="utf-8").splitlines())


def test_fit_holds_out_what_run_does_in_any_order(unpack, split_by_fit):
    unpack("c18f159/recurrent")
    pairs = [(row["source"], row["target"]) for row in rows("train.jsonl")]
    train, dev = split_by_fit(pairs[::-1])
    assert sorted(dev) == sorted(
        (r["source"], *r["targets"]) for r in rows("run/records/dev.jsonl")
    )
    assert sorted(train + dev) == sorted(pairs)


def test_fit_composes_accents_before_it_splits(split_by_fit):
    pairs = [(f"café {n}", f"é{n}") for n in range(40)]
    apart = [tuple(unicodedata.normalize("NFD", text) for text in pair) for pair in pairs]
    assert split_by_fit(apart) == split_by_fit(pairs)


def test_fit_still_takes_the_smallest_inputs(split_by_fit):
    assert [*map(len, split_by_fit([("a", "b"), ("c", "d")]))] == [1, 1]
    with pytest.warns(UserWarning, match="Too few different sources"):
        assert [*map(len, split_by_fit([("a", "b"), ("A", "c")]))] == [2, 2]
