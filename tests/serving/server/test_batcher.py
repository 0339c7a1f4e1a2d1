import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from grpc import StatusCode

from serving.runtime.waiting import Requester
from serving.server.batcher import SHORT_TOKENS, Batcher
from serving.server.refusal import Refusal

LONG = "w " * (SHORT_TOKENS + 1)


class Model:
    """Splits texts into padded words, and holds a batch that says "hold" until released."""

    def __init__(self):
        self.batches, self.release = [], threading.Event()

    def run(self, signature, inputs):
        texts = [text.decode() for text in inputs["source"]]
        self.batches.append(texts)
        if any("hold" in text for text in texts):
            self.release.wait()
        if "poison" in texts:
            raise ValueError("poison")
        rows = [text.encode().split() for text in texts]
        width = max(map(len, rows), default=0)
        return {"words": np.array([row + [b""] * (width - len(row)) for row in rows], object)}


class Bench:
    def __init__(self, pool, eventually):
        self.pool, self.eventually = pool, eventually
        self.model, self.batcher = Model(), Batcher(batch_rows=4, batch_tokens=600)

    def ask(self, *texts, signature="s", **caller):
        inputs = {"source": np.array([text.encode() for text in texts], object)}
        words = self.batcher.run(self.model, signature, inputs, Requester(**caller))["words"]
        return [b" ".join(row).decode().strip() for row in words]

    def hold(self, text="hold"):
        self.pool.submit(self.ask, text)
        self.eventually(lambda: self.model.batches)

    def queued(self):
        return sum(len(lane._queue) for lane in self.batcher._lanes)

    def queue(self, *texts, **options):
        before = self.queued()
        future = self.pool.submit(self.ask, *texts, **options)
        self.eventually(lambda: self.queued() > before)
        return future


@pytest.fixture
def bench(eventually):
    with ThreadPoolExecutor(16) as pool:
        bench = Bench(pool, eventually)
        yield bench
        bench.model.release.set()
    bench.batcher.close()


def test_what_arrives_during_a_batch_is_the_next_one(bench):
    bench.hold()
    futures = [bench.queue(text) for text in "abcde"]
    futures.append(bench.queue("f", signature="other"))
    bench.model.release.set()
    assert [future.result() for future in futures] == [[text] for text in "abcdef"]
    assert bench.model.batches[1:] == [list("abcd"), ["e"], ["f"]]


def test_short_rows_pass_a_long_one(bench):
    bench.hold("hold " + LONG)
    assert bench.ask("a b") == ["a b"]
    assert not bench.model.release.is_set()


def test_a_large_request_is_split_by_tokens_and_comes_back_in_order(bench):
    lengths = np.random.default_rng(0).choice([1, 2, 9, 100, 250, 700], 40)
    texts = [" ".join([f"w{i}"] * length) for i, length in enumerate(lengths)]
    assert bench.ask(*texts) == texts
    for batch in bench.model.batches:
        padded = len(batch) * max(len(text.split()) for text in batch)
        assert len(batch) == 1 or (len(batch) <= 4 and padded <= 600)


def test_a_large_request_takes_turns_with_others(bench):
    bench.hold()
    futures = [bench.queue(*"abcdefgh"), bench.queue(*"wxyz")]
    bench.model.release.set()
    assert [len(future.result()) for future in futures] == [8, 4]
    assert bench.model.batches[1:] == [list("abcd"), list("wxyz"), list("efgh")]


def test_a_reply_is_not_padded_past_the_limit(bench, monkeypatch):
    monkeypatch.setattr("serving.server.batcher.MAX_REPLY_VALUES", 1000)
    wide = " ".join("w" * 200)
    assert bench.ask(wide, *"abcd") == [wide, *"abcd"]
    with pytest.raises(Refusal, match="at 200 for each row"):
        bench.ask(*"abcde", wide)
    assert bench.model.batches == [[wide], list("abcd"), [wide]]


def test_a_failing_request_fails_no_neighbour(bench):
    bench.hold()
    first, bad, last = (bench.queue(text) for text in ("a", "poison", "b"))
    bench.model.release.set()
    assert (first.result(), last.result()) == (["a"], ["b"])
    assert bad.exception().code == StatusCode.INTERNAL


def test_work_that_nobody_awaits_is_never_run(bench):
    bench.hold()
    with pytest.raises(Refusal) as late:
        bench.ask("late", deadline=time.monotonic() + 0.01)
    gone = bench.queue("gone", connected=lambda: False)
    bench.model.release.set()
    assert late.value.code == gone.exception().code == StatusCode.DEADLINE_EXCEEDED
    assert bench.ask("a") == ["a"]
    assert bench.model.batches == [["hold"], ["a"]]
