"""Whether the confidence means what it says, and whether unrelated input gets a low one.

    python benchmarks/confidence.py --data FOLDER RUN [RUN ...] [--split test]

Each RUN is a finished run with no threshold, on one of the sets in FOLDER. Unrelated inputs come
from the other sets, and nothing was trained or fitted on them. The figures go into docs/results.md.
"""

import argparse
import random
import re
import string
from pathlib import Path

import environment  # noqa: F401  # isort: skip

import numpy as np
from data_sets import read, sources
from results_page import table, write_section

import keras_copy
import serving
from keras_copy.confidence.correctness import CRITERIA
from keras_copy.confidence.reliability import answered_from, reliability
from pipeline.config import read_config_file
from pipeline.exported_model import ExportedModel

PRECISIONS = (0.8, 0.95)
REAL_DECLINED = 0.05
UNRELATED_ROWS = 1000


class Judged:
    """A run's outputs for one split of its own set."""

    def __init__(self, run: Path, data: Path, split: str) -> None:
        export = ExportedModel(run / "export")
        self.name = Path(read_config_file(run / "config.yaml")["data"]["train"]).parent.name
        self.fit = keras_copy.load_model(export.keras_file).calibration
        self.predictor, rows = serving.load(export.folder), read(data / self.name, split)
        found = list(self.predictor.predict(sources(rows)))
        thresholds = map(
            export.metadata["decode"].get, ("precision", "min_confidence", "min_score")
        )
        if not self.fit.right_if or any(thresholds):
            raise SystemExit(f"{run} was not calibrated, or has a threshold. Export it again.")
        is_right = CRITERIA[self.fit.right_if].is_right
        self.right = [is_right(p.text, row["target"]) for p, row in zip(found, rows, strict=True)]
        self.confidences = [prediction.confidence for prediction in found]


def calibration(runs: list[Judged]) -> str:
    rows = []
    for run in runs:
        found = reliability(run.confidences, run.right)
        crossed = reliability(run.fit.held_out, run.fit.right)
        errors = (f"{x:.3f}" for x in (found["error"], found["noise"], crossed["error"]))
        right = f"{100 * np.mean(run.right):.1f}"
        rows.append([f"`{run.name}`", f"`{run.fit.right_if}`", right, *errors])
    header = ["Set", "Right by", "Right, %", "Calibration error", "From chance alone"]
    return table([*header, "On dev, cross-validated"], rows)


def precision(runs: list[Judged]) -> str:
    rows = []
    for run in runs:
        for wanted in PRECISIONS:
            try:
                found = answered_from(run.fit.threshold(wanted), run.confidences, run.right)
            except keras_copy.InputError:
                cells = ["none reaches it", "", ""]
            else:
                shares = (f"{100 * found[name]:.1f}" for name in ("answered", "right"))
                cells = [f"{found['min_confidence']:.3f}", *shares]
            rows.append([f"`{run.name}`", wanted, *cells])
    return table(["Set", "`decode.precision`", "Threshold", "Answered, %", "Right, %"], rows)


def unrelated(runs: list[Judged], data: Path, split: str) -> str:
    """The percentage declined, at the threshold that declines `REAL_DECLINED` of the real rows."""
    rows = []
    for title, (origin, texts) in unrelated_inputs(data, split).items():
        rows.append([title])
        for run in runs:
            if run.name == origin:
                rows[-1].append("")
                continue
            found = [p.confidence for p in run.predictor.predict(texts[:UNRELATED_ROWS])]
            declined = np.less(found, np.quantile(run.confidences, REAL_DECLINED))
            rows[-1].append(f"{100 * declined.mean():.1f}")
    return table(["Declined, %", *(f"By the `{run.name}` model" for run in runs)], rows)


def unrelated_inputs(data: Path, split: str) -> dict[str, tuple[str | None, list[str]]]:
    """By title: the set that they come from, and the texts."""
    names = ("disfl_qa", "snips_calls", "reuters_headline", "rewrite_zh")
    inputs = {f"`{name}`": (name, sources(read(data / name, split))) for name in names}
    # The commands of snips_calls have no capitals or marks, which alone could give these away.
    questions = (row["target"].lower() for row in read(data / "disfl_qa", split))
    bare = [" ".join(re.findall(r"\w+", question)) for question in questions]
    draw = random.Random(0)
    noise = [
        "".join(draw.choices(string.ascii_lowercase + " " * 5, k=draw.randint(10, 60)))
        for _ in range(UNRELATED_ROWS)
    ]
    return inputs | {
        "`disfl_qa`'s clean questions, with no capitals or marks": ("disfl_qa", bare),
        "Random letters": (None, noise),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=["test", "dev"], default="test", help="dev only prints")
    options = parser.parse_args()
    judged = [Judged(run, options.data, options.split) for run in options.runs]
    for section, markdown in [
        ("calibration", calibration(judged)),
        ("precision", precision(judged)),
        ("unrelated", unrelated(judged, options.data, options.split)),
    ]:
        if options.split == "test":
            write_section(section, markdown)
        print(markdown, end="\n\n")
