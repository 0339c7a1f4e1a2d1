"""Whether `span` is as good as `pointer-generator`, on dev rows, with much data and with little.

    python benchmarks/span_default.py --data DATA

The figures go into docs/results.md.
"""

import argparse
import random
from pathlib import Path

import environment  # noqa: F401  # isort: skip

from data_sets import METRICS, TITLES, read, score
from results_page import table, write_section
from trial import Trial

SETS = ("rewrite_zh", "reuters_headline", "webnlg")
MECHANISMS = ("pointer-generator", "span")
STEPS = {None: 400, 200: 120}
"""By the number of training rows."""


def dev_score(data: Path, name: str, mechanism: str, count: int | None) -> str:
    train, dev = read(data / name, "train"), read(data / name, "dev")
    train = random.Random(0).sample(train, len(train))[:count]
    settings = {"model": {"mechanism": mechanism}, "vocabulary": {"lossless": True}}
    trial = Trial(train, dev[:64], settings).train(steps=STEPS[count], validations=1)
    found = f"{score(name, trial.predict(dev), dev):.1f}"
    print(name, mechanism, count, found, trial.cost, flush=True)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    rows = [
        [
            f"`{name}`, {TITLES[METRICS[name]]}",
            *(" / ".join(dev_score(data, name, m, count) for m in MECHANISMS) for count in STEPS),
        ]
        for name in SETS
    ]
    markdown = table(["Dev set", "All rows, 400 steps", "200 rows, 120 steps"], rows)
    write_section("span-default", markdown)
    print(markdown)
