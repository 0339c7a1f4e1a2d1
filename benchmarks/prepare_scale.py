"""Time and memory of the prepare job as the corpus grows.

    python benchmarks/prepare_scale.py --data DATA [--pairs 100000 1000000] [-- BEAM_OPTIONS]

The corpus is DATA/reuters_headline/train.jsonl.gz over and over, with a new name in every row, so
that no pair repeats and the number of words to count keeps growing. Each size runs in a fresh
process, whose start and imports are timed too. The figures go into docs/results.md, and the exit
status is 1 if the job is too slow or too large for the goals below.
"""

import argparse
import gzip
import itertools
import json
import os
import random
import string
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from results_page import table, write_section

from beam_jobs.prepare.report import PrepareReport
from beam_jobs.readers import Row, read_pairs

PAIRS_A_SECOND = 5000
PEAK_MIB = 2048

_JOB = (
    "import sys; from beam_jobs.prepare import Data, prepare; "
    "prepare(Data(sys.argv[1]), sys.argv[2], beam_options=sys.argv[3:])"
)


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float
    """Of the largest process."""


def write_corpus(data: Path, pairs: int, path: Path) -> None:
    found = read_pairs(str(data / "reuters_headline" / "train.jsonl.gz"))
    rows = [row for row in found if isinstance(row, Row)]
    generator = random.Random(0)
    with gzip.open(path, "wt", compresslevel=1) as file:
        for row in itertools.islice(itertools.cycle(rows), pairs):
            name = "".join(generator.choices(string.ascii_uppercase, k=7))
            pair = {"source": f"{name.title()} {row.source}", "target": f"{name} {row.targets[0]}"}
            file.write(json.dumps(pair) + "\n")


def measure(corpus: Path, out: Path, beam_options: list[str]) -> Cost:
    command = [sys.executable, "-c", _JOB, str(corpus), str(out), *beam_options]
    started = time.monotonic()
    job = subprocess.Popen(command, env={"TF_CPP_MIN_LOG_LEVEL": "3", **os.environ})
    _, status, usage = os.wait4(job.pid, 0)  # its workers' usage included
    if status:
        sys.exit("The job failed.")
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--pairs", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("beam_options", nargs="*")
    options = parser.parse_args()

    costs = {}
    for pairs in sorted(options.pairs):
        with tempfile.TemporaryDirectory() as folder:
            corpus, out = Path(folder, "corpus.jsonl.gz"), Path(folder, "records")
            write_corpus(options.data, pairs, corpus)
            costs[pairs] = measure(corpus, out, options.beam_options)
            if PrepareReport.load(out).total.written != pairs:
                sys.exit("Rows were lost.")
    header = ["Pairs", "Seconds", "CPU seconds", "Pairs a second", "Largest process, MiB"]
    rows = [
        [f"{x:,.0f}" for x in (pairs, c.seconds, c.cpu_seconds, pairs / c.seconds, c.peak_mib)]
        for pairs, c in costs.items()
    ]
    write_section("prepare", table(header, rows))
    print(table(header, rows))

    rates = [pairs / cost.seconds for pairs, cost in costs.items()]
    goals = {
        f"{PAIRS_A_SECOND:,} pairs a second at the largest size": rates[-1] >= PAIRS_A_SECOND,
        "time grows no faster than the corpus": rates[-1] >= 0.9 * rates[0],
        f"under {PEAK_MIB:,} MiB a process": all(c.peak_mib < PEAK_MIB for c in costs.values()),
    }
    for goal, met in goals.items():
        print(f"{'met' if met else 'MISSED'}: {goal}")
    sys.exit(not all(goals.values()))


if __name__ == "__main__":
    main()
