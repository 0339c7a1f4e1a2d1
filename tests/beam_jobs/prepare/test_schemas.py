import gzip
import json

import pytest

from beam_jobs.prepare import Data, prepare
from beam_jobs.prepare.stored_rows import read_split
from keras_copy.errors import InputError
from keras_copy.recipe.preparing import Recipe
from keras_copy.settings import DecodeSettings
from keras_copy.tasks.extraction.schema import Schema
from keras_copy.text.vocabulary.vocabulary import Vocabulary
from pipeline.synthetic import commands, generate

ROWS = list(generate("commands", 240))
ONE_PROCESS = ["--direct_num_workers=1"]


@pytest.fixture
def prepared(tmp_path, write_rows, eager):
    """Prepares rows into `tmp_path / name`, and gives the vocabulary."""

    def prepared(rows, name="out", dev=None, start=None, **decode):
        train, out = write_rows(tmp_path / "train.jsonl", rows), tmp_path / name
        recipe = Recipe(decode=DecodeSettings(**decode), start=start, grows=False, augment=False)
        prepare(Data(train, dev), out, recipe, ONE_PROCESS)
        return Vocabulary.load(out / "vocabulary.json")

    return prepared


def respelled(row):
    target = json.dumps(json.loads(row["target"]), sort_keys=True, separators=(",", ":"))
    return row | {"target": target}


def records(files):
    """Shorter spellings may fill fewer shards."""
    return b"".join(gzip.decompress(files[name]) for name in sorted(files) if name.endswith(".gz"))


def test_many_shards_infer_what_one_does_and_key_order_changes_no_record(
    prepared, tmp_path, request, contents
):
    whole = prepared(ROWS, "whole").targets.schema
    assert len([*tmp_path.glob("whole/train-*")]) == 1
    request.getfixturevalue("small_shards")
    schema = prepared(ROWS).targets.schema
    assert schema == whole
    prepared(map(respelled, ROWS), "other")
    one, other = contents(tmp_path / "out"), contents(tmp_path / "other")
    assert json.loads(one["schema.json"]) == json.loads(schema)
    assert sum(name.startswith("train-") for name in one) > 1
    note = {"target_note": None}  # Its figure is of the first shard.
    assert json.loads(one["vocabulary.json"]) | note == json.loads(other["vocabulary.json"]) | note
    assert records(one) == records(other)


def test_training_rows_that_break_a_given_schema_are_rejected_and_dev_rows_are_kept(
    prepared, tmp_path, write_rows
):
    bad = {"source": "time it", "target": '{"name": "set_timer", "arguments": {"minutes": "x"}}'}
    dev = write_rows(tmp_path / "dev.jsonl", [bad, ROWS[-1]])
    five = {"source": "time five minutes", "target": bad["target"].replace('"x"', "5")}
    vocabulary = prepared([*ROWS[:40], bad, five], dev=dev, schema=commands.tools())
    assert json.loads(vocabulary.targets.schema) == commands.tools()
    entry, other = map(json.loads, (tmp_path / "out/rejects.jsonl").read_text().splitlines())
    assert (entry["line"], entry["reason"]) == (41, "target breaks the schema")
    assert "$.arguments.minutes" in entry["detail"]
    assert other["detail"] == "$.arguments.minutes is 5, but must be copied from the source"
    assert read_split(tmp_path / "out", "dev")[0].targets == (bad["target"],)


def test_rows_that_break_a_pattern_count_towards_the_limit(prepared):
    rows = [{"source": f"order {n}", "target": f"A{n}"} for n in range(20)]
    with pytest.raises(InputError, match=r"(?s)10 of 20 rows.*line 11: target breaks the pattern"):
        prepared(rows, pattern=r"A\d")


def test_none_infers_nothing_and_targets_that_allow_no_schema_say_why(prepared, tmp_path, capsys):
    assert prepared(ROWS[:30], schema="none").targets.schema is None
    maps = [{"source": f"row {n}", "target": json.dumps({f"k{n}": n})} for n in range(30)]
    assert prepared(maps).targets.schema is None
    assert "get no schema. The keys" in capsys.readouterr().err
    assert not (tmp_path / "out/schema.json").exists()


def test_a_model_that_learns_new_tools_keeps_its_old_ones(prepared):
    timers, doors = ([r for r in ROWS if r["type"] == name] for name in ("set_timer", "lock_door"))
    first = prepared(timers)
    assert prepared(timers[:12], start=first).targets.schema == first.targets.schema
    loud = {"source": "loud", "target": '{"name": "set_timer", "arguments": {"loud": true}}'}
    both = Schema.of(json.loads(prepared([*doors, *[loud] * 2], start=first).targets.schema))
    assert [both.problem(row["target"]) for row in (timers[0], doors[0], loud)] == [None] * 3
    assert len(both.document["anyOf"]) == 2
    assert Schema.of(json.loads(first.targets.schema)).problem(doors[0]["target"])
