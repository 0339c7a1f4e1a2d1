"""The Pointer Network on its paper's tasks. Every row writes its section of docs/papers.md.

    python benchmarks/point_papers.py {hull,delaunay,tsp} [--data FOLDER] [--out runs/points]

Each trains the preset of its name on generated sets, and scores the export on others. `tsp` needs
`--data`, with ptrnet/tsp20_test.txt, ptrnet/tsp50_test.txt and TSPLIB's files in tsplib/raw.
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from results_page import PAPERS, table, write_section

import serving
from keras_copy.errors import InputError
from keras_copy.tasks.points.model import build_point_model
from pipeline.config import load_config, read_preset
from pipeline.run_folder.run import Run
from pipeline.stages.runner import run_stages
from pipeline.tasks.points import scores as point_scores
from pipeline.tasks.points import solved_sets as point_sets
from pipeline.tasks.points.files import Instance, format_line, read_instances

SETS = 100_000
STEPS = {"hull": 1000, "delaunay": 1000, "tsp": 2000}
CONTROL_SETS = 100


class Trial:
    """A trained export, and the same architecture with untrained weights."""

    def __init__(self, task: str, folder: Path) -> None:
        self.task, file = task, folder / f"{task}.txt"
        folder.mkdir(parents=True, exist_ok=True)
        began = time.monotonic()
        sets = point_sets.generate(task, SETS, point_sets.PAPER_SIZES[task], seed=0)
        file.write_text("".join(f"{format_line(instance)}\n" for instance in sets))
        generating = time.monotonic() - began
        budget = {"steps": STEPS[task], "validations": 4}
        layer = {"data": {"train": str(file)}, "train": budget, "export": {"tflite": False}}
        run = Run(folder / task, config := load_config(read_preset(task), layer))
        run_stages(run, ["prepare", "train", "export"])
        fresh = build_point_model(task, config.points, config.model)
        control = folder / f"{task}-untrained"
        serving.export_saved_model(fresh, control, config.decode, run.task.limits(config))
        self.trained, self.untrained = serving.load(run.candidate.folder), serving.load(control)
        result = run.finished("train").result
        low, high = point_sets.PAPER_SIZES[task]
        self.method = (
            f"Preset `{task}`, {result['parameters']:,} parameters, beam {config.decode.beams}: "
            f"{result['steps']:,} steps in {result['seconds'] / 60:.1f} minutes on {SETS:,} sets "
            f"of {low} to {high} points, which took {generating:.0f} s to generate."
        )

    def score(self, sets: Sequence[Instance], control: bool = False) -> dict[str, float]:
        sets = sets[:CONTROL_SETS] if control else sets
        return point_scores.score(
            self.task, solve(self.untrained if control else self.trained, sets), sets
        )

    def unseen(self, size: int, count: int) -> list[Instance]:
        return list(point_sets.generate(self.task, count, (size, size), seed=size))


def solve(predictor: Any, sets: Sequence[Instance]) -> list[list[int]]:
    return [indices for indices, _ in predictor.predict_points(one.points for one in sets)]


def hull(trial: Trial, data: Path) -> str:
    rows = []
    for size, count, paper in [
        (5, 2000, 92.0),
        (10, 2000, 87.0),
        (50, 1000, 69.6),
        (100, 300, 50.3),
        (500, 50, 1.3),
    ]:
        sets = trial.unseen(size, count)
        found = trial.score(sets)
        area = f"{found['area']:.1f}" if found["simple"] >= 99 else "over 1% cross themselves"
        # Untrained weights wander through every point, which takes minutes on large sets.
        control = f"{trial.score(sets, True)['accuracy']:.1f}" if size <= 50 else ""
        rows.append([size, f"{count:,}", f"{found['accuracy']:.1f}", paper, control, area])
    return table(["Points", "Sets", "Accuracy", "Paper", "Untrained", "Area"], rows)


def delaunay(trial: Trial, data: Path) -> str:
    rows = []
    for size, paper, paper_coverage in [(5, 80.7, 93.0), (10, 22.6, 81.3)]:
        sets = trial.unseen(size, 1000)
        found, control = trial.score(sets), f"{trial.score(sets, True)['accuracy']:.1f}"
        accuracy, coverage = (f"{found[name]:.1f}" for name in ("accuracy", "coverage"))
        rows.append([size, "1,000", accuracy, paper, control, coverage, paper_coverage])
    header = ["Points", "Sets", "Accuracy", "Paper", "Untrained"]
    return table([*header, "Coverage", "Paper's coverage"], rows)


def tsp(trial: Trial, data: Path) -> str:
    groups = [
        (f"{size} random", list(read_instances(data / f"ptrnet/tsp{size}_test.txt")), paper)
        for size, paper in [(20, "1.3"), (50, "32.3")]
    ]
    library = _tsplib(data / "tsplib/raw")
    sizes = [len(instance.points) for instance in library]
    groups.append((f"TSPLIB, {min(sizes)} to {max(sizes)}", library, ""))
    rows = []
    for name, sets, paper in groups:
        tours = [solve(trial.trained, sets), [point_sets.nearest_neighbour(s.points) for s in sets]]
        tours.append(solve(trial.untrained, sets[:CONTROL_SETS]))
        gaps = [point_scores.row_scores("tsp", one, sets[: len(one)])["gap"] for one in tours]
        own, nearest, control = (f"{np.mean(gap):.2f}" for gap in gaps)
        rows.append([name, len(sets), own, paper, nearest, control])
    return table(["Cities", "Sets", "Mean gap, %", "Paper", "Nearest neighbour", "Untrained"], rows)


def _tsplib(folder: Path) -> list[Instance]:
    """The EUC_2D instances that come with an optimal tour."""
    files = [file for file in sorted(folder.glob("*.tsp")) if "EUC_2D" in file.read_text()]
    found = [one for file in files for one in read_instances(file) if one.indices]
    if not found:
        raise InputError(f"{folder} has no EUC_2D instance with an .opt.tour beside it.")
    return found


ROWS = {row.__name__: row for row in (hull, delaunay, tsp)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", choices=ROWS)
    parser.add_argument("--data", type=Path, default=Path("data"), help="folder of the data sets")
    parser.add_argument("--out", type=Path, default=Path("runs/points"), help="for sets and runs")
    arguments = parser.parse_args()
    for name in arguments.rows:
        trial = Trial(name, arguments.out)
        markdown = f"{trial.method}\n\n{ROWS[name](trial, arguments.data)}"
        write_section(name, markdown, PAPERS)
        print(markdown, flush=True)
