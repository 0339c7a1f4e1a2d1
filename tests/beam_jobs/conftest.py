import json
import random

import pytest

WORDS = "send book call pay the a to for today tomorrow room table ticket please now".split()  # noqa: SIM905


@pytest.fixture(scope="session")
def make_rows():
    """Rows that each have a name of their own, which only copying can write."""

    def make_rows(count, start=0):
        rows = []
        for number in range(start, start + count):
            words = random.Random(number).choices(WORDS, k=8)
            name = "zq" + "".join("abcdefghij"[int(digit)] for digit in str(number))
            source, target = " ".join([name, *words]), f"Done {words[0]} {name}"
            rows.append({"id": str(number), "source": source, "target": target})
        return rows

    return make_rows


@pytest.fixture(scope="session")
def write_rows():
    def write_rows(path, rows):
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return str(path)

    return write_rows


@pytest.fixture(scope="session")
def contents():
    return lambda folder: {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr("beam_jobs.prepare.shuffle.SHARD_CHARACTERS", 20_000)
