"""What the presets with a pretrained encoder score.

    python benchmarks/pretrained.py --data DATA [--out runs/pretrained] [--minutes 45] [SET]...

It goes on from runs that are already there. Training is timed, so keep the machine quiet. The
figures go into docs/results.md. For the same time from scratch, give defaults.py these minutes.
"""

import argparse
from pathlib import Path

from data_sets import TITLES
from defaults import Trained
from results_page import table, write_section

PRESETS = {"rewrite_zh": "bert-multilingual", "reuters_headline": "minilm"}


def report(run: Trained, minutes: float) -> str:
    figures = run.figures
    scores = (f"{figures[split][run.metric]:.1f}" for split in ("dev", "test"))
    counts = (f"{figures[name]:,}" for name in ("parameters", "steps"))
    header = [f"`{run.name}`", "Minutes", "Dev", f"Test {TITLES[run.metric]}"]
    line = [f"`{PRESETS[run.name]}`", f"{minutes:g}", *scores, *counts]
    return table([*header, "Parameters", "Steps"], [line])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("runs/pretrained"))
    parser.add_argument("--minutes", type=float, default=45)
    parser.add_argument("sets", nargs="*", default=list(PRESETS))
    options = parser.parse_args()
    for name in options.sets:
        run = Trained(name, options.data, options.out, options.minutes, f"--preset={PRESETS[name]}")
        write_section(f"pretrained {name}", text := report(run, options.minutes))
        print(text)


if __name__ == "__main__":
    main()
