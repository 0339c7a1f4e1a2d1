"""The data sets of the results: where their files are, and how each is scored."""

import gzip
import json
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pipeline import metrics

Rows = Sequence[Mapping[str, Any]]

METRICS = {
    "rewrite_zh": "exact_match",
    "reuters_headline": "rougeL",
    "webnlg": "bleu",
    "csl_title": "rougeL",
    "disfl_qa": "exact_text",
    "nl2bash": "exact_text",
    "snips_calls": "json_match",
    "top_calls": "json_match",
}
TITLES = {
    "exact_match": "exact match",
    "exact_text": "exact text",
    "json_match": "`json_match`",
    "rougeL": "ROUGE-L",
    "bleu": "BLEU",
}


def read(folder: Path, split: str) -> Rows:
    with gzip.open(folder / f"{split}.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def pairs(rows: Rows) -> list[tuple[str, str]]:
    return [(row["source"], row["target"]) for row in rows]


def sources(rows: Rows) -> list[str]:
    return [row["source"] for row in rows]


def file_options(folder: Path, splits: Sequence[str] = ("train", "dev", "test")) -> list[str]:
    """What tells the command line of a set's files."""
    return [f"--{split}={folder / split}.jsonl.gz" for split in splits]


def int8_file(run: Path) -> Path:
    """That of the run's newest model, whether or not it is served."""
    file = run / "measured-int8.tflite"
    if not file.exists():
        command = ["keras-copy", "tflite", str(run / "export"), "--quantize=int8", f"--out={file}"]
        subprocess.run(command, check=True)
    return file


def references(rows: Rows) -> list[list[str]]:
    return [row.get("references") or [row["target"]] for row in rows]


def score(name: str, outputs: Sequence[str], rows: Rows) -> float:
    """The set's own measure."""
    if METRICS[name] == "bleu":
        return metrics.bleu(outputs, references(rows))
    scores = metrics.row_scores(outputs, [[row["target"]] for row in rows])
    return float(scores[METRICS[name]].mean())
