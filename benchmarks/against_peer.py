"""Training and decoding speed against OpenNMT-py with copy attention, both sides in one run.

    python benchmarks/against_peer.py --data DATA [--out runs/peer]

It installs the peer into OUT/venv, and trains it for ten minutes unless an earlier run did. Every
speed is measured anew, the sides in turn. The figures go into docs/results.md, and the exit status
is 1 if a ratio falls short of its goal. peer_quality.py measures how good the peer's model is.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import environment  # noqa: F401  # isort: skip

from data_sets import Rows, file_options, pairs, read, score, sources
from decoding_time import decoding_ms
from examples_in_memory import to_examples
from peer.opennmt import Peer
from results_page import table, write_section
from timing import training_rate

import keras_copy
import serving
from pipeline import metrics
from pipeline.config import RunConfig, load_config, read_preset

SET = "reuters_headline"
MINUTES, ROUNDS, TRAINING_SECONDS = 10, 2, 15
SINGLES, BATCH, COMPARED = 100, 64, 300
BUDGETS = (0.5, 0.75, 1, 1.25, 2, 4, MINUTES)


class Result(NamedTuple):
    what: str
    theirs: str
    ours: str
    ratio: float
    goal: float
    """The lowest ratio with which the benchmark exits with status 0."""


def in_turn(*sides: Callable[[], float]) -> list[float]:
    """Each side's mean over the rounds, so that a noisy minute hits all alike."""
    rounds = [[side() for side in sides] for _ in range(ROUNDS)]
    return [statistics.mean(values) for values in zip(*rounds, strict=True)]


def trained_peer(peer: Peer, dev: Rows, test: Rows) -> dict:
    """The ten-minute checkpoint that is best on dev, with its scores.

    They are those of the peer's own search in batches, the weakest of the decoders in `likeness`.
    """
    record = peer.folder / "trained.json"
    if not record.exists():

        def scored(checkpoint: Path, rows: Rows) -> float:
            return score(SET, peer.decode(checkpoint, sources(rows), BATCH)["outputs"], rows)

        steps = peer.train("model", 60 * MINUTES)["steps"]
        on_dev, best = max((scored(path, dev), path) for path in peer.checkpoints("model"))
        found = {"checkpoint": best.name, "steps": steps, "dev": on_dev, "test": scored(best, test)}
        record.write_text(json.dumps(found))
    return json.loads(record.read_text())


def training(peer: Peer, config: RunConfig, train: Rows) -> Result:
    encoder = keras_copy.PairEncoder(peer.vocabulary, config.text)
    examples = to_examples(encoder, pairs(train))

    def ours() -> float:
        model = keras_copy.build_model(peer.vocabulary, config.text, config.model)
        return training_rate(model, examples, config.train, TRAINING_SECONDS)

    a, b = in_turn(lambda: peer.train("timed", TRAINING_SECONDS + 8)["tokens_per_second"], ours)
    what = "Training, the same architecture, target tokens/s"
    return Result(what, f"{a:,.0f}", f"{b:,.0f}", b / a, 1.7)


def time_to_score(
    data: Path, out: Path, dev: Rows, wanted: float
) -> tuple[Result, keras_copy.TextModel]:
    """The shortest `--minutes` that reaches the score `wanted`, by the whole train command's wall
    time, and the model that it gave."""
    options = [*file_options(data / SET, ("train", "dev")), f"--out={out}"]
    subprocess.run(["keras-copy", "prepare", *options], check=True)
    for minutes in BUDGETS:
        began = time.monotonic()
        subprocess.run(["keras-copy", "train", *options, f"--minutes={minutes}"], check=True)
        seconds = time.monotonic() - began
        writer = keras_copy.Writer(keras_copy.load_model(out / "model.keras"))
        if (reached := score(SET, writer.predict(sources(dev)), dev)) >= wanted:
            break
    ratio = 60 * MINUTES / seconds if reached >= wanted else 0
    what = (
        "Training, the default model, seconds to the dev ROUGE-L that the peer's own search "
        "gives in batches"
    )
    theirs, ours = f"{60 * MINUTES} to {wanted:.1f}", f"{seconds:.0f} to {reached:.1f}"
    return Result(what, theirs, ours, ratio, 8), writer.graph.model


def likeness(peer: Peer, checkpoint: Path, twin: keras_copy.TextModel, dev: Rows) -> str:
    """Whether the weights came across, and what each side's decoder makes of them."""
    rows, known = dev[:COMPARED], set(peer.vocabulary.words)
    texts = sources(rows)
    theirs = map(metrics.tokenize, peer.decode(checkpoint, texts, 1, beam=1)["outputs"])
    greedy = keras_copy.Writer(twin, keras_copy.DecodeSettings(beam=1)).predict(texts)
    both = zip(map(metrics.tokenize, greedy), theirs, strict=True)
    same = [a == b for a, b in both if known.issuperset(a)]
    batched, alone = (peer.decode(checkpoint, texts, batch)["outputs"] for batch in (BATCH, 1))
    ours = keras_copy.Writer(twin).predict(texts)
    a, b, c = (score(SET, outputs, rows) for outputs in (batched, alone, ours))
    return (
        f"On the first {COMPARED} dev rows, its weights score {a:.1f} when it decodes in batches, "
        f"{b:.1f} when it decodes one row at a time, and {c:.1f} under our search. Decoding "
        f"greedily and one at a time, the two sides write the same on {sum(same)} of the "
        f"{len(same)} rows where we copy no unknown word."
    )


def decoding(
    peer: Peer,
    checkpoint: Path,
    twin: keras_copy.TextModel,
    default: keras_copy.TextModel,
    dev: Rows,
) -> list[Result]:
    serving.export_saved_model(twin, peer.folder / "twin")
    serving.convert_to_tflite(twin, peer.folder / "twin.tflite", quantize="int8")
    serving.export_saved_model(default, peer.folder / "default")
    saved, device, own = (serving.load(peer.folder / x) for x in ("twin", "twin.tflite", "default"))
    answer = partial(saved.run, "serving_default")
    singles, ordered = sources(dev)[:SINGLES], sorted(sources(dev), key=len)

    def theirs(texts: list[str], batch: int) -> float:
        result = peer.decode(checkpoint, texts[:batch] + texts, batch)  # one batch to warm up
        return 1000 * result["seconds"] / result["rows"]

    one, one_saved, one_device, many, many_saved, many_own = in_turn(
        lambda: theirs(singles, 1),
        lambda: decoding_ms(answer, singles, together=False),
        lambda: decoding_ms(device.predict, singles, together=False),
        lambda: theirs(ordered, BATCH),
        lambda: decoding_ms(answer, ordered, together=True),
        lambda: decoding_ms(own.predict, ordered, together=True),
    )
    return [
        Result(f"Decoding {what}, ms a sentence", f"{a:.1f}", f"{b:.2f}", a / b, goal)
        for what, a, b, goal in [
            ("one sentence, the same weights, SavedModel", one, one_saved, 3.5),
            ("in batches, the same weights, SavedModel", many, many_saved, 3),
            ("one sentence, the same weights, TFLite int8", one, one_device, 10),
            ("in batches, the default model, text to text", many, many_own, 8),
        ]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("runs/peer"))
    options = parser.parse_args()
    train, dev, test = (read(options.data / SET, split) for split in ("train", "dev", "test"))
    config = load_config({"data": {"train": "-"}}, read_preset("opennmt"))
    peer = Peer(options.out / "venv", options.out / "opennmt", config, pairs(train))
    trained = trained_peer(peer, dev, test)
    results = [training(peer, config, train)]
    with tempfile.TemporaryDirectory() as folder:
        sooner, default = time_to_score(options.data, Path(folder), dev, trained["dev"])
    checkpoint = peer.folder / trained["checkpoint"]
    twin = peer.as_keras(checkpoint)
    results += [sooner, *decoding(peer, checkpoint, twin, default, dev)]
    rows = [[r.what, r.theirs, r.ours, f"{r.ratio:.1f}×"] for r in results]
    report = (
        f"{table(['', 'OpenNMT-py', 'keras-copy', 'Ratio'], rows)}\n\n"
        f"In ten minutes the peer took {trained['steps']:,} steps, and its own search in "
        f"batches scored {trained['test']:.1f} on the test rows. "
        f"{likeness(peer, checkpoint, twin, dev)}"
    )
    write_section("peer", report)
    print(report)
    sys.exit(any(result.ratio < result.goal for result in results))


if __name__ == "__main__":
    main()
