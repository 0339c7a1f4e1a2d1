"""The default model's time and memory, and how they grow with the source and the vocabulary.

    python benchmarks/costs.py --data DATA

Each case trains in one fresh process and decodes in another. Outputs are held to the median length
of the case's targets, so that times do not depend on how well the model has learned. The exit
status is 1 if the first case reaches `TRAINING_MIB` in training, or `SERVING_MIB` in serving.
"""

import argparse
import dataclasses
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import environment  # noqa: F401  # isort: skip

import decoding_time
import tensorflow as tf
from data_sets import pairs, read
from examples_in_memory import to_examples
from results_page import table, write_section
from side_by_side import afresh
from tensorflow.python.framework import op_callbacks
from timing import training_rate

import keras_copy
import serving
from keras_copy.data.batches import batches
from keras_copy.text.tokens.words import Pair
from pipeline import metrics

SECONDS, ROWS = 12, 192
TRAINING_MIB, SERVING_MIB = 2048, 1024
CASES = {
    "`reuters_headline`": ("reuters_headline", "train", 1, 1),
    "Its sources ten times as long": ("reuters_headline", "train", 10, 1),
    "Its vocabulary ten times as large": ("reuters_headline", "train", 1, 10),
    "`cnndm` articles, cut to 400 tokens": ("cnndm", "articles", 1, 1),
}


def widened(vocabulary: keras_copy.Vocabulary, times: int) -> keras_copy.Vocabulary:
    """With made-up words, among those that can be generated and those that cannot alike."""
    needed, words = vocabulary.needed, vocabulary.spellings
    added = [f"w{n}x" for n in range((times - 1) * len(words))]
    more = (times - 1) * needed
    return dataclasses.replace(
        vocabulary,
        spellings=(*words[:needed], *added[:more], *words[needed:], *added[more:]),
        needed=needed + more,
        generable=vocabulary.generable + more,
        frequencies=(),
    )


def product_rate() -> float:
    """The most floating-point operations a second that a large matrix product reaches here."""
    matrix, times = tf.random.normal([1536, 1536]), []
    for _ in range(10):
        began = time.perf_counter()
        (matrix @ matrix).numpy()
        times.append(time.perf_counter() - began)
    return 2 * 1536**3 / min(times)


def operations_per_token(model: keras_copy.TextModel, examples: tf.data.Dataset) -> float:
    """Those of the matrix products in whole training steps, the optimiser's included."""
    counts, tokens = [], 0

    def count(
        kind: str | bytes, inputs: Any, attributes: Any, outputs: Any, *_: Any, **__: Any
    ) -> None:
        if "MatMul" in str(kind):
            named = dict(zip(attributes[::2], attributes[1::2], strict=True))
            inner = inputs[0].shape[-2 if named.get("transpose_a") or named.get("adj_x") else -1]
            counts.append(2 * inner * math.prod(outputs[0].shape))

    settings = keras_copy.TrainSettings()
    for batch in list(batches(examples, settings.batch_size, settings.batch_tokens, 0).take(6)):
        op_callbacks.add_op_callback(count)
        model.train_step(batch)
        op_callbacks.remove_op_callback(count)
        tokens += int(tf.math.count_nonzero(batch["target_words"]))
    return sum(counts) / tokens


def train(rows: list[Pair], times: int, folder: Path) -> dict[str, float]:
    text, choice = keras_copy.TextSettings(), keras_copy.VocabularySettings()
    vocabulary = keras_copy.build_vocabulary(keras_copy.count_words(rows, text, choice), choice)
    vocabulary = widened(vocabulary, times)
    examples = to_examples(keras_copy.PairEncoder(vocabulary, text), rows)
    model = keras_copy.build_model(vocabulary)
    rate = training_rate(model, examples, keras_copy.TrainSettings(), SECONDS)
    memory = decoding_time.peak_mib()
    share = rate * operations_per_token(model, examples) / product_rate()
    length = statistics.median_low(len(metrics.tokenize(target)) for _, target in rows)
    decode = keras_copy.DecodeSettings(min_length=length, max_length=length)
    serving.export_saved_model(model, folder, decode)
    return {"words": len(vocabulary), "length": length, "rate": rate, "share": share, "mib": memory}


def serve(sources: list[str], folder: str) -> dict[str, float]:
    command = [sys.executable, decoding_time.__file__, folder]
    return json.loads(subprocess.check_output(command, input=json.dumps(sources).encode()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    data, lines, peaks = parser.parse_args().data, [], []
    for title, (name, split, joined, times) in CASES.items():
        rows = pairs(read(data / name, split))
        rows = [
            (" ".join(rows[i - back][0] for back in range(joined)), target)
            for i, (_, target) in enumerate(rows)
        ]
        with tempfile.TemporaryDirectory() as folder:
            a = afresh(train, rows, times, Path(folder))
            b = serve([source for source, _ in rows[:ROWS]], folder)
        peaks.append((a["mib"], b["mib"]))
        lines.append(
            [
                *(title, f"{a['words']:,}", a["length"]),
                *(f"{a['rate']:,.0f}", f"{a['share']:.0%}", f"{a['mib']:,.0f}"),
                *(f"{b['one']:.1f}", f"{b['many']:.1f}", f"{b['mib']:,.0f}"),
            ]
        )
    header = ["", "Words", "Output tokens", "Training tokens/s", "Of the peak rate"]
    header += ["MiB to train", "One sentence, ms", "In batches, ms", "MiB to serve"]
    report = table(header, lines)
    write_section("costs", report)
    print(report)
    sys.exit(peaks[0][0] >= TRAINING_MIB or peaks[0][1] >= SERVING_MIB)


if __name__ == "__main__":
    main()
