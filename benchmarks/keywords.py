"""Copied keywords against TF-IDF's and TextRank's, as keywords and as input to a classifier.

    pip install jieba
    python benchmarks/keywords.py --data FOLDER [--out runs/keywords] [--split dev]

The copy models learn to write titles, and see no keyword or label. Test figures go into
docs/papers.md.
"""

import argparse
import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import jieba
import jieba.analyse
import numpy as np
from data_sets import Rows, read
from results_page import PAPERS, table, write_section
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from trial import PLAIN

from pipeline.config import load_config, read_preset
from pipeline.metrics import tokenize
from pipeline.run_folder.run import Run
from pipeline.stages.runner import run_stages
from serving import KeywordTransformer

TOP = 5
Keywords = list[list[str]]


def copied(name: str, data: Path, out: Path, texts: Sequence[str]) -> Keywords:
    chinese = name == "csl_labelled"
    sets = [name, "csl_title"] if chinese else [name]
    layer = {
        "data": {
            "train": ",".join(str(data / folder / "train.jsonl.gz") for folder in sets),
            "dev": str(data / name / "dev.jsonl.gz"),
        },
        "text": {"max_source_tokens": 400 if chinese else 100},
        "model": {"mechanism": "pointer-generator"},
        "train": {"steps": 600, "validations": 3, "average_weights": False},
        "export": {"tflite": False},
    }
    run = Run(out / name, load_config(read_preset("small"), PLAIN, layer))
    run_stages(run, ["prepare", "train", "export"], show_checks=False)
    return [x.split("\n") for x in KeywordTransformer(run.candidate.folder, TOP).transform(texts)]


def english_words(text: str) -> list[str]:
    return re.findall(r"[a-z]{2,}", text.lower())


def by_tfidf(train: Sequence[str], texts: Sequence[str]) -> Keywords:
    """All of each English text's words but the stop words, the weightiest first."""
    vectorizer = TfidfVectorizer(token_pattern="[a-z]{2,}", stop_words="english").fit(train)
    words, rows = vectorizer.get_feature_names_out(), vectorizer.transform(texts)
    return [list(words[row.indices[np.argsort(-row.data, kind="stable")]]) for row in rows]


def as_long_as(ranked: list[str], others: list[str]) -> list[str]:
    """The first of `ranked`, up to as many characters as `others` have."""
    lengths = np.cumsum([len(word) for word in ranked])
    return ranked[: np.searchsorted(lengths, sum(len("".join(x.split())) for x in others)) + 1]


def systems(name: str, data: Path, out: Path, train: Rows, test: Rows) -> dict[str, Keywords]:
    texts = [row["source"] for row in (*train, *test)]
    found = {f"{TOP} copied keywords": (own := copied(name, data, out, texts))}
    words: Callable[[str], list[str]] = english_words
    if name == "csl_labelled":
        ranked = [jieba.analyse.extract_tags(text, None) for text in texts]
        found[f"{TOP} by TextRank"] = [jieba.analyse.textrank(text, TOP) for text in texts]

        def words(text: str) -> list[str]:
            return [word for word in jieba.lcut(text) if word.isalnum()]
    else:
        ranked = by_tfidf(texts[: len(train)], texts)
    return found | {
        f"{TOP} by TF-IDF": [row[:TOP] for row in ranked],
        "TF-IDF, as many characters as were copied": list(map(as_long_as, ranked, own)),
        "Lead words, as many characters": list(map(as_long_as, map(words, texts), own)),
        "The full text": [[text] for text in texts],
    }


def f1(found: Keywords, rows: Rows) -> float:
    """The mean F1 of exact matches, in any case, with precision out of `TOP`."""
    wanted = [{keyword.lower() for keyword in row["keywords"]} for row in rows]
    hits = [len({x.lower() for x in one} & true) for one, true in zip(found, wanted, strict=True)]
    return 100 * np.mean([2 * n / (TOP + len(true)) for n, true in zip(hits, wanted, strict=True)])


def accuracy(found: Keywords, train: Rows, test: Rows) -> float:
    def features(phrases: list[str]) -> list[str]:
        rows = [[word for word in tokenize(phrase) if word.isalnum()] for phrase in phrases]
        return [feature for row in rows for feature in (*row, *map(" ".join, pairwise(row)))]

    classifier = make_pipeline(TfidfVectorizer(analyzer=features), LinearSVC(random_state=0))
    classifier.fit(found[: len(train)], [row["label"] for row in train])
    return 100 * classifier.score(found[len(train) :], [row["label"] for row in test])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("runs/keywords"))
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    options = parser.parse_args()
    cells: dict[str, dict[str, str]] = {}
    for name in ("csl_labelled", "reuters_r8"):
        train, test = (read(options.data / name, split) for split in ("train", options.split))
        for system, found in systems(name, options.data, options.out, train, test).items():
            row = cells.setdefault(system, {})
            row[f"Accuracy, `{name}`"] = f"{accuracy(found, train, test):.1f}"
            if name == "csl_labelled" and system.startswith(str(TOP)):
                row["F1@5, `csl_labelled`"] = f"{f1(found[len(train) :], test):.1f}"
    header = ["F1@5, `csl_labelled`", "Accuracy, `csl_labelled`", "Accuracy, `reuters_r8`"]
    rows = [[system, *(row.get(name, "") for name in header)] for system, row in cells.items()]
    print(markdown := table(["", *header], rows))
    if options.split == "test":
        write_section("keywords", markdown, PAPERS)


if __name__ == "__main__":
    main()
