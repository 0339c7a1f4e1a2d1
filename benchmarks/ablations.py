"""What each part of the recipe is worth on dev, by a Plackett-Burman design.

    python benchmarks/ablations.py --data DATA [SET]...

Each of twelve runs makes half of the changes, so an effect is the mean of six runs less that of the
six others. They train on a sample for about as many epochs as ten minutes give on a whole set.
"""

import argparse
import random
from functools import partial
from pathlib import Path

import environment  # noqa: F401  # isort: skip

import numpy as np
from data_sets import METRICS, TITLES, read, score
from results_page import table, write_section
from side_by_side import on_each_core
from trial import Trial

from pipeline.config import RunConfig, parse_overrides

ROWS, STEPS = 3000, 500
CHANGES = {
    "No token features": "model.token_features=false",
    "No match features": "model.match_features=false",
    "No features of pairs, nor reading of repeats": "model.repeats=false",
    "No side tasks": "model.selection_loss=0 model.language_loss=0",
    "No hiding of words": "model.hide=0",
    "Swapping a fifth of the names": "model.swap=0.2",
    "No label smoothing": "train.label_smoothing=0",
    "A constant learning rate": "train.decay_from=1",
    "No weight averaging": "train.average_weights=false",
    "A plain head and no feed-forward layer": "model.head_activation=tanh "
    "model.head_reads_input=false model.feed_forward=false",
    "Nothing, which shows the noise": "",
}
_FIRST = [1, 1, 0, 1, 1, 1, 0, 0, 0, 1, 0]
DESIGN = np.array([[0] * len(_FIRST), *(np.roll(_FIRST, n) for n in range(len(_FIRST)))], bool)


def run(data: Path, name: str, number: int) -> float:
    train, dev = random.Random(0).sample(read(data / name, "train"), ROWS), read(data / name, "dev")
    made = " ".join(x for x, on in zip(CHANGES.values(), DESIGN[number], strict=True) if on)
    base = {"train": {"steps": STEPS, "seed": number}}
    trial = Trial(train, dev, base, parse_overrides(made.split(), RunConfig)).train()
    result = score(name, trial.predict(dev), dev)
    print(f"{name} {result:.2f} {made}", flush=True)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("sets", nargs="*", default=["reuters_headline"])
    options = parser.parse_args()
    columns = []
    for name in options.sets:
        scores = np.array(on_each_core(partial(run, options.data, name), range(len(DESIGN))))
        effects = [scores[on].mean() - scores[~on].mean() for on in DESIGN.T]
        columns.append([f"{scores[0]:.1f}", *(f"{effect:+.1f}" for effect in effects)])
    header = ["Change", *(f"`{name}`, {TITLES[METRICS[name]]}" for name in options.sets)]
    report = table(header, zip(["The score with no change", *CHANGES], *columns, strict=True))
    write_section("ablations", report)
    print(report)


if __name__ == "__main__":
    main()
