"""What `keras-copy run` gives with no config: quality, the device files, and grounding.

    python benchmarks/defaults.py --data FOLDER [--out runs/defaults] [--minutes 10]

It calls the `keras-copy` on PATH, as a user would, and goes on from runs that are already there.
Training is timed, so keep the machine quiet. The figures go into docs/results.md.
"""

import argparse
import json
import subprocess
from collections.abc import Sequence
from functools import cached_property
from itertools import compress, zip_longest
from pathlib import Path
from typing import Any

import sacrebleu
from data_sets import METRICS, TITLES, file_options, int8_file, read, references, score, sources
from decoding_time import latencies
from results_page import table, write_section

import serving
from pipeline.evaluation.faithfulness import numbers

SETS = ("rewrite_zh", "reuters_headline", "webnlg", "nl2bash")
TIMED_ROWS = 200


def call(*arguments: object) -> list[Any]:
    """A command's lines of JSON."""
    output = subprocess.check_output(["keras-copy", *map(str, arguments), "--json"])
    return [json.loads(line) for line in output.splitlines()]


class Trained:
    """A finished run and its test rows."""

    def __init__(self, name: str, data: Path, out: Path, minutes: float, *options: str) -> None:
        self.folder, self.test = out / name, data / name / "test.jsonl.gz"
        self.name, self.metric, self.rows = name, METRICS[name], read(data / name, "test")
        files = file_options(data / name)
        command = ["keras-copy", "run", *files, f"--out={self.folder}", f"--minutes={minutes}"]
        subprocess.run([*command, *options], check=True)
        self.figures = json.loads((self.folder / "metrics.json").read_bytes())

    @cached_property
    def outputs(self) -> list[str]:
        """For all test rows. The run itself leaves out the few whose source it trained on."""
        return self.predict(self.folder)

    def predict(self, model: Path, *options: str) -> list[str]:
        return [row["text"] for row in call("predict", model, "--input", self.test, *options)]

    def score(self, outputs: Sequence[str]) -> str:
        return f"{score(self.name, outputs, self.rows):.2f}"


def quality(runs: dict[str, Trained]) -> str:
    rows = []
    for name, run in runs.items():
        baseline = max(scores[run.metric] for scores in run.figures["baselines"]["test"].values())
        scores = (run.figures["test"][run.metric], baseline)
        counts = (run.figures["parameters"], run.figures["steps"])
        rows.append(
            [
                f"`{name}`",
                TITLES[run.metric],
                *map("{:.1f}".format, scores),
                *map("{:,}".format, counts),
            ]
        )
    header = ["Test set", "Score", "keras-copy", "Best baseline", "Parameters", "Steps"]
    return table(header, rows)


def casing(run: Trained) -> str:
    streams = list(zip_longest(*references(run.rows)))
    cased, lower = (sacrebleu.corpus_bleu(run.outputs, streams, lowercase=x) for x in (False, True))
    seen = []
    for wanted in (True, False):
        kept = [row["seen"] == wanted for row in run.rows]
        seen.append(score(run.name, [*compress(run.outputs, kept)], [*compress(run.rows, kept)]))
    return (
        f"On `webnlg`, sacrebleu with its own tokenizer gives the output a BLEU of "
        f"{cased.score:.1f} with letter case and {lower.score:.1f} without. With our tokens, the "
        f"output scores {seen[0]:.1f} on the categories that the training set has, and "
        f"{seen[1]:.1f} on the five others."
    )


def device(runs: dict[str, Trained]) -> str:
    rows = []
    for name, run in runs.items():
        saved = run.predict(run.folder, "--engine=tensorflow")
        for kind, file in [("float", run.folder / "model.tflite"), ("int8", int8_file(run.folder))]:
            outputs = run.outputs if kind == "float" else run.predict(file)
            same = 100 * sum(map(str.__eq__, outputs, saved)) / len(outputs)
            (time,) = latencies([serving.load(file)], sources(run.rows)[:TIMED_ROWS])
            cells = [f"{file.stat().st_size / 2**20:.2f}", f"{time:.1f}", f"{same:.2f}"]
            rows.append([f"`{name}`", kind, *cells, run.score(outputs), run.score(saved)])
    header = ["Test set", "TFLite", "MiB", "Median ms", "Same text, %", "Score", "SavedModel's"]
    return table(header, rows)


def grounding(run: Trained) -> str:
    systems = {"`none`": run.outputs}
    for ground in ("numbers", "names", "all"):
        systems[f"`{ground}`"] = run.predict(run.folder, f"--set=decode.ground={ground}")
    systems["The targets"] = [row["target"] for row in run.rows]
    given = [set(numbers(row["source"])) for row in run.rows]
    wanted = [set(numbers(row["target"])) & own for row, own in zip(run.rows, given, strict=True)]
    rows = []
    for name, outputs in systems.items():
        written = [set(numbers(output)) for output in outputs]
        invented = len(written) - sum(map(set.issubset, written, given))
        recall = sum(map(len, map(set.intersection, written, wanted))) / sum(map(len, wanted))
        share = f"{invented:,} ({invented / len(written):.1%})"
        rows.append([name, share, f"{100 * recall:.1f}", run.score(outputs)])
    return table(["`decode.ground`", "With an invented number", "True numbers, %", "ROUGE-L"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("runs/defaults"))
    parser.add_argument("--minutes", type=float, default=10)
    options = parser.parse_args()
    trained = {name: Trained(name, options.data, options.out, options.minutes) for name in SETS}
    for section, measure in [
        ("quality", lambda: quality(trained)),
        ("casing", lambda: casing(trained["webnlg"])),
        ("device", lambda: device({name: trained[name] for name in SETS[:2]})),
        ("grounding", lambda: grounding(trained["reuters_headline"])),
    ]:
        write_section(section, markdown := measure())
        print(markdown, flush=True)
