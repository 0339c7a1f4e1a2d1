import json
import random
from types import SimpleNamespace

import pytest

from tests.s3_server import bucket, s3_server  # noqa: F401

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


def cut_small(monkeypatch):
    monkeypatch.setattr("beam_jobs.prepare.shuffle.SHARD_CHARACTERS", 20_000)
    monkeypatch.setattr("beam_jobs.prepare.shuffle.SPILL_CHARACTERS", 30_000)


@pytest.fixture
def small_shards(monkeypatch):
    cut_small(monkeypatch)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory, make_rows, write_rows):
    """Three files, and what prepare makes of them in one process, for every runner to equal."""
    from beam_jobs.prepare import Data, prepare

    folder, rows = tmp_path_factory.mktemp("corpus"), make_rows(1500)
    for n in range(3):
        write_rows(folder / f"rows-{n}.jsonl", [*rows[500 * n : 500 * (n + 1)], {"source": ""}])
    pattern, out = str(folder / "rows-*.jsonl"), folder / "records"
    with pytest.MonkeyPatch.context() as monkeypatch:
        cut_small(monkeypatch)
        monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("used the network"))
        report = prepare(Data(pattern), out, beam_options=["--direct_num_workers=1"])
    return SimpleNamespace(folder=folder, pattern=pattern, rows=rows, records=out, report=report)
