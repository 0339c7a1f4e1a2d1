"""Parquet: values as they were written, and limits that hold before memory is spent."""

import datetime
import subprocess
import sys
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

from beam_jobs.readers import (
    ReadSettings,
    read_sources,
)
from beam_jobs.readers.rows import MAX_ROW_CHARACTERS
from keras_copy.errors import InputError


@pytest.fixture
def save(tmp_path):
    def save(columns, **options):
        path = tmp_path / "a.parquet"
        pyarrow.parquet.write_table(pyarrow.table(columns), path, compression="zstd", **options)
        return str(path)

    return save


def repeated(text, count):
    """The same text many times, stored once."""
    return pyarrow.DictionaryArray.from_arrays(pyarrow.array([0] * count), [text])


@pytest.mark.parametrize(
    ("values", "kind", "text"),
    [
        ([0.1], pyarrow.float32(), "0.1"),
        ([[2.7, 5.0]], pyarrow.list_(pyarrow.float32()), "2.7 | 5.0"),
        ([1_000_000_123], pyarrow.timestamp("ns"), "1970-01-01 00:00:01.000000123"),
        ([datetime.date(2024, 2, 29)], None, "2024-02-29"),
        ([Decimal("3.50")], None, "3.50"),
        ([[("a", 1)]], pyarrow.map_(pyarrow.string(), pyarrow.int8()), "a 1"),
        (["é"], pyarrow.dictionary(pyarrow.int8(), pyarrow.string()), "é"),
        (["é".encode()], pyarrow.large_binary(), "é"),
    ],
)
def test_values_read_as_they_were_written(save, pairs, values, kind, text):
    assert pairs(save({"source": pyarrow.array(values, kind), "target": ["t"]})) == [(text, "t")]


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_nested_columns_across_pages_and_row_groups(save, version):
    texts = [{"fr": f"f{n}", "en": f"e{n}"} if n % 7 else None for n in range(3000)]
    options = {"row_group_size": 1300, "data_page_size": 500, "write_page_checksum": True}
    path = save({"id": range(3000), "pair": texts}, data_page_version=version, **options)
    rows = read_sources(path, ReadSettings(source="en"))
    assert [(row.line, row.id, row.source) for row in rows] == [
        (n + 1, str(n), f"e{n}" if n % 7 else "") for n in range(3000)
    ]


def test_unused_columns_are_not_read(save, pairs):
    far = pyarrow.array([2**62], pyarrow.timestamp("us"))
    path = save({"source": ["a"], "target": ["b"], "at": far, "scan": [bytes(20_000_000)]})
    assert pairs(path) == [("a", "b")]
    with pytest.raises(InputError, match=r"(?s)no column 'body'.*'source', such as 'a'"):
        pairs(path, source="body")


def test_a_long_row_is_named_by_its_line(save, pairs):
    texts = ["a"] * 5 + ["a" * (MAX_ROW_CHARACTERS + 1), "a"]
    with pytest.raises(InputError, match="line 6: a row is longer"):
        pairs(save({"source": texts, "target": ["t"] * 7}))


def test_a_large_page_is_refused_by_its_header(save, pairs, monkeypatch):
    monkeypatch.setattr("beam_jobs.readers.formats.parquet.MAX_PAGE_BYTES", 100_000)
    assert len(pairs(save({"source": ["a" * 90_000], "target": ["t"]}))) == 1
    with pytest.raises(InputError, match=r"'source' has .* a page over 100,000 bytes"):
        pairs(save({"source": ["a"] * 999 + ["a" * 110_000], "target": ["t"] * 1000}))


@pytest.mark.parametrize("listed", [False, True])
def test_one_text_named_again_and_again_is_not_written_out(save, listed):
    texts = repeated("a" * 17_000_000, 60)
    column = pyarrow.ListArray.from_arrays([0, 60], texts) if listed else texts
    script = (
        "import sys, pyarrow; from beam_jobs.readers import read_sources\n"
        "try: next(read_sources(sys.argv[1]))\n"
        "except ValueError as error: print(pyarrow.default_memory_pool().max_memory(), error)"
    )
    command = [sys.executable, "-c", script, save({"source": column}, store_schema=False)]
    peak, message = subprocess.check_output(command, text=True).split(maxsplit=1)
    assert "a row is longer" in message and int(peak) < 500_000_000
