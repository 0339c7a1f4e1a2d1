"""All the heads on four sets after the same steps, by `keras-copy compare`.

python benchmarks/heads.py --data DATA [--out runs/heads] [--steps 400]
"""

import argparse
import json
import subprocess
from functools import partial
from pathlib import Path

from data_sets import METRICS, TITLES, file_options
from results_page import PAPERS, table, write_section
from side_by_side import on_each_core

SETS = ("rewrite_zh", "reuters_headline", "webnlg", "csl_title")


def compare(data: Path, out: Path, steps: int, name: str) -> dict[str, float]:
    command = ["keras-copy", "compare", *file_options(data / name), f"--out={out / name}", "--json"]
    command += ["--preset=small", f"--steps={steps}", "--set=train.validations=1"]
    result = json.loads(subprocess.check_output([*command, "--set=evaluate.dev_rows=100"]))
    return {row["variant"]: row["scores"][METRICS[name]][0] for row in result["splits"]["test"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("runs/heads"))
    parser.add_argument("--steps", type=int, default=400)
    options = parser.parse_args()
    columns = on_each_core(partial(compare, options.data, options.out, options.steps), SETS)
    header = ["Head", *(f"`{name}`, {TITLES[METRICS[name]]}" for name in SETS)]
    rows = [[f"`{head}`", *(f"{column[head]:.1f}" for column in columns)] for head in columns[0]]
    write_section("heads", report := table(header, rows), PAPERS)
    print(report)


if __name__ == "__main__":
    main()
