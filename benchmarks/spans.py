"""What copying spans saves: the search's steps, and its time, against writing word by word.

    python benchmarks/spans.py --data DATA RUN [RUN ...]

Each RUN is a finished run with the mechanism `span`, in a folder that is named after its data set.
Both searches use the same weights, on the dev rows. The figures go into docs/results.md.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import environment  # noqa: F401  # isort: skip

import tensorflow as tf
from data_sets import METRICS, TITLES, read, score, sources
from decoding_time import latencies
from results_page import table, write_section

import keras_copy
import serving
from keras_copy.search.beam import BeamSearch

TIMED_ROWS = 300


def searched(model: keras_copy.TextModel, spans: bool, texts: list[str]) -> tuple[list[str], float]:
    """The outputs, and the mean number of steps for which a row had a live beam."""
    steps, advance = tf.Variable(0), BeamSearch._advance

    def counted(search, now, *rest):
        steps.assign_add(tf.reduce_sum(tf.cast(now.unsettled(), tf.int32)))
        return advance(search, now, *rest)

    with patch.object(BeamSearch, "_advance", counted):
        outputs = keras_copy.Writer(model, keras_copy.DecodeSettings(spans=spans)).predict(texts)
    return outputs, int(steps) / len(texts)


def milliseconds(model: keras_copy.TextModel, run: Path, texts: list[str]) -> list[float]:
    """The median time of the int8 file by words and by spans. The two take turns on each row."""
    files = [run / "measured-words.tflite", run / "measured-int8.tflite"]
    for spans, file in enumerate(files):
        if not file.exists():
            serving.convert_to_tflite(model, file, keras_copy.DecodeSettings(spans=spans), "int8")
    return latencies([*map(serving.load, files)], texts)


def measure(run: Path, data: Path) -> list[str]:
    model, rows = keras_copy.load_model(run / "model.keras"), read(data / run.name, "dev")
    outputs, steps = zip(*(searched(model, x, sources(rows)) for x in (False, True)), strict=True)
    scores = [score(run.name, texts, rows) for texts in outputs]
    pairs = scores, steps, milliseconds(model, run, sources(rows)[:TIMED_ROWS])
    cells = ["{:.1f} / {:.1f}".format(*pair) for pair in pairs]
    name = f"`{run.name}`, {TITLES[METRICS[run.name]]}"
    return [name, *cells[:2], f"{steps[0] / steps[1]:.1f}×", cells[2]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("runs", type=Path, nargs="+")
    options = parser.parse_args()
    header = ["Dev set", "Score", "Steps", "Fewer steps", "int8, ms a sentence"]
    markdown = table(header, [measure(run, options.data) for run in options.runs])
    write_section("spans", markdown)
    print(markdown)
