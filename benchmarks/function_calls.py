"""Turning commands into function calls: how often they are right and valid, and what they cost.

    python benchmarks/function_calls.py --data FOLDER [--minutes 10 | --steps N] [--minilm]

It calls the `keras-copy` on PATH, as a user would, and goes on from runs that are already in
`--out`. Training and latency are timed, so keep the machine quiet. The figures go into
docs/results.md.
"""

import argparse
import json
import random
import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path

import environment  # noqa: F401  # isort: skip

import jsonschema
from data_sets import Rows, file_options, read, references, sources
from decoding_time import latencies
from results_page import table, write_section

import keras_copy
import serving
from keras_copy.settings import DecodeSettings
from keras_copy.text.json_values import parse
from pipeline import metrics
from pipeline.exported_model import ExportedModel

AWKWARD = ('"{}"', '{}"', "{}\\", "\\{}", "{}\\n", "{}\t{}", "{}\n{}", "{}\x01", "\x1b{}", '"}}{}')
"""What a word may become."""


def train(folder: Path, data: Path, *options: str) -> Path:
    command = ["keras-copy", "run", *file_options(data), f"--out={folder}", *options]
    subprocess.run(command, check=True)
    return folder


def quality(runs: dict[str, Path]) -> str:
    rows = []
    for name, folder in runs.items():
        figures = json.loads((folder / "metrics.json").read_bytes())
        scores = (figures["test"][score] for score in ("json_match", "field_f1", "json_valid"))
        counts = figures["parameters"], figures["steps"]
        rows.append([name, *map("{:.1f}".format, scores), *map("{:,}".format, counts)])
    return table(
        ["Model", "`json_match`", "`field_f1`", "`json_valid`", "Parameters", "Steps"], rows
    )


def awkward(rows: Rows) -> list[str]:
    """Each source with quotes, backslashes or control characters at two of its words."""
    draw, changed = random.Random(0), []
    for source in sources(rows):
        words = source.split()
        for index in draw.sample(range(len(words)), min(2, len(words))):
            word, middle = words[index], len(words[index]) // 2
            form = draw.choice(AWKWARD)
            halves = (word[:middle], word[middle:]) if form.count("{}") == 2 else (word,)
            words[index] = form.format(*halves)
        changed.append(" ".join(words))
    return changed


def valid(outputs: Sequence[str], schema: dict) -> float:
    """As the jsonschema package judges it."""
    validator = jsonschema.Draft202012Validator(schema)

    def is_valid(text: str) -> bool:
        try:
            return validator.is_valid(parse(text))
        except ValueError:
            return False

    return 100 * statistics.mean(map(is_valid, outputs))


def on_a_device(folder: Path, test: Rows) -> str:
    """The same weights in int8, with their schema and without."""
    export = ExportedModel.find(folder)
    schema = export.metadata["schema"]
    model, files = keras_copy.load_model(export.keras_file), {}
    for name, change in [("inferred", {}), ("none", {"schema": "none"})]:
        files[name] = folder / f"measured-{name}.tflite"
        decode = DecodeSettings(**export.metadata["decode"] | change)
        serving.convert_to_tflite(model, files[name], decode, "int8", export.metadata)
    predictors = [serving.load(file) for file in files.values()]
    rows = []
    for (name, file), predictor, milliseconds in zip(
        files.items(), predictors, latencies(predictors, sources(test)), strict=True
    ):
        plain, hard = (
            [p.text for p in predictor.predict(x)] for x in (sources(test), awkward(test))
        )
        match = metrics.row_scores(plain, references(test))["json_match"].mean()
        scores = map("{:.1f}".format, (match, valid(plain, schema), valid(hard, schema)))
        rows.append([name, *scores, f"{file.stat().st_size / 2**20:.2f}", f"{milliseconds:.2f}"])
    header = ["Schema", "`json_match`", "Valid, %", "Valid on awkward input, %", "MiB", "Median ms"]
    return table(header, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("runs/calls"))
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--minutes", type=float, default=10)
    length.add_argument("--steps", type=int)
    parser.add_argument("--minilm", action="store_true", help="also train with that preset")
    options = parser.parse_args()
    data = options.data / "snips_calls"
    budget = f"--steps={options.steps}" if options.steps else f"--minutes={options.minutes}"
    trained = {"From scratch": train(options.out / "scratch", data, budget)}
    if options.minilm:
        trained["`--preset minilm`"] = train(
            options.out / "minilm", data, budget, "--preset=minilm"
        )
    for section, measure in [
        ("calls", lambda: quality(trained)),
        ("calls-device", lambda: on_a_device(trained["From scratch"], read(data, "test"))),
    ]:
        write_section(section, markdown := measure())
        print(markdown, flush=True)
