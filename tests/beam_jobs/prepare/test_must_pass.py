import json

import pytest

from beam_jobs.prepare import Data, prepare
from beam_jobs.prepare.must_pass import read_must_pass
from beam_jobs.prepare.stored_rows import EXAMPLES, MUST_PASS, read_split
from beam_jobs.readers import ReadSettings
from keras_copy import InputError, Vocabulary
from keras_copy.recipe import preparing
from keras_copy.recipe.fitting import InMemory
from keras_copy.recipe.preparing import Recipe


def write(path, pairs):
    path.write_text("".join(json.dumps({"source": a, "target": b}) + "\n" for a, b in pairs))
    return str(path)


def test_they_outrank_training_rows_stay_out_of_dev_and_can_be_written(tmp_path, eager):
    def call(n, kind="plain"):
        return f"mail parcel p{n} {'by van' if n % 2 else 'now' * (n // 60)}".strip(), json.dumps(
            {"kind": kind, "parcel": f"p{n}"}
        )

    train = [call(n, ["plain", "heavy"][n % 2]) for n in range(60)]
    corrections = [call(n, "plain") for n in range(0, 18, 2)] + [call(60, "urgent")]
    dev = [(source.upper(), target) for source, target in train[:1]] + [call(60), call(61)]
    files = [write(tmp_path / f"{n}.jsonl", x) for n, x in enumerate([train, dev, corrections])]
    report = prepare(Data(files[0], files[1], must_pass=files[2]), out := tmp_path / "records")
    assert report.rejects["outranked by a must-pass row"] == 9  # More than may be faulty.
    assert [row.line for row in read_split(out, "dev")] == [3]
    assert sorted(row.line for row in read_split(out, EXAMPLES)) == [
        n + 1 for n in range(60) if n % 2 or n > 16
    ]
    assert len(read_split(out, MUST_PASS)) == report.extras["must_pass"] == 10
    assert report.extras["varied"] > 10
    vocabulary = Vocabulary.load(out / "vocabulary.json")
    assert "urgent" in json.dumps(vocabulary.targets.rules)  # One row is enough for a new value.


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (
            [("a", "b"), ("c", "d"), ("a", "e")],
            "line 3: line 1 gives this must-pass source another",
        ),
        ([("a", "b"), ("c", "")], "line 2: .* has to be usable"),
    ],
)
def test_a_row_that_could_not_pass_is_named_at_once(tmp_path, pairs, message):
    with pytest.raises(InputError, match=message):
        read_must_pass(write(tmp_path / "a.jsonl", pairs), ReadSettings(), Recipe().task())


def test_a_bad_row_never_makes_another_column_the_target(tmp_path):
    (tmp_path / "a.csv").write_text("source,target,corrected\na,b,c\nd,e,\n")
    with pytest.raises(InputError, match="line 3"):
        read_must_pass(str(tmp_path / "a.csv"), ReadSettings(target="corrected"), Recipe().task())


def test_a_private_word_of_a_target_stays_out_of_the_vocabulary(eager):
    data = InMemory(pairs := [(f"tell {n}", f"told {n}") for n in range(9)], pairs)
    recipe = Recipe(must_pass=[("tell Jo", "mailed jo.kowalczyk@acme.example")], augment=False)
    with pytest.warns(UserWarning, match="cannot learn"):
        words = preparing.prepare(recipe, data, data).words
    assert "mailed" in words and "kowalczyk" not in words


def test_the_file_need_not_have_the_training_files_columns(tmp_path):
    trained = ReadSettings(source="question", target="answer")
    file = write(tmp_path / "a.jsonl", [("a", "b")] * 2)
    assert [row[:2] for row in read_must_pass(file, trained, Recipe().task())] == [("a", ("b",))]
