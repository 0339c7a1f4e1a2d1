import gzip
import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from beam_jobs.prepare import Data, prepare
from beam_jobs.prepare.report import PrepareReport, SplitCounts
from beam_jobs.prepare.stored_rows import read_split
from beam_jobs.readers import ReadSettings
from beam_jobs.readers.dictionary import read_dictionary
from keras_copy.data.records import PairEncoder
from keras_copy.data.splits import dev_threshold, source_hash
from keras_copy.errors import InputError
from keras_copy.recipe.preparing import Recipe
from keras_copy.settings import ModelSettings, TextSettings, VocabularySettings
from keras_copy.text.tokens.numbers import NumberStyle
from keras_copy.text.vocabulary.counting import build_vocabulary, count_words
from keras_copy.text.vocabulary.targets import Targets
from keras_copy.text.vocabulary.vocabulary import Vocabulary
from pipeline.reports import search_checks, text_checks


def advice(report, mechanism):
    return text_checks.advice(report) + search_checks.advice(report, mechanism)


def test_a_larger_vocabulary_is_advised_only_if_it_is_full(corpus):
    report = corpus.report.model_copy(update={"source_oov": 0.5})
    said = [" ".join(search_checks.advice(report, "span", full)) for full in ([], ["size"])]
    assert ["raise vocabulary.size" in text for text in said] == [False, True]


def records(folder, split):
    """Through TensorFlow's reader, which verifies the checksums."""
    files = sorted(map(str, folder.glob(f"{split}-*.tfrecord.gz")))
    return list(tf.data.TFRecordDataset(files, "GZIP").as_numpy_iterator())


def test_shards_are_a_global_shuffle_of_what_one_pass_in_memory_gives(corpus):
    rows, out, report = corpus.rows, corpus.records, corpus.report
    dev = read_split(out, "dev")
    held = {row.id for row in dev}
    pairs = [(row["source"], row["target"]) for row in rows if row["id"] not in held]
    text, settings = TextSettings(), VocabularySettings()
    vocabulary = build_vocabulary(count_words(pairs, text, settings), settings)
    encoder = PairEncoder(vocabulary, text)
    expected, found = encoder.encode(pairs).records, records(out, "train")
    targets = Targets("exact", 3, numbers=NumberStyle(), of_cut_sources=False)
    assert Vocabulary.load(out / "vocabulary.json") == replace(vocabulary, targets=targets)
    assert Counter(found) == Counter(expected)
    assert records(out, "dev") == encoder.encode([(r.source, r.targets[0]) for r in dev]).records
    place = {record: index for index, record in enumerate(expected)}
    assert abs(np.corrcoef(range(len(found)), [place[r] for r in found])[0, 1]) < 0.1
    assert report.shards > 4 and 50 < len(dev) < 100
    assert report.total == SplitCounts(read=1503, written=1500, rejected=3)
    assert (report.source.median, report.target.longest) == (9, 3)
    assert report.copyable == pytest.approx(2 / 3)
    assert report.reachable == {"copy": 0, "generate": 0, "both": 1}
    assert (
        len(advice(report, "span")) == 1 and "can produce only 0%" in advice(report, "pointer")[1]
    )
    assert read_split(out, "test") == [] and PrepareReport.load(out) == report


def test_every_row_is_accounted_for_and_extremes_get_advice(tmp_path, make_rows, write_rows):
    rows, out = make_rows(100), tmp_path / "records"
    blank = {"source": "\x00", "target": "only the tokenizer finds this source empty"}
    train = write_rows(tmp_path / "train.jsonl", [*rows, *rows[:25], {"source": "a"}, blank])
    dev = write_rows(tmp_path / "dev.jsonl", [*make_rows(30, 500), blank | {"source": "\x01"}])
    leaked = [
        row
        | {
            "source": row["source"].upper(),
        }
        for row in rows[:5]
    ]
    test = write_rows(tmp_path / "test.jsonl", leaked + make_rows(15, 900))
    report = prepare(Data(train, dev, test), out, Recipe(TextSettings(max_source_tokens=4)))

    assert {name: tuple(s.model_dump().values()) for name, s in report.splits.items()} == {
        "train": (127, 125, 2),
        "dev": (31, 30, 1),
        "test": (20, 15, 5),
    }
    rejects = map(json.loads, (out / "rejects.jsonl").read_text().splitlines())
    assert [(entry["file"], entry["line"], entry["reason"]) for entry in rejects] == [
        (train, 126, "missing column"),
        (train, 127, "empty source"),
        (dev, 31, "empty source"),
        *((test, line, "trained on, so not scored") for line in range(1, 6)),
    ]
    assert (len(records(out, "train")), len(read_split(out, "dev"))) == (125, 30)
    assert report.overlap == {"dev": 0, "test": 0.25}
    said = " ".join(advice(report, "span"))
    for part in ("8 of 178 rows", "20% of training pairs", "100% of sources", "25% of test"):
        assert part in said


def test_fifty_rows_with_a_fixed_vocabulary_and_two_targets(tmp_path, make_rows, write_rows):
    rows = [row | {"other": "Sent"} for row in make_rows(50)]
    fixed = Vocabulary(("<pad>", "<unk>", "<s>", "</s>", "Done"), needed=5, generable=5)
    data = Data(
        write_rows(tmp_path / "a.jsonl", rows), read=ReadSettings(target=["target", "other"])
    )
    report = prepare(data, tmp_path / "out", Recipe(start=fixed, grows=False))
    assert (report.splits["train"].written, report.splits["dev"].written) == (45, 5)
    assert report.pairs == len(records(tmp_path / "out", "train")) == 90
    stored = Vocabulary.load(tmp_path / "out/vocabulary.json")
    assert stored == replace(fixed, targets=Targets("exact", 3, of_cut_sources=False))
    assert "only 90 training pairs" in advice(report, "span")[0]


def test_the_dictionary_reaches_the_vocabulary(tmp_path, make_rows, write_rows):
    (tmp_path / "words.tsv.gz").write_bytes(gzip.compress(b"chat\tcat\n"))
    train = write_rows(tmp_path / "a.jsonl", make_rows(20))
    recipe = Recipe(dictionary=read_dictionary(str(tmp_path / "words.tsv.gz")))
    prepare(Data(train), tmp_path / "out", recipe)
    assert Vocabulary.load(tmp_path / "out/vocabulary.json").translations == {"chat": "cat"}


def test_a_growing_corpus_never_moves_a_training_row_to_dev():
    hashes = [source_hash(f"row {number}") for number in range(60_000)]
    thresholds = []
    for size in (200, 500, 5000, 30_000, 60_000):
        threshold = dev_threshold(sorted(hashes[:size])[:1001], size)
        dev = [value for value in hashes[:size] if value < threshold]
        assert all(max(set(dev) & set(hashes[:n]), default=0) < old for n, old in thresholds)
        assert 20 <= len(dev) <= 1000
        thresholds.append((size, threshold))
    assert len(dev) == 1000


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: gzip.compress(data)[:-30], "cut short"),
        (lambda data: data + b"{\n" * 9, r"(?s)9 of 109 rows.*line 101: invalid JSON"),
        (lambda data: b"".join(data.splitlines(True)[:6]), "only 6 rows"),
        (lambda data: data.splitlines(True)[0] * 30, "too few different sources"),
        (lambda data: b"", "no usable rows"),
    ],
)
def test_a_failure_says_why_and_keeps_the_old_folder(
    tmp_path, make_rows, write_rows, damage, cause
):
    path, out = tmp_path / "a.jsonl", tmp_path / "run" / "records"
    write_rows(path, make_rows(100))
    path.write_bytes(damage(path.read_bytes()))
    out.mkdir(parents=True)
    (out / "old").touch()
    with pytest.raises(InputError, match=cause):
        prepare(Data(str(path)), out)
    assert sorted(out.parent.rglob("*")) == [out, out / "old"]


def test_long_targets_look_swapped_only_if_they_are_free_text(tmp_path, make_rows, write_rows):
    def report_for(target):
        rows = [{"source": name, "target": target(name, code)} for name, code in names]
        return prepare(
            Data(write_rows(tmp_path / "a.jsonl", rows)),
            tmp_path / "out",
            Recipe(model=ModelSettings(mechanism="span"), augment=False),
        )

    def looks_swapped(report):
        assert report.target.median > 3 * report.source.median
        return any("swapped" in said for said in advice(report, "span"))

    # No source holds its code, so no model could write these targets in full.
    names = [(row["source"].split()[0], f"x{row['id']}") for row in make_rows(100)]
    calls = report_for(lambda name, code: json.dumps({"name": "call", "who": name, "id": code}))
    stories = report_for(lambda name, code: f"It was {name} who met {code} there today.")
    assert (looks_swapped(calls), looks_swapped(stories)) == (False, True)
    letters = stories.model_copy(update={"reachable": stories.reachable | {"both": 0.9}})
    assert not looks_swapped(letters)
    cut_short = letters.target.model_copy(update={"truncated": 0.9})
    assert looks_swapped(letters.model_copy(update={"target": cut_short}))
