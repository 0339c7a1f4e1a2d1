"""Each text mechanism on its paper's task. Every row writes its section of docs/papers.md.

    python benchmarks/text_papers.py {messages,rarest,rules,translation,convergence,coverage}

The last three need `--data FOLDER`. Outputs come from `Writer`, the graph that the exports hold.
"""

import argparse
import gzip
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import keras
import numpy as np
from data_sets import Rows, read
from matplotlib.figure import Figure
from results_page import PAGE, PAPERS, table, write_section
from trial import PLAIN, Trial

import keras_copy
from keras_copy.settings import DecodeSettings
from keras_copy.text.vocabulary.ids import SPECIAL_WORDS
from keras_copy.text.vocabulary.targets import Targets
from pipeline import metrics
from pipeline.config import read_preset
from pipeline.synthetic import generate, symbols

BASE = PLAIN | {"train": PLAIN["train"] | {"average_weights": False}}


def exact(outputs: Sequence[str], rows: Rows, kind: str | None = None) -> float:
    """The percentage of outputs that equal their target, character for character."""
    pairs = zip(outputs, rows, strict=True)
    return 100 * float(np.mean([o == r["target"] for o, r in pairs if kind in (None, r["type"])]))


def generated(task: str, *counts: int) -> list[Rows]:
    return [list(generate(task, count, seed)) for seed, count in enumerate(counts)]


def messages(data: Path) -> str:
    train, dev, test = generated("messages", 12_000, 300, 1000)
    rows = []
    for mechanism in ("pointer-generator", "copynet", "pointer-softmax"):
        layer = {"model": {"mechanism": mechanism}, "train": {"minutes": 2, "batch_size": 32}}
        trial = Trial(train, dev, BASE, layer).train()
        rows.append([f"`{mechanism}`", f"{exact(trial.predict(test), test):.1f}", trial.cost])
    return table(["Head", "Exact match, with case and spacing", "Training"], rows)


def rarest(data: Path) -> str:
    train, dev, test = generated("rarest", 100_000, 1000, 5000)
    shortlist = len(SPECIAL_WORDS) + len(symbols.SHORTLIST)
    words = keras_copy.Vocabulary(
        SPECIAL_WORDS + symbols.WORDS, shortlist, shortlist, targets=Targets(longest=1)
    )
    rows = []
    for mechanism, paper in [("pointer-softmax", "17.4"), ("none", "48.2")]:
        layer = {
            "model": {"mechanism": mechanism, "hide": 0, "dropout": 0, "spelling": False}
            | {"encoder_size": 64, "decoder_size": 64, "self_attention_layers": 0},
            "train": {"steps": 2500, "batch_size": 250, "optimizer": "adamw"},
        }
        trial = Trial(train, dev, BASE, layer, vocabulary=words).train()
        outputs = trial.predict(test, max_length=1)
        errors = [100 - exact(outputs, test, kind) for kind in (None, "shortlist", "pointer")]
        rows.append([f"`{mechanism}`", *(f"{error:.1f}" for error in errors), paper, trial.cost])
    header = ["Head", "Error", "On the shortlist", "Off it", "Paper (unchecked)", "Training"]
    return table(header, rows)


def rules(data: Path) -> str:
    train, dev, test = generated("rules", 20_000, 400, 4000)
    rows: list[list[str]] = []
    for mechanism in ("copynet", "none"):
        layer = {
            "model": {"mechanism": mechanism, "hide": 0, "dropout": 0.1, "spelling": False},
            "train": {"steps": 2000, "batch_size": 32},
        }
        trial = Trial(train, dev, BASE, layer).train()
        outputs = trial.predict(test)
        scores = [f"{exact(outputs, test, kind):.1f}" for kind in symbols.RULE_TYPES]
        rows.append([f"`{mechanism}`", *scores, trial.cost])
    rows.append(["Paper: CopyNet", "97.3", "93.7", "98.3", "68.2", "77.5", ""])
    rows.append(["Paper: attention alone", "99.0", "69.4", "22.3", "40.7", "2.6", ""])
    return table(["Exact match", "x → ∅", "x → x", "x → xx", "xy → x", "xy → xy", "Training"], rows)


def translation(data: Path) -> str:
    folder = data / "multi30k_fr_en"
    train, dev, test = (read(folder, split) for split in ("train", "dev", "test"))
    dictionary: dict[str, list[str]] = {}
    for path in sorted(folder.glob("dict_*.tsv.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as file:
            for line in file:
                word, _, translated = line.rstrip("\n").partition("\t")
                dictionary.setdefault(word, []).append(translated)
    rows = []
    for name, mechanism, words in [
        ("`pointer-softmax` with the dictionary", "pointer-softmax", dictionary),
        ("`pointer-softmax` without it", "pointer-softmax", None),
        ("`none`", "none", None),
    ]:
        layer = {
            "vocabulary": {"target_size": 1000},
            "model": {"mechanism": mechanism},
            "train": {"steps": 1000},
        }
        trial = Trial(train, dev, BASE, read_preset("translation"), layer, dictionary=words).train()
        bleu = metrics.bleu(trial.predict(test), [[row["target"]] for row in test])
        rows.append([name, f"{bleu:.1f}", trial.cost])
    return table(["Head", "BLEU", "Training"], rows)


def convergence(data: Path) -> str:
    train, dev = (read(data / "reuters_headline", split) for split in ("train", "dev"))
    curves = {name: _curve(train, dev, name) for name in ("none", "pointer-generator")}
    goal = max(curves["none"].values())
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.subplots()
    rows = []
    for name, curve in curves.items():
        axes.plot(list(curve), list(curve.values()), marker=".", label=name)
        reached = next((f"{step:,}" for step, score in curve.items() if score >= goal), "never")
        rows.append([f"`{name}`", reached, f"{max(curve.values()):.1f}"])
    axes.axhline(goal, color="grey", linestyle=":")
    axes.set(xlabel="Training steps", ylabel="Dev ROUGE-L", ylim=(0, None))
    axes.legend(loc="lower right")
    figure.savefig(PAGE.parent / "convergence.png", dpi=110)
    header = ["Head", "Steps to `none`'s best", "Best dev ROUGE-L"]
    return f"{table(header, rows)}\n\n![Dev ROUGE-L against steps](convergence.png)"


def _curve(train: Rows, dev: Rows, mechanism: str) -> dict[int, float]:
    trial = Trial(train, dev, BASE, {"model": {"mechanism": mechanism}, "train": {"steps": 1000}})
    writer, curve = keras_copy.Writer(trial.model, DecodeSettings(beam=1)), {}

    def measure(batch: int, logs: object) -> None:
        if (batch + 1) % 100 == 0 or batch + 1 in (25, 50, 75):
            outputs = writer.predict([row["source"] for row in dev])
            scores = metrics.row_scores(outputs, [[row["target"]] for row in dev])
            curve[batch + 1] = float(np.mean(scores["rougeL"]))

    trial.train(keras.callbacks.LambdaCallback(on_train_batch_end=measure))
    return curve


def coverage(data: Path) -> str:
    articles = read(data / "cnndm", "articles")
    train, dev, test = articles[:-250], articles[-250:-200], articles[-200:]
    layer = {
        "model": {"mechanism": "pointer-generator", "copy_scores": "attention"}
        | {"match_features": False, "self_attention_layers": 0},
        "train": {"steps": 300, "validations": 1},
    }
    trial = Trial(train, dev, BASE, layer).train()
    first, weights = trial.cost, trial.model.get_weights()
    references = [[row["target"]] for row in test]
    rows = []
    for name, on in [("Without coverage", False), ("With coverage", True)]:
        trial.model.set_weights(weights)
        trial.model.use_coverage(on)
        trial.train(steps=100, warmup_steps=0, seed=1)
        outputs = trial.predict(test, min_length=35, max_length=100)
        rouge = np.mean(metrics.row_scores(outputs, references)["rougeL"])
        rows.append([name, _repeats(outputs), f"{rouge:.1f}", f"{first}, then {trial.cost}"])
    rows.append(["The references", _repeats([row["target"] for row in test]), "", ""])
    return table(["", "Repeated trigrams, %", "ROUGE-L", "Training"], rows)


def _repeats(texts: Sequence[str]) -> str:
    tokens = [metrics.tokenize(text) for text in texts]
    trigrams = [list(zip(row, row[1:], row[2:], strict=False)) for row in tokens]
    distinct = sum(len(set(row)) for row in trigrams)
    return f"{100 * (1 - distinct / sum(map(len, trigrams))):.1f}"


ROWS: dict[str, Callable[[Path], str]] = {
    row.__name__: row for row in (messages, rarest, rules, translation, convergence, coverage)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", choices=ROWS)
    parser.add_argument("--data", type=Path, default=Path("data"), help="folder of the data sets")
    arguments = parser.parse_args()
    for name in arguments.rows:
        began = time.monotonic()
        markdown = ROWS[name](arguments.data)
        write_section(name, markdown, PAPERS)
        print(f"{name} ({time.monotonic() - began:.0f} s)\n{markdown}", flush=True)
