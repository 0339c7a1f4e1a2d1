"""What each part of the search's training gains: the same short runs with it and without it.

    python benchmarks/ablations.py --data DATA [--out runs/ablations] [--seeds 3]

Steps are fixed, so the machine need not be quiet, and a second process can share the work. It goes
on from the scores that are in `--out`. The figures go into docs/results.md.
"""

import argparse
import operator
import statistics
import tempfile
import time
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import environment  # noqa: F401  # isort: skip

import keras
from data_sets import METRICS, TITLES, read, score, sources
from few_pairs import write_files
from results_page import table, write_section

import keras_copy
from pipeline.config import load_config, read_preset
from pipeline.tasks import task_for_records
from pipeline.tasks.text_records import prepare_records, train_on_records

DEV_ROWS = 1000


class Setting(NamedTuple):
    data: str
    steps: int
    pairs: str = "all"
    """Or "200", or "200, unlabelled"."""

    def __str__(self) -> str:
        return f"`{self.data}`, {self.pairs}"


class Part(NamedTuple):
    settings: list[Setting]
    off: dict[str, Any] | tuple[str, Any]
    """A layer of the config, or else a name in the code and its stand-in."""


FEW = [Setting("reuters_headline", 300, "200"), Setting("rewrite_zh", 300, "200")]
UNLABELLED = [setting._replace(steps=500, pairs="200, unlabelled") for setting in FEW]
ALL = [Setting("rewrite_zh", 400)]
TASKS = "keras_copy.tasks"
PARTS = {
    "Pretrained vectors": Part(FEW[:1], {"data": {"vectors": "none"}}),
    "Made pairs": Part(FEW, {"data": {"augment": False}}),
    "Denoising": Part(UNLABELLED, (f"{TASKS}.text_task.TextTask.denoises", False)),
    "Vectors from neighbours": Part(
        UNLABELLED, (f"{TASKS}.text_base.TextBase.learn_vectors", lambda *_: None)
    ),
    "Field tagging": Part(
        [Setting("top_calls", 400)],
        (f"{TASKS}.extraction.task.Extraction.side_task", lambda *_: None),
    ),
    "Selection loss": Part(ALL + FEW, {"model": {"selection_loss": 0}}),
    "Language loss": Part(ALL + FEW[1:], {"model": {"language_loss": 0}}),
}


def trained_score(setting: Setting, off: Any, seed: int, data: Path) -> float:
    keras.backend.clear_session()
    data, layers = data / setting.data, [off] if isinstance(off, dict) else []
    patched = patch(*off) if isinstance(off, tuple) else nullcontext()
    with tempfile.TemporaryDirectory() as scratch, patched:
        folder = Path(scratch)
        files = {split: f"{data / split}.jsonl.gz" for split in ("train", "dev")}
        if setting.pairs != "all":
            write_files(data, folder)
            files = {split: f"{folder / split}.jsonl" for split in files}
        files |= {"unlabelled": f"{folder}/more.jsonl"} if "unlabelled" in setting.pairs else {}
        train = {"steps": setting.steps, "seed": seed, "validations": 1}
        config = load_config(read_preset("small"), {"data": files, "train": train}, *layers)
        records = folder / "records"
        prepare_records(config, records, None, ())
        config = task_for_records(config, records).settled(config)
        model, _ = train_on_records(config, records, folder, None, time.monotonic(), False)
    dev = read(data, "dev")[:DEV_ROWS]
    writer = keras_copy.Writer(model, keras_copy.DecodeSettings(beam=1))
    return score(setting.data, writer.predict(sources(dev)), dev)


def scores(setting: Setting, part: str | None, options: argparse.Namespace) -> list[float]:
    """Of each seed, but for those that another process is at. An empty file claims a run."""
    files = [
        options.out / f"{setting} {part} {seed}".replace("`", "") for seed in range(options.seeds)
    ]
    for seed, file in enumerate(files):
        with suppress(FileExistsError), file.open("x") as claimed:
            claimed.write(str(trained_score(setting, part and PARTS[part].off, seed, options.data)))
    return [float(text) for file in files if (text := file.read_text())]


def shown(values: list[float]) -> str:
    return f"{statistics.mean(values):.1f} ±{statistics.stdev(values):.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("runs/ablations"))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    found = {
        (name, setting): [scores(setting, part, options) for part in (None, name)]
        for name, (settings, _) in PARTS.items()
        for setting in settings
    }
    if any(len(side) < options.seeds for both in found.values() for side in both):
        raise SystemExit(
            f"Some runs are not done. If none is going on, delete the empty files in {options.out}."
        )
    rows = []
    for (name, setting), (on, off) in found.items():
        figures = map(shown, (on, off, [*map(operator.sub, on, off)]))
        rows.append([name, setting, TITLES[METRICS[setting.data]], setting.steps, *figures])
    header = ["Part", "Dev set, and pairs", "Score", "Steps", "With it", "Without it", "Gain"]
    write_section("ablations", markdown := table(header, rows))
    print(markdown)
