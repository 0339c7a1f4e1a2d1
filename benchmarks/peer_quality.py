"""OpenNMT-py's test scores with copy attention, under the decoding that suits it best.

    python benchmarks/peer_quality.py --data DATA [--out runs/peer-quality]

It trains on one thread for twenty minutes of processor time, which is at least what ten minutes on
two cores give, and does not depend on what else the machine does. The dev rows choose the
checkpoint and the decoder. The figures go into docs/results.md.
"""

import argparse
import json
import os
from functools import partial
from pathlib import Path

import environment  # noqa: F401  # isort: skip

from data_sets import METRICS, TITLES, Rows, pairs, read, score, sources
from peer.opennmt import Peer
from results_page import table, write_section

import keras_copy
from pipeline.config import load_config, read_preset
from pipeline.stages.evaluate import spread

SETS = ("reuters_headline", "rewrite_zh", "webnlg")
PROCESSOR_SECONDS, DEV_ROWS = 1200, 300


def measure(name: str, data: Path, out: Path) -> dict:
    """The steps, each decoder's dev score, and the test score of the best."""
    train, dev, test = (read(data / name, split) for split in ("train", "dev", "test"))
    config = load_config({"data": {"train": "-"}}, read_preset("opennmt"))
    peer = Peer(out / "venv", out / name, config, pairs(train))
    steps = peer.train("model", PROCESSOR_SECONDS, clock="process_time")["steps"]

    def own(batch: int, checkpoint: Path, rows: Rows) -> float:
        return score(name, peer.decode(checkpoint, sources(rows), batch)["outputs"], rows)

    def ours(checkpoint: Path, rows: Rows) -> float:
        writer = keras_copy.Writer(peer.as_keras(checkpoint))
        return score(name, writer.predict(sources(rows)), rows)

    dev = spread(dev, DEV_ROWS)
    checkpoint = max(peer.checkpoints("model"), key=lambda path: ours(path, dev))
    decoders = {"batches": partial(own, 64), "single": partial(own, 1), "ours": ours}
    on_dev = {key: decode(checkpoint, dev) for key, decode in decoders.items()}
    best = decoders[max(on_dev, key=on_dev.__getitem__)]
    return {"steps": steps, "dev": on_dev, "test": best(checkpoint, test)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("runs/peer-quality"))
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    rows = []
    for name in SETS:
        record = options.out / f"{name}.json"
        if not record.exists():
            record.write_text(json.dumps(measure(name, options.data, options.out)))
        found = json.loads(record.read_text())
        scores = map("{:.1f}".format, [*found["dev"].values(), found["test"]])
        rows.append([f"`{name}`", TITLES[METRICS[name]], f"{found['steps']:,}", *scores])
    decoders = ["Dev, its search in batches", "Dev, its search row by row", "Dev, our search"]
    markdown = table(["Set", "Score", "Steps", *decoders, "Test, the best of those"], rows)
    write_section("peer-quality", markdown)
    print(markdown)
