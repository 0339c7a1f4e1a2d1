"""What to label next: sources of which the model is unsure, and that are unlike each other."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from beam_jobs.bulk.output import OutputFormat, write_rows
from beam_jobs.readers.rows import BY_GUESS, GUARDED, LABELLED_BY
from keras_copy.storage.files import atomic_file
from keras_copy.text.tokens.patterns import tokenize
from serving.runtime.predictor import Predictor

ROWS = 100
CANDIDATES = 2000
_WORN = 0.5  # What is left of a phrase's worth each time that a chosen source has it.


def choose(sources: Sequence[str], confidences: Sequence[float], count: int) -> list[int]:
    """Indices, the most useful first. A source is worth its doubt times the worth of its phrases.

    A phrase is worth more the more sources have it, so nonsense, which is unsure but teaches
    nothing, comes last.
    """
    from scipy.stats import rankdata
    from sklearn.feature_extraction.text import CountVectorizer

    def phrases(text: str) -> list[str]:
        tokens = tokenize(text)
        return ["", *tokens, *map(" ".join, pairwise(tokens))]

    holds = CountVectorizer(analyzer=phrases, binary=True).fit_transform(sources)
    worth = np.log(np.asarray(holds.sum(0), float)[0]) + 1e-6
    # By rank, since a model of few pairs is sure of nothing.
    weight = rankdata(-np.asarray(confidences)) / np.asarray(holds.sum(1))[:, 0]
    chosen = []
    for _ in range(min(count, len(sources))):
        chosen.append(best := int(np.argmax(weight * (holds @ worth))))
        weight[best] = -1
        worth[holds[best].indices] *= _WORN
    return chosen


def write_suggestions(
    path: Path, predictor: Predictor, sources: Sequence[str], count: int = ROWS
) -> int:
    """Write a CSV file that `--train` reads, with the model's guesses. Returns its rows."""
    found = list(predictor.predict(sources))
    sureness = [p.score if p.confidence is None else p.confidence for p in found]
    rows = [
        {"source": _kept(sources[i]), "target": _kept(found[i].text), LABELLED_BY: BY_GUESS}
        for i in choose(sources, sureness, count)
    ]
    with atomic_file(path) as scratch, scratch.open("wb") as file:
        return write_rows(file, OutputFormat(",", False), ["source", "target", LABELLED_BY], rows)


def _kept(text: str) -> str:
    """Text that looks guarded against a spreadsheet already gets a guard of its own."""
    return f"'{text}" if GUARDED.match(text) else text
