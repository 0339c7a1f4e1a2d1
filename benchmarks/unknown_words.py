"""The cures for unknown words at equal training time: more words, smaller units, copying.

    pip install jieba
    python benchmarks/unknown_words.py --data DATA [--minutes 3] [SET]...

Each model trains on one core, and is scored as a SavedModel. The figures go into
docs/units.md.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path

import environment  # noqa: F401  # isort: skip

import jieba
from data_sets import Rows, read, score, sources
from decoding_time import decoding_ms
from results_page import PAGE, table, write_section
from side_by_side import on_each_core
from trial import Trial

import serving
from pipeline.metrics import tokenize

ENGLISH, CHINESE = "reuters_headline", "csl_title"
RARE_BELOW, TIMED_ROWS = 3, 100
_SMALL = {"size": 2000, "target_size": 1000}
_FULL = {"size": 10**6, "target_size": 10**6, "min_rows": 1}
CURES = {  # the mechanism, the vocabulary, and whether units are smaller than words
    "A small vocabulary": ("none", _SMALL, False),
    "The full vocabulary": ("none", _FULL, False),
    "Smaller units": ("none", {}, True),
    "Copying, with the small vocabulary": ("pointer-generator", _SMALL, False),
    "Copying, with smaller units": ("pointer-generator", {}, True),
}
UNITS = {ENGLISH: ("words", "wordpiece"), CHINESE: ("spaces", "words")}


def words(name: str, text: str) -> list[str]:
    found = jieba.lcut(text.lower()) if name == CHINESE else tokenize(text)
    return [word for word in found if word.strip()]


def segmented(rows: Rows) -> Rows:
    split = lambda text: " ".join(words(CHINESE, text))  # noqa: E731
    return [{side: split(row[side]) for side in ("source", "target")} for row in rows]


def rare_recall(name: str, outputs: Sequence[str], train: Rows, test: Rows) -> float:
    """The share of the targets' rare words that are in their outputs."""
    counts = Counter(w for row in train for w in {*words(name, f"{row['source']} {row['target']}")})
    found = []
    for output, row in zip(outputs, test, strict=True):
        # A segmenter may cut the same Chinese word otherwise in the output.
        written = "".join(tokenize(output)) if name == CHINESE else tokenize(output)
        rare = {w for w in words(name, row["target"]) if w.isalnum() and counts[w] < RARE_BELOW}
        found += [word in written for word in rare]
    return 100 * sum(found) / len(found)


def measure(data: Path, minutes: float, case: tuple[str, str]) -> list[str]:
    name, cure = case
    mechanism, vocabulary, smaller = CURES[cure]
    unit = UNITS[name][smaller]
    raw = [read(data / name, split) for split in ("train", "dev", "test")]
    train, dev, test = map(segmented, raw) if unit == "spaces" else raw
    layer = {"text": {"unit": unit}, "vocabulary": vocabulary, "model": {"mechanism": mechanism}}
    trial = Trial(train, dev, layer).train(minutes=minutes)
    with tempfile.TemporaryDirectory() as folder:
        serving.export_saved_model(trial.model, folder)
        predict = serving.load(folder).predict
        outputs = [prediction.text for prediction in predict(sources(test))]
        latency = decoding_ms(predict, sources(test)[:TIMED_ROWS], together=False)
    scores = score(name, outputs, raw[2]), rare_recall(name, outputs, raw[0], raw[2])
    figures = (*scores, 4 * trial.model.count_params() / 2**20, latency)
    counts = len(trial.model.vocabulary), trial.summary.steps
    line = [cure, *map("{:.1f}".format, figures), *map("{:,}".format, counts)]
    print(name, *line, sep=" | ", flush=True)
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=3)
    parser.add_argument("sets", nargs="*", default=list(UNITS))
    options = parser.parse_args()
    cases = list(product(options.sets, CURES))
    lines = on_each_core(partial(measure, options.data, options.minutes), cases)
    header = ["", "ROUGE-L", "Rare words, %", "MiB", "ms a sentence", "Vocabulary", "Steps"]
    for name in options.sets:
        own = [line for case, line in zip(cases, lines, strict=True) if case[0] == name]
        write_section(name, table(header, own), PAGE.with_name("units.md"))


if __name__ == "__main__":
    main()
