"""The default model's time and memory, and how they grow with the source and the vocabulary.

    python benchmarks/costs.py --data DATA

Each case trains in one fresh process and decodes in another. Outputs are held to the median length
of the case's targets, so that times do not depend on how well the model has learned. The exit
status is 1 if the first case reaches `TRAINING_MIB` in training, or `SERVING_MIB` in serving.
"""

import argparse
import dataclasses
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import environment  # noqa: F401  # isort: skip

import decoding_time
from data_sets import pairs, read
from examples_in_memory import to_examples
from results_page import table, write_section
from side_by_side import train_afresh
from timing import training_rate

import keras_copy
import serving
from keras_copy.tasks.text_task import task_of
from keras_copy.text.tokens.words import Pair
from keras_copy.text.vocabulary.targets import Targets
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


def train(rows: list[Pair], times: int, folder: Path) -> dict[str, float]:
    text, choice = keras_copy.TextSettings(), keras_copy.VocabularySettings()
    vocabulary = keras_copy.build_vocabulary(keras_copy.count_words(rows, text, choice), choice)
    vocabulary = widened(vocabulary, times)
    examples = to_examples(keras_copy.PairEncoder(vocabulary, text), rows)
    settings = task_of(text, Targets("free")).settled(keras_copy.ModelSettings())
    model = keras_copy.build_model(vocabulary, text, settings)
    rate = training_rate(model, examples, keras_copy.TrainSettings(), SECONDS)
    memory = decoding_time.peak_mib()
    length = statistics.median_low(len(metrics.tokenize(target)) for _, target in rows)
    decode = keras_copy.DecodeSettings(min_length=length, max_length=length)
    serving.export_saved_model(model, folder, decode)
    return {"words": len(vocabulary), "length": length, "rate": rate, "mib": memory}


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
            a = train_afresh(train, rows, times, Path(folder))
            b = serve([source for source, _ in rows[:ROWS]], folder)
        peaks.append((a["mib"], b["mib"]))
        lines.append(
            [
                *(title, f"{a['words']:,}", a["length"]),
                *(f"{a['rate']:,.0f}", f"{a['mib']:,.0f}"),
                *(f"{b['one']:.1f}", f"{b['many']:.1f}", f"{b['mib']:,.0f}"),
            ]
        )
    header = ["", "Words", "Output tokens", "Training tokens/s"]
    header += ["MiB to train", "One sentence, ms", "In batches, ms", "MiB to serve"]
    report = table(header, lines)
    write_section("costs", report)
    print(report)
    sys.exit(peaks[0][0] >= TRAINING_MIB or peaks[0][1] >= SERVING_MIB)


if __name__ == "__main__":
    main()
