import gzip
import io
import socket

import pyarrow
import pyarrow.parquet
import pytest

from beam_jobs.readers import input_files, read_pairs, storage
from keras_copy.errors import InputError

CSV = "source,target\n你好 Ann,Ann\nbye Bob,Bob\n".encode()
PAIRS = [("你好 Ann", "Ann"), ("bye Bob", "Bob")]


def pairs(pattern):
    return [(row.source, row.targets[0]) for row in read_pairs(pattern)]


def test_objects_read_as_files_do(bucket, monkeypatch):
    monkeypatch.setattr(storage, "_S3_BUFFER_BYTES", 32)
    columns = io.BytesIO()
    table = pyarrow.Table.from_pylist([{"source": s, "target": t} for s, t in PAIRS])
    pyarrow.parquet.write_table(table, columns)
    files = {"a b+[1].csv": CSV, "a.csv.gz": gzip.compress(CSV), "a.parquet": columns.getvalue()}
    for name, content in files.items():
        bucket.put(name, content)
        assert pairs(f"{bucket.url}/{name}") == PAIRS
    bucket.put("cut.csv.gz", gzip.compress(CSV * 50)[:-12])
    with pytest.raises(InputError, match="cut short"):
        pairs(f"{bucket.url}/cut.csv.gz")


def test_globs_and_folders_match_what_they_match_on_a_disk(bucket, tmp_path):
    for name in ["d/a.csv", "d/b.tsv", "d/.c.csv", "d/_SUCCESS", "d/e/f.csv", "data/g.csv"]:
        bucket.put(name, CSV)
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(CSV)
    bucket.put("d/e/", b"")
    for pattern in ["d", "d/", "d/*.csv", "d/**/*.csv", "d*/?.csv", "d/[ab].*", ""]:
        local = [name.removeprefix(str(tmp_path)) for name in input_files(f"{tmp_path}/{pattern}")]
        assert input_files(f"{bucket.url}/{pattern}") == [bucket.url + name for name in local]


def test_an_object_that_is_replaced_is_not_read_half_and_half(bucket):
    bucket.put("a", b"old content")
    with storage.open_raw(f"{bucket.url}/a") as file, pytest.raises(InputError, match="changed"):
        bucket.put("a", b"new content")
        file.read()


def test_a_failed_write_leaves_the_old_object(bucket):
    bucket.put("a", b"old")
    with pytest.raises(KeyError), storage.create(f"{bucket.url}/a") as file:
        file.write(b"half")
        raise KeyError
    with storage.create(f"{bucket.url}/empty"):
        pass
    assert {key: bucket.get(key) for key in bucket.keys()} == {"a": b"old", "empty": b""}  # noqa: SIM118


def test_each_failure_names_its_cause_and_beams_options_win(bucket, monkeypatch):
    bucket.put("a.csv", CSV)
    with pytest.raises(InputError, match="No file matches"):
        pairs(f"{bucket.url}/b.csv")
    with pytest.raises(InputError, match="NoSuchBucket"):
        pairs(f"{bucket.url}-missing/a.csv")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(InputError, match="Could not connect"):
            pairs(f"{bucket.url}/a.csv")
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        with pytest.raises(InputError, match="Unable to locate credentials"):
            pairs(f"{bucket.url}/a.csv")
        keys = ["--s3_access_key_id=dummy", "--s3_secret_access_key=dummy"]
        storage.use_beam_options([f"--s3_endpoint_url={bucket.server.endpoint}", *keys])
        assert pairs(f"{bucket.url}/a.csv") == PAIRS
