"""Classify texts by the keywords that a copy model finds in them.

    python classify.py RUN train.jsonl test.jsonl

Each line of the two files has a `source` and a `label`.
"""

import json
import sys

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from serving import KeywordTransformer


def read(path):
    with open(path, encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    return [row["source"] for row in rows], [row["label"] for row in rows]


run, train, test = sys.argv[1:]
classifier = make_pipeline(
    KeywordTransformer(run, top=5),
    TfidfVectorizer(token_pattern=r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+", ngram_range=(1, 2)),
    LinearSVC(),
)
classifier.fit(*read(train))
print(f"accuracy {classifier.score(*read(test)):.3f}")
