"""Where the time of a sentence goes in the int8 file of a model that searches.

    python benchmarks/decoding_parts.py --data DATA RUN [RUN ...]

Each RUN is a finished run, in a folder that is named after its data set. For each part, a file is
converted that stops after it. Keep the machine quiet. The figures go into docs/results.md.
"""

import argparse
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import environment  # noqa: F401  # isort: skip

import numpy as np
import tensorflow as tf
from against_ctranslate2 import ROWS, in_turn
from data_sets import int8_file, read, sources
from results_page import table, write_section

import keras_copy
import serving
from keras_copy.tasks.decoded import TFLITE
from keras_copy.tasks.fixed_shapes import unpad
from keras_copy.tasks.graph import signature
from pipeline.exported_model import ExportedModel
from serving.export.tflite import write_tflite
from serving.runtime.model import Model

PARTS: dict[str, tuple[str, Callable[[Any], list]]] = {
    "Tokenizer and ids": ("reader.features", lambda found: [*found.values()]),
    "Encoder": (
        "model.encode",
        lambda found: [found.source.states, found.decoder_keys, found.head_keys],
    ),
    "Search": ("search", lambda found: [found.words]),
    "Second pass": ("locate", lambda found: [found.positions, found.copied]),
    "Spelling and restoring": ("restore", lambda found: [found[0].codes]),
}
"""The graph's method that ends each, and what is kept of its result."""
LAST = ["Evidence and padded outputs", "Python around the file"]


def stopping_after(graph: Any, method: str, kept: Callable[[Any], list]) -> Any:
    """A signature whose trace ends with that method, and which returns a sum of its result."""
    *path, name = method.split(".")
    owner = getattr(graph, path[0]) if path else graph
    real, results = getattr(owner, name), []

    def watched(*arguments: Any) -> Any:
        results.append(real(*arguments))
        raise InterruptedError

    @signature(tf.TensorSpec([graph.tokenizer.characters], tf.int32, "source"))
    def stopping(source: tf.Tensor) -> dict[str, tf.Tensor]:
        with patch.object(owner, name, watched), suppress(InterruptedError):
            graph.write(unpad(source), 1, TFLITE, graph.is_greedy(1))
        return {"sum": sum(tf.reduce_sum(tf.cast(x, tf.float32)) for x in kept(results[-1]))[None]}

    return stopping


def parts(run: Path, data: Path, folder: Path) -> list[float]:
    export, texts = ExportedModel(run / "export"), sources(read(data / run.name, "test"))[:ROWS]
    graph = export.model.graph(keras_copy.DecodeSettings(**export.metadata["decode"]))
    files = [folder / f"{index}.tflite" for index in range(len(PARTS))]
    for file, part in zip(files, PARTS.values(), strict=True):
        signatures = {"serving_default": stopping_after(graph, *part)}
        write_tflite(export.model, signatures, file, "int8", export.metadata)
    models, whole = [*map(Model, [*files, int8_file(run)])], serving.load(int8_file(run))
    sides = [lambda i, model=model: model.call("serving_default", texts[i]) for model in models]
    totals = in_turn([*sides, lambda i: next(whole.predict([texts[i]]))], len(texts))
    return [*np.diff(totals, prepend=0), totals[-1]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("runs", type=Path, nargs="+")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        times = [parts(run, options.data, Path(scratch)) for run in options.runs]
    rows = zip([*PARTS, *LAST, "In all"], *(map("{:.2f}".format, x) for x in times), strict=True)
    header = ["ms a sentence", *(f"`{run.name}`" for run in options.runs)]
    write_section("parts", markdown := table(header, rows))
    print(markdown)
