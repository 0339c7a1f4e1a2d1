"""Finding files, and opening compressed ones."""

import gzip

import pytest

from beam_jobs.readers import (
    input_files,
)
from keras_copy.errors import InputError


def test_a_folders_notes_are_left_out_and_nothing_else(write, tmp_path):
    write("set/LICENSE.txt", "Free, as air.")
    path = write("set/licenses.csv", "source,target\na,b\n")
    assert input_files(str(tmp_path / "set")) == [path]


def test_what_tools_leave_in_a_folder_is_skipped(write, tmp_path):
    kept = [write(f"_out/{name}", "a,b\n") for name in ("day=1/part_0.csv", "part_1.csv")]
    for name in ("_SUCCESS", "_temporary/0/part.csv", "day=1/_log/0.csv", ".cache/part.csv"):
        write(f"_out/{name}", "c,d\n")
    assert input_files(str(tmp_path / "_out")) == input_files(f"{tmp_path}/_out/") == kept


def test_a_compressed_workbook_is_unpacked_only_up_to_the_limit(write, pairs, monkeypatch):
    monkeypatch.setattr("beam_jobs.readers.files.MAX_UNPACKED_BYTES", 2_000_000)
    path = write("a.xlsx.gz", gzip.compress(b"PK\3\4" + bytes(5_000_000)) + b"never reached")
    with pytest.raises(InputError, match="unpacks to more than 2,000,000 bytes"):
        pairs(path)
