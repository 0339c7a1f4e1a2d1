"""From text to calls and records: the int8 file's score beside a CRF's, and what it costs.

    pip install python-crfsuite
    python benchmarks/function_calls.py --data FOLDER [--cases snips_calls ...] [--minutes 3]

It calls the `keras-copy` on PATH, as a user would, and goes on from runs that are already in
`--out`. Training is timed, so keep the machine quiet. The figures go into docs/results.md.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from data_sets import Rows, file_options, int8_file, pairs, read, references, sources
from few_pairs import write_files
from peer.crf import CrfTagger
from results_page import table, write_section

import serving
from pipeline import metrics

SEEDS = 3


class Case(NamedTuple):
    title: str
    data: str
    options: tuple[str, ...] = ()
    few: bool = False
    """Whether it trains on 200 pairs, once for each seed."""


SETS = ("snips_calls", "restaurants", "resume_zh", "addresses", "snips_multi", "top_calls")
CASES = {name: Case(f"`{name}`", name) for name in SETS} | {
    "minilm": Case(
        "`snips_calls`, `--preset minilm --minutes 10`",
        "snips_calls",
        ("--preset=minilm", "--minutes=10"),
    ),
    "few": Case("`snips_calls`, 200 pairs", "snips_calls", few=True),
    "unlabelled": Case(
        "The same with `--unlabelled`", "snips_calls", ("--unlabelled={}/more.jsonl",), few=True
    ),
    "few-zh": Case("`resume_zh`, 200 pairs", "resume_zh", few=True),
    "few-zh-search": Case(
        "The same with `--mechanism span`", "resume_zh", ("--mechanism=span",), few=True
    ),
}


def score(outputs: list[str], rows: Rows) -> float:
    return float(metrics.row_scores(outputs, references(rows), json=True)["json_match"].mean())


def crf_score(train: Rows, test: Rows) -> str:
    if train[0]["target"].startswith("["):
        return ""
    with tempfile.TemporaryDirectory() as folder:
        tagger = CrfTagger(pairs(train), Path(folder))
        return f"{score([*map(tagger.predict, sources(test))], test):.1f}"


def measure(name: str, data: Path, out: Path, minutes: float) -> list[str]:
    case = CASES[name]
    data, folder = data / case.data, out / name
    files, runs = file_options(data), [folder]
    train, test = read(data, "train"), read(data, "test")
    if case.few:
        train, runs = write_files(data, folder), [folder / str(seed) for seed in range(SEEDS)]
        files = [f"--{split}={folder / split}.jsonl" for split in ("train", "dev")]
    scores = []
    for seed, run in enumerate(runs):
        options = [f"--minutes={minutes}", *(option.format(folder) for option in case.options)]
        options += [f"--set=train.seed={seed}", f"--set=data.seed={seed}"]
        subprocess.run(["keras-copy", "run", *files, f"--out={run}", *options], check=True)
        found = serving.load(int8_file(run)).predict(sources(test))
        scores.append(score([prediction.text for prediction in found], test))
    vocabulary = json.loads((run / "records/vocabulary.json").read_bytes())
    return [
        case.title,
        "tagger" if vocabulary["habits"] else "search",
        f"{statistics.mean(scores):.1f}",
        "" if case.options else crf_score(train, test),
        f"{int8_file(run).stat().st_size / 2**20:.2f}",
        f"{json.loads((run / 'metrics.json').read_bytes())['steps']:,}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("runs/calls"))
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--minutes", type=float, default=3)
    options, rows = parser.parse_args(), []
    for name in options.cases:
        rows.append(measure(name, options.data, options.out, options.minutes))
        print(*rows[-1], sep="\t", flush=True)
    header = ["Test set", "Decoder", "`json_match`", "A CRF's", "MiB", "Steps"]
    write_section("calls", table(header, rows))
