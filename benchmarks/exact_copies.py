"""Which targets the default model can write exactly, and how exactly a trained one copies.

    python benchmarks/exact_copies.py --data DATA [--out runs/exact] [--minutes 3]

Training is timed, so keep the machine quiet. The figures go into docs/results.md.
"""

import argparse
import json
import subprocess
from pathlib import Path

import environment  # noqa: F401  # isort: skip

from data_sets import pairs, read
from results_page import table, write_section

import keras_copy
import serving
from keras_copy.text.vocabulary.targets import are_json
from pipeline import metrics
from pipeline.synthetic import generate

TRAINING_ROWS, TEST_ROWS = 20_000, 2000


def writable(data: Path) -> str:
    """Of each set's dev targets, with the vocabulary of its training rows."""
    text, wanted, rows = keras_copy.TextSettings(), keras_copy.VocabularySettings(), []
    for folder in sorted(path.parent for path in data.glob("*/dev.jsonl.gz")):
        train, dev = read(folder, "train"), read(folder, "dev")
        if are_json([row["target"] for row in train]):  # The tagger writes those.
            continue
        counts = keras_copy.count_words(pairs(train), text, wanted)
        encoder = keras_copy.PairEncoder(keras_copy.build_vocabulary(counts, wanted), text)
        found = encoder.encode(pairs(dev)).counts
        shares = found["rows_exact"] / len(dev), found["target_bytes"] / found["target_steps"]
        steps = found["target_steps"] / found["target_tokens"]
        rows.append([f"`{folder.name}`", *(f"{100 * x:.1f}" for x in shares), f"{steps:.2f}"])
    return table(["Set", "Can be written, %", "Steps that are bytes, %", "Steps a token"], rows)


def copied(out: Path, minutes: float) -> str:
    train = out / "train.jsonl"
    for line in (
        f"generate verbatim --count={TRAINING_ROWS} --out={train}",
        f"run --train={train} --out={out / 'run'} --minutes={minutes}",
    ):
        subprocess.run(["keras-copy", *line.split()], check=True)
    test, rows = list(generate("verbatim", TEST_ROWS, seed=1)), []
    predictors = [
        serving.load(out / "run/export", engine=name) for name in ("tensorflow", "litert")
    ]
    for kind in dict.fromkeys(row["type"] for row in test):
        sources, targets = zip(*pairs([row for row in test if row["type"] == kind]), strict=True)
        outputs = ([p.text for p in predictor.predict(sources)] for predictor in predictors)
        scores = (metrics.score(texts, [[t] for t in targets])["exact_text"] for texts in outputs)
        rows.append([kind, *map("{:.1f}".format, scores)])
    steps = json.loads((out / "run" / "metrics.json").read_bytes())["steps"]
    return f"{table(['Kind', 'SavedModel', 'TFLite'], rows)}\n\nIt took {steps:,} steps."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("runs/exact"))
    parser.add_argument("--minutes", type=float, default=3)
    options = parser.parse_args()
    write_section("verbatim", markdown := copied(options.out, options.minutes))
    print(markdown, flush=True)
    write_section("writable", markdown := writable(options.data))
    print(markdown)
