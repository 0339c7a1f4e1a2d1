"""What 200 pairs give: alone, with unlabelled text, and with a teacher too.

    python benchmarks/few_pairs.py --data DATA [--sets snips_calls ...] [--seeds 3] [--minutes 10]

It calls the `keras-copy` on PATH, as a user would, and goes on from runs that are already in
`--out`. Training is timed, so keep the machine quiet. The figures go into docs/results.md.
"""

import argparse
import json
import random
import statistics
import subprocess
from pathlib import Path

from data_sets import METRICS, TITLES, Rows, read
from results_page import table, write_section

SETS = ("reuters_headline", "disfl_qa", "rewrite_zh")
PAIRS, DEV_ROWS = 200, 50
COLUMNS = {
    "alone": "Pairs alone",
    "unlabelled": "With unlabelled text",
    "minilm": "With `--teacher minilm` too",
}


def write_files(data: Path, folder: Path) -> Rows:
    """A sample of the pairs, which it returns, one of the dev rows, and the other sources."""
    train, dev = (read(data, split) for split in ("train", "dev"))
    train, dev = (random.Random(0).sample(rows, len(rows)) for rows in (train, dev))
    unlabelled = [{"source": row["source"]} for row in train[PAIRS:]]
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in [("train", train[:PAIRS]), ("dev", dev[:DEV_ROWS]), ("more", unlabelled)]:
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return train[:PAIRS]


def measure(data: Path, folder: Path, column: str, seed: int, minutes: float) -> float:
    out = folder / f"{column}-{seed}"
    options = [f"--{split}={folder / split}.jsonl" for split in ("train", "dev")]
    options += [f"--test={data}/test.jsonl.gz", f"--out={out}", f"--minutes={minutes}"]
    options += [f"--set=train.seed={seed}", f"--set=data.seed={seed}"]
    options += [f"--unlabelled={folder}/more.jsonl"] * (column != "alone")
    options += ["--preset=edit"] * (data.name == "disfl_qa")
    options += ["--teacher=minilm"] * (column == "minilm")
    subprocess.run(["keras-copy", "run", *options], check=True)
    return json.loads((out / "metrics.json").read_bytes())["test"][METRICS[data.name]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("runs/few-pairs"))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--columns", nargs="+", choices=COLUMNS, default=list(COLUMNS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--minutes", type=float, default=10)
    options, rows = parser.parse_args(), []
    for name in options.sets:
        data, folder = options.data / name, options.out / name
        write_files(data, folder)
        rows.append([f"`{name}`, {TITLES[METRICS[name]]}"])
        for column in options.columns:
            if (name, column) == ("rewrite_zh", "minilm"):  # It reads only English.
                rows[-1].append("")
                continue
            found = [
                measure(data, folder, column, x, options.minutes) for x in range(options.seeds)
            ]
            rows[-1].append(f"{statistics.mean(found):.1f}")
    write_section(
        "few-pairs", markdown := table(["Test set", *map(COLUMNS.get, options.columns)], rows)
    )
    print(markdown)
