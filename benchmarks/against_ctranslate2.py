"""Decoding speed against CTranslate2 on a Transformer of our size, both sides in one run.

    pip install ctranslate2
    python benchmarks/against_ctranslate2.py --data DATA RUN [RUN ...]

Each RUN is a finished run, in a folder that is named after its data set. Keep the machine quiet.
The figures go into docs/results.md.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import environment  # noqa: F401  # isort: skip

import numpy as np
from data_sets import int8_file, read, sources
from peer.ctranslate import Translator
from results_page import table, write_section

import serving
from keras_copy.hardware import cores
from keras_copy.text.tokens.patterns import tokenize

ROWS, TURNS, BEAMS = 300, 5, (4, 1)


def milliseconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - started)


def in_turn(sides: Sequence[Callable[[int], object]], count: int) -> list[float]:
    """Each side's median over `count` calls. The sides take turns at making all of them, and a
    call's quickest turn counts, since noise only ever adds time."""
    times = np.zeros([TURNS, len(sides), count])
    for turn in times:
        for side, own in zip(sides, turn, strict=True):
            time.sleep(0.5)  # The last side's idle threads spin for a while.
            own[:] = [milliseconds(partial(side, index)) for index in range(count)]
    return np.median(times.min(0), 1).tolist()


def speeds(run: Path, data: Path, folder: Path) -> list[list[str]]:
    rows = read(data / run.name, "test")[:ROWS]
    texts, lengths = sources(rows), [len(tokenize(row["target"])) for row in rows]
    tokens, peer = [*map(tokenize, texts)], Translator(folder, cores())
    device = serving.load(int8_file(run))
    saved = serving.load(run / "export", engine="tensorflow")

    together = [
        *(lambda _, b=b: peer.many(tokens, round(statistics.mean(lengths)), b) for b in BEAMS),
        lambda _: list(device.predict(texts)),
        lambda _: list(saved.predict(texts)),
    ]
    alone = [
        *(lambda index, b=b: peer.one(tokens[index], lengths[index], b) for b in BEAMS),
        lambda index: next(device.predict([texts[index]])),
        lambda index: next(saved.predict([texts[index]])),
    ]
    for side in together:
        side(0)
    found = {
        "one sentence": in_turn(alone, len(texts)),
        "in batches": [total / len(texts) for total in in_turn(together, 1)],
    }
    return [
        [f"`{run.name}`, {way}", *map("{:.2f}".format, times), f"{times[0] / min(times[2:]):.2f}×"]
        for way, times in found.items()
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--section", default="ctranslate2", help="the table in docs/results.md")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        times = [row for run in options.runs for row in speeds(run, options.data, Path(scratch))]
    header = [
        "ms a sentence",
        "CTranslate2",
        "Its beam 1",
        "Our int8 TFLite",
        "Our SavedModel",
        "Our speed",
    ]
    write_section(options.section, markdown := table(header, times))
    print(markdown)
