"""A pretrained encoder against the default model from scratch, in the same time.

    python benchmarks/pretrained.py --data DATA [--minutes 45] [--side-by-side] [SET]...

It goes on from runs that are already under --out. Training is timed, so keep the machine quiet.
The figures go into docs/results.md. The exit status is 1 if a gain is below `LEAST_GAIN`, or a
score below its `LEAST_SCORE`.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

from data_sets import TITLES
from defaults import Trained
from results_page import table, write_section
from side_by_side import on_each_core

from pipeline import metrics

PRESETS = {"rewrite_zh": "bert-multilingual", "reuters_headline": "minilm"}
LEAST_GAIN, LEAST_SCORE = 3, {"rewrite_zh": 69}


def train(data: Path, out: Path, minutes: float, name: str, preset: str | None) -> Trained:
    options = [f"--preset={preset}"] if preset else []
    return Trained(name, data, out / (preset or "scratch"), minutes, *options)


def line(title: str, run: Trained) -> list[str]:
    figures = run.figures
    counts = figures["parameters"], figures["steps"]
    scores = (figures[split][run.metric] for split in ("dev", "test"))
    return [title, *map("{:.1f}".format, scores), *map("{:,}".format, counts)]


def report(scratch: Trained, bert: Trained, minutes: float) -> bool:
    """Write a set's section, and tell whether the gain and the score are high enough."""
    name, metric = bert.name, bert.metric
    targets = [[row["target"]] for row in bert.rows]
    gain = metrics.paired_bootstrap(
        *(metrics.row_scores(run.outputs, targets)[metric] for run in (bert, scratch))
    )
    header = [f"`{name}`, {minutes:g} minutes", "Dev", f"Test {TITLES[metric]}"]
    rows = [line("From scratch", scratch), line(f"`{PRESETS[name]}`", bert)]
    text = (
        f"{table([*header, 'Parameters', 'Steps'], rows)}\n\nThe gain on test is {gain.mean:+.1f}, "
        f"with a 95% interval of {gain.low:+.1f} to {gain.high:+.1f}."
    )
    write_section(f"pretrained {name}", text)
    print(text)
    return gain.mean >= LEAST_GAIN and bert.figures["test"][metric] >= LEAST_SCORE.get(name, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("runs/pretrained"))
    parser.add_argument("--minutes", type=float, default=45)
    parser.add_argument("--side-by-side", action="store_true", help="one core for each model")
    parser.add_argument("sets", nargs="*", default=list(PRESETS))
    options = parser.parse_args()
    each = partial(train, options.data, options.out, options.minutes)
    apply = on_each_core if options.side_by_side else map
    met = []
    for name in options.sets:
        scratch, bert = apply(partial(each, name), [None, PRESETS[name]])
        met.append(report(scratch, bert, options.minutes))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
