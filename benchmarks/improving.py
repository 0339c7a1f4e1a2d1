"""Whether corrections stick, and whether mislabelled rows are found.

    python benchmarks/improving.py --data FOLDER [--out runs/improving] [--seeds 3]

It calls the `keras-copy` on PATH, as a user would, and goes on from runs that are already in
`--out`. The figures go into docs/results.md.
"""

import argparse
import csv
import json
import random
import subprocess
from pathlib import Path
from typing import Any

from data_sets import Rows, file_options, int8_file, read
from results_page import table, write_section

import serving
from keras_copy.text.json_values import same_json

MISLABELLED, CHECKED = 0.03, 50
STEPS = {"addresses": 600, "snips_calls": 1500}


def run(out: Path, seed: int, *options: str) -> dict[str, Any]:
    seeds = [f"--set=train.seed={seed}", f"--set=data.seed={seed}"]
    done = subprocess.run(["keras-copy", "run", f"--out={out}", *seeds, *options], check=False)
    assert done.returncode in (0, 3)  # A model that is not blessed is scored all the same.
    return json.loads((out / "metrics.json").read_bytes())


def corrections(data: Path, out: Path, seed: int) -> list[str]:
    """A run, and one more that starts from it."""
    file, files = data / "corrections.jsonl", file_options(data)
    rows = [json.loads(line) for line in file.read_bytes().splitlines()]
    first, second = out / f"first-{seed}", out / f"second-{seed}"
    before = run(first, seed, *files)
    after = run(second, seed, *files, f"--init-from={first}", f"--must-pass={file}")

    def right(model: Path) -> int:
        found = serving.load(model).predict(row["source"] for row in rows)
        return sum(same_json(p.text, row["target"]) for p, row in zip(found, rows, strict=True))

    counts = map(right, [first, second / "export", int8_file(second)])
    return [*map(str, counts), *(f"{x['test']['json_match']:.1f}" for x in (before, after))]


def mislabel(rows: Rows, draw: random.Random) -> tuple[Rows, set[int]]:
    """Some values get another key that their tool has. Returns the changed rows' lines too."""
    targets = [json.loads(row["target"]) for row in rows]
    keys: dict[str | None, set[str]] = {}
    for target in targets:
        keys.setdefault(target.get("name"), set()).update(target.get("arguments", target))
    lines = set()
    for line, target in enumerate(targets, 1):
        fields = target.get("arguments", target)
        for key in list(fields):
            free = sorted(keys[target.get("name")] - fields.keys())
            if free and draw.random() < MISLABELLED:
                fields[draw.choice(free)] = fields.pop(key)
                lines.add(line)
    both = zip(rows, targets, strict=True)
    return [{"source": row["source"], "target": json.dumps(x)} for row, x in both], lines


def found_among_the_first(data: Path, out: Path, seed: int) -> int:
    rows, lines = mislabel(read(data, "train"), random.Random(seed))
    folder, file = out / f"{data.name}-{seed}", out / f"{data.name}-{seed}.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    options = [f"--train={file}", *file_options(data, ["dev"]), f"--steps={STEPS[data.name]}"]
    run(folder, seed, *options, "--set=export.tflite=false")
    with (folder / "to-check.csv").open(encoding="utf-8-sig", newline="") as listed:
        return sum(int(row["line"]) in lines for row in list(csv.DictReader(listed))[:CHECKED])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("runs/improving"))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    columns = [
        [
            *corrections(options.data / "addresses", options.out, seed),
            *(found_among_the_first(options.data / name, options.out, seed) for name in STEPS),
        ]
        for seed in range(options.seeds)
    ]
    titles = [
        "Of 45 corrections, right before",
        "Right after a run with `--must-pass`",
        "The same, as an int8 file",
        "Test `json_match` before",
        "Test `json_match` after",
        *(f"`{name}`: mislabelled among the first {CHECKED} to check" for name in STEPS),
    ]
    header = ["", *(f"Seed {seed}" for seed in range(options.seeds))]
    write_section("improving", markdown := table(header, zip(titles, *columns, strict=True)))
    print(markdown)
