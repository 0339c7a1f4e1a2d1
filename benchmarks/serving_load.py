"""Latency, throughput and endurance of the embedded server, on rows of mixed lengths.

    python benchmarks/serving_load.py RUN --input test.jsonl.gz [--requests 50000] [--write]

The server is a `keras-copy serve` process. The callers are threads of this one, share the same
cores, send one row a request and never retry. Exits with status 1 if a request is lost.
"""

import argparse
import itertools
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from results_page import table, write_section

from pipeline.tasks.sources import read_texts
from serving.client import Client, ServerError
from serving.loading import open_folder
from serving.protocol import DEFAULT_SIGNATURE
from serving.repository import resolve

CALLERS = 32
LONG_EVERY, LONG_PARTS = 20, 8  # One row in 20 is eight rows joined.
BAD_EVERY = 100
COMMAND = [sys.executable, "-m", "pipeline.cli"]

Row = dict[str, np.ndarray]
Check = tuple[str, str]  # What was measured, and the result.


def mixed_rows(texts: Sequence[str], count: int) -> list[Row]:
    chance = random.Random(0)
    parts = (LONG_PARTS if is_long(i) else 1 for i in range(count))
    joined = (" ".join(chance.choices(texts, k=k)) for k in parts)
    return [{"source": np.array([text.encode()], object)} for text in joined]


def is_long(number: int) -> bool:
    return number % LONG_EVERY == LONG_EVERY - 1


def publish(export: Path, repository: Path, number: int, corrupt: bool = False) -> None:
    incoming = shutil.copytree(export, repository / "incoming")
    if corrupt:
        for file in (*incoming.glob("variables/*.data-*"), *incoming.glob("*/model.tflite")):
            os.truncate(file, file.stat().st_size // 2)
    incoming.rename(repository / str(number))


@contextmanager
def serving(repository: Path, engine: str) -> Iterator[tuple[Client, psutil.Process]]:
    command = [*COMMAND, "serve", str(repository), "--port=0", "--rest-port=0", "--engine", engine]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            with Client(process.stdout.readline().split()[1], retries=0) as client:
                yield client, psutil.Process(process.pid)
        finally:
            process.terminate()


def timed(function: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    return 1000 * (time.perf_counter() - start)


def compare_with_in_process(
    client: Client, export: Path, engine: str, rows: Sequence[Row]
) -> tuple[list[bytes], Check]:
    """Time each row both ways in turn, so that a noisy moment hits both alike."""
    model = open_folder(export, engine)
    answers = [model.run(DEFAULT_SIGNATURE, row)["text"][0] for row in rows]
    times = [[timed(way.run, DEFAULT_SIGNATURE, row) for way in (model, client)] for row in rows]
    local, remote = np.array(times).T
    extra = np.median(remote - local)
    measured = f"{extra:+.2f} ms on {np.median(local):.1f} ms"
    return answers, ("One caller's median wait over in-process", measured)


def load(
    client: Client, rows: Sequence[Row], callers: int, seconds: float
) -> tuple[float, list[object]]:
    """Requests a second, and a line of the latency table."""
    numbers, start = itertools.count(), time.perf_counter()
    latencies: dict[bool, list[float]] = {False: [], True: []}

    def call(_: int) -> None:
        while time.perf_counter() < start + seconds:
            i = next(numbers) % len(rows)
            latencies[is_long(i)].append(timed(client.run, DEFAULT_SIGNATURE, rows[i]))

    with ThreadPoolExecutor(callers) as pool:
        list(pool.map(call, range(callers)))
    short, long = latencies.values()
    rate = (len(short) + len(long)) / (time.perf_counter() - start)
    spreads = (np.percentile(times, [50, 99]) for times in (short + long, short, long))
    return rate, [callers, f"{rate:.0f}", *(f"{p50:.0f} / {p99:.0f}" for p50, p99 in spreads)]


def endure(
    client: Client,
    server: psutil.Process,
    repository: Path,
    rows: Sequence[Row],
    answers: Sequence[bytes],
    requests: int,
) -> tuple[int, list[Check]]:
    """Counts lost requests. Of ten rounds, the third brings a new version, the fifth a bad one."""
    bad = [("none", rows[0]), (DEFAULT_SIGNATURE, {"source": np.zeros(1, np.float32)})]

    def call(number: int) -> str:
        refuse, i = number % BAD_EVERY == 0, number % len(rows)
        request = bad[number // BAD_EVERY % len(bad)] if refuse else (DEFAULT_SIGNATURE, rows[i])
        try:
            text = client.run(*request)["text"][0]
        except ServerError as error:
            rightly = refuse and error.code.name in ("FAILED_PRECONDITION", "INVALID_ARGUMENT")
            return "refused" if rightly else "lost"
        return "lost" if refuse else "same" if text == answers[i] else "different"

    outcomes: Counter[str] = Counter()
    memory = []
    with ThreadPoolExecutor(CALLERS) as pool:
        for tenth in range(10):
            results = pool.map(call, range(tenth * requests // 10, (tenth + 1) * requests // 10))
            if tenth in (2, 4):
                publish(repository / "1", repository, 1 + tenth // 2, corrupt=tenth == 4)
            outcomes.update(results)
            memory.append(server.memory_info().rss / 2**20)
            print(f"{outcomes.total()} requests, {memory[-1]:.0f} MiB", file=sys.stderr)
    with Client(client.server, version=2) as swapped:
        swapped.wait(0)  # Raises if the swap never happened.
    lost = outcomes["lost"]
    return lost, [
        (
            f"Lost of {requests:,} requests, with a swap, a corrupt version and bad requests",
            f"{lost} ({outcomes['refused']} bad ones refused)",
        ),
        ("Texts that differ from in-process", str(outcomes["different"])),
        (
            "Memory after 20% (before the swap), 60% and all of them",
            f"{memory[1]:.0f}, {memory[5]:.0f}, {memory[9]:.0f} MiB",
        ),
    ]


def time_command(name: str, *arguments: str) -> Check:
    command = [*COMMAND, name, *arguments, "a text"]
    times = [timed(subprocess.check_output, command) / 1000 for _ in range(3)]
    return f"`keras-copy {name}`, start to end", f"{np.median(times):.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model", help="a text model's run folder or SavedModel")
    parser.add_argument("--input", required=True, help="a file of texts like its training data")
    parser.add_argument("--rows", type=int, default=400, help="distinct rows to send")
    parser.add_argument("--seconds", type=float, default=30, help="for each number of callers")
    parser.add_argument("--requests", type=int, default=50_000, help="for endurance; 0 skips it")
    parser.add_argument("--engine", default="auto", help="as for `keras-copy serve`")
    parser.add_argument("--write", action="store_true", help="update docs/results.md")
    options = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

    export = resolve(options.model)
    with tempfile.TemporaryDirectory() as folder:
        publish(export, repository := Path(folder), 1)
        started = time.perf_counter()
        with serving(repository, options.engine) as (client, server):
            next(client.predict(["a text"]))
            first = "From its start to its first answer", f"{time.perf_counter() - started:.1f} s"
            texts = list(read_texts(None, options.input, None, client.about.get("read")))
            rows = mixed_rows(texts, options.rows)
            answers, overhead = compare_with_in_process(client, export, options.engine, rows)
            (one, alone), (many, crowd) = (
                load(client, rows, callers, options.seconds) for callers in (1, CALLERS)
            )
            gain = f"Throughput of {CALLERS} callers over one", f"{many / one:.1f}×"
            query = time_command("query", "--server", client.server)
            predict = time_command("predict", str(export), "--engine", options.engine)
            lost, checks = 0, [gain, overhead, first, query, predict]
            if options.requests:
                lost, more = endure(client, server, repository, rows, answers, options.requests)
                checks += more

    header = ["Callers", "Requests/s", "Median / p99 ms", "Short rows", "Long rows"]
    report = f"{table(header, [alone, crowd])}\n\n{table(['Check', 'Measured'], checks)}"
    print(report)
    if options.write:
        write_section(f"serving {options.engine}", report)
    sys.exit(1 if lost else 0)


if __name__ == "__main__":
    main()
