"""Whether XLA and mixed precision train faster on this machine.

    python benchmarks/training_options.py --data DATA

Each case is a fresh process. Its rows have one length, so that XLA compiles once.
"""

import argparse
import os
import time
from pathlib import Path

import environment  # noqa: F401  # isort: skip

import tensorflow as tf
from data_sets import pairs, read
from examples_in_memory import to_examples
from results_page import table, write_section
from side_by_side import train_afresh
from timing import training_rate

import keras_copy
from keras_copy.hardware import ONEDNN, has_bfloat16

SECONDS, SOURCE_TOKENS, TARGET_TOKENS = 8, 32, 8
CASES = {
    "The default": {},
    "`train.xla`": {"xla": True},
    "`train.precision=mixed_bfloat16`": {"precision": "mixed_bfloat16"},
}


def measure(data: Path, changes: dict) -> tuple[float, float]:
    """Target tokens a second, and the seconds before that rate is reached."""
    rows = pairs(read(data / "reuters_headline", "train"))
    text = keras_copy.TextSettings(max_source_tokens=SOURCE_TOKENS)
    choice = keras_copy.VocabularySettings()
    vocabulary = keras_copy.build_vocabulary(keras_copy.count_words(rows, text, choice), choice)
    examples = to_examples(keras_copy.PairEncoder(vocabulary, text), rows).filter(
        lambda x: (
            (tf.size(x["source_words"]) == SOURCE_TOKENS)
            & (tf.size(x["target_words"]) == TARGET_TOKENS)
        )
    )
    model, began = keras_copy.build_model(vocabulary, text), time.monotonic()
    settings = keras_copy.TrainSettings(**changes)
    rate = training_rate(model, examples.take(640).cache(), settings, SECONDS)
    return rate, time.monotonic() - began - SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    data, lines = parser.parse_args().data, []
    for title, changes in CASES.items():
        if "precision" in changes and not has_bfloat16():  # Emulated, it takes many minutes.
            lines.append([title, "Not run: the processor has no bfloat16", ""])
            continue
        os.environ[ONEDNN] = str(int("precision" in changes))  # as the command line sets it
        rate, start = train_afresh(measure, data, changes)
        lines.append([title, f"{rate:,.0f}", f"{start:.0f}"])
    write_section("options", report := table(["", "Tokens/s", "Seconds to start"], lines))
    print(report)


if __name__ == "__main__":
    main()
