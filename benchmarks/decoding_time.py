"""Timing decoding. As a script it serves an export as the command line does, and tells its memory.

python benchmarks/decoding_time.py EXPORT < sources.json
"""

import json
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import serving
from pipeline.cli import quiet_libraries
from serving.runtime.predictor import Predictor

SINGLES = 30


def decoding_ms(
    run: Callable[[Sequence[str]], Iterable[Any]], sources: Sequence[str], together: bool
) -> float:
    """Mean milliseconds a source, after a first call."""
    list(run(sources[:64] if together else sources[:1]))
    began = time.perf_counter()
    for part in [sources] if together else [[source] for source in sources]:
        list(run(part))
    return 1000 * (time.perf_counter() - began) / len(sources)


def latencies(predictors: Sequence[Predictor], texts: Sequence[str]) -> list[float]:
    """Each one's median milliseconds. They take turns, so that a busy moment slows all alike."""
    times: list[list[float]] = [[] for _ in predictors]
    for text in texts:
        for predictor, own in zip(predictors, times, strict=True):
            started = time.perf_counter()
            list(predictor.predict([text]))
            own.append(1000 * (time.perf_counter() - started))
    return list(map(statistics.median, times))


def peak_mib() -> float:
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    # On Linux, ru_maxrss starts at the parent's.
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 2**10


if __name__ == "__main__":
    quiet_libraries()
    predict, texts = serving.load(sys.argv[1], engine="tensorflow").predict, json.load(sys.stdin)
    one, many = decoding_ms(predict, texts[:SINGLES], False), decoding_ms(predict, texts, True)
    print(json.dumps({"one": one, "many": many, "mib": peak_mib()}))
