"""Writing a file, and reading its pairs."""

import json

import pyarrow
import pyarrow.parquet
import pytest

from beam_jobs.readers import (
    ReadSettings,
    Row,
    read_pairs,
)


@pytest.fixture
def write(tmp_path):
    """Write text, bytes, or a list of rows in the format that the name ends with."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list) and name.endswith(".parquet"):
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(content), path)
            return str(path)
        if isinstance(content, list):
            lines = "".join(json.dumps(row) + "\n" for row in content)
            content = json.dumps(content, indent=1) if name.endswith(".json") else lines
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture(scope="session")
def pairs():
    """Read a file as tuples of a source and its targets, with rejects as they are."""

    def pairs(path, **options):
        rows = read_pairs(str(path), ReadSettings(**options))
        return [(row.source, *row.targets) if isinstance(row, Row) else row for row in rows]

    return pairs
