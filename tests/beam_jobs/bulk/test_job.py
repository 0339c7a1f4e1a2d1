import csv
import gzip
import io
import json

import pytest

from beam_jobs.bulk.job import predict_files
from beam_jobs.readers import ReadSettings
from keras_copy.errors import InputError


def load_shouter():
    return lambda sources: ({"text": source.upper()} for source in sources)


def test_bulk_keeps_order_and_ids(tmp_path, make_rows, write_rows, monkeypatch):
    monkeypatch.setattr("beam_jobs.bulk.job.CHUNK_ROWS", 7)
    rows, out = make_rows(100), tmp_path / "out" / "all.jsonl.gz"
    (tmp_path / "in").mkdir()
    write_rows(tmp_path / "in/a.jsonl", rows)
    (tmp_path / "in/b.txt").write_text("one\n\nthree\u2028\n")
    observed = []
    count = predict_files(
        observe=observed.append,
        pattern=str(tmp_path / "in"),
        out=str(out),
        load_model=load_shouter,
        trained=ReadSettings(source=["source", "target"], joiner="+"),
    )
    lines = gzip.decompress(out.read_bytes()).decode().splitlines()
    assert count == 103 and list(out.parent.iterdir()) == [out]
    assert observed == [*map(json.loads, lines)]
    assert [tuple(json.loads(line).values()) for line in lines] == [
        *((row["id"], f"{row['source']}+{row['target']}".upper()) for row in rows),
        ("b.txt:1", "ONE"),
        ("b.txt:2", ""),
        ("b.txt:3", "THREE\u2028"),
    ]


def test_bulk_does_not_overwrite_its_input(tmp_path, make_rows, write_rows):
    path = write_rows(tmp_path / "a.jsonl", make_rows(3))
    with pytest.raises(InputError, match="one of the inputs"):
        predict_files(pattern=path, out=path, load_model=load_shouter)


def test_a_table_on_s3_has_a_column_that_only_a_late_row_has(bucket, monkeypatch):
    monkeypatch.setattr("beam_jobs.bulk.job.CHUNK_ROWS", 1)
    bucket.put("in/a.txt", b"yes\nno\n")

    def load_model():
        return lambda texts: (
            {"text": t} | ({"declined": True} if t == "no" else {}) for t in texts
        )

    predict_files(pattern=f"{bucket.url}/in", out=f"{bucket.url}/a.csv", load_model=load_model)
    assert bucket.keys() == ["a.csv", "in/a.txt"]
    assert list(csv.reader(io.StringIO(bucket.get("a.csv").decode("utf-8-sig")))) == [
        ["id", "text", "declined"],
        ["a.txt:1", "yes", ""],
        ["a.txt:2", "no", "true"],
    ]


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("{url}-missing/a.jsonl", "NoSuchBucket"),
        ("{url}", "is a folder"),
        ("{url}/answers/", "is a folder"),
        ("nowhere://host/a.jsonl", "No installed file system"),
        ("gs:/bucket/a.jsonl", "is a URL"),
    ],
)
def test_an_output_that_cannot_be_written_is_refused_before_the_work(bucket, out, cause):
    bucket.put("a.txt", b"one\n")
    with pytest.raises(InputError, match=cause):
        predict_files(
            pattern=f"{bucket.url}/a.txt", out=out.format(url=bucket.url), load_model=None
        )
