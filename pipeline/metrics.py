"""Scores for text, from 0 to 100. Imports no TensorFlow.

All work on lower-cased tokens: one Han character, a run of other letters and digits, or one
punctuation mark. `references[i]` holds every reference of row i, its target first.
"""

import statistics
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import regex
from nltk.stem.porter import PorterStemmer
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU
from scipy import stats

from keras_copy.errors import InputError

References = Sequence[Sequence[str]]

TOKENIZATION = "lower-cased: one Han character, a run of other letters and digits, or one mark"
_WORD = regex.compile(r"\p{Han}|[[\p{L}\p{M}\p{N}]--\p{Han}]+", regex.VERSION1)
_TOKEN = regex.compile(_WORD.pattern + r"|\S", regex.VERSION1)
_ACCENTED = regex.compile(r"[\x80-\u024f]")
_ROUGE_TYPES = {"rouge1": "rouge1", "rouge2": "rouge2", "rougeL": "rougeLsum"}
_RESAMPLES_AT_ONCE = 100
_LONGEST_UNSTEMMED = 3  # as in rouge-score and the Perl scorer


def tokenize(text: str) -> list[str]:
    """The tokens that every score is defined on."""
    return _TOKEN.findall(text.lower())


def score(
    predictions: Sequence[str], references: References, stem: bool = False
) -> dict[str, float]:
    """ROUGE-1, -2 and -L, BLEU and exact match. `stem` affects ROUGE alone."""
    rows = row_scores(predictions, references, stem)
    return {
        **{name: float(rows[name].mean()) for name in _ROUGE_TYPES},
        "bleu": bleu(predictions, references),
        "exact_match": float(rows["exact_match"].mean()),
    }


def row_scores(
    predictions: Sequence[str], references: References, stem: bool = False
) -> dict[str, np.ndarray]:
    """Each row's ROUGE F1 and exact match against its target.

    ROUGE leaves punctuation out. Its L is summary-level, with one sentence a line, which for
    single lines is the plain longest common subsequence.
    """
    _check_rows(predictions, references)
    scorer = RougeScorer(list(_ROUGE_TYPES.values()), tokenizer=_RougeWords(stem))
    pairs = [(row[0], text) for row, text in zip(references, predictions, strict=True)]
    rouges = [scorer.score(target, text) for target, text in pairs]
    scores = {
        name: np.array([100.0 * row[kind].fmeasure for row in rouges])
        for name, kind in _ROUGE_TYPES.items()
    }
    same = ["".join(tokenize(target)) == "".join(tokenize(text)) for target, text in pairs]
    return {**scores, "exact_match": 100.0 * np.array(same)}


def bleu(predictions: Sequence[str], references: References) -> float:
    """Corpus BLEU with all references. Rows may differ in how many they have."""
    _check_rows(predictions, references)
    streams = [
        [" ".join(tokenize(row[i])) if i < len(row) else None for row in references]
        for i in range(max(map(len, references)))
    ]
    hypotheses = [" ".join(tokenize(text)) for text in predictions]
    metric = BLEU(tokenize="none", force=True)
    return min(metric.corpus_score(hypotheses, streams).score, 100.0)  # type: ignore[arg-type]


def copy_recall(
    predictions: Sequence[str],
    targets: Sequence[str],
    sources: Sequence[str],
    generable: Container[str],
) -> float | None:
    """Recall of the target words that only copying can produce; None if there are none.

    Such a word is in its row's source and not in `generable`. Repeats count separately.
    """
    found = wanted = 0
    for prediction, target, source in zip(predictions, targets, sources, strict=True):
        copyable = set(tokenize(source))
        words = Counter(w for w in tokenize(target) if w in copyable and w not in generable)
        wanted += words.total()
        found += (words & Counter(tokenize(prediction))).total()
    return 100 * found / wanted if wanted else None


def baselines(sources: Sequence[str], references: References) -> dict[str, list[str]]:
    """Predictions that need no model: the source, and its first N tokens.

    N is the median length of the targets.
    """
    _check_rows(sources, references)
    length = max(1, statistics.median_low(len(tokenize(row[0])) for row in references))
    return {
        "copy the source": list(sources),
        f"lead {length}": [_lead(source, length) for source in sources],
    }


@dataclass(frozen=True)
class Difference:
    """By how much a candidate's mean score is above a baseline's."""

    mean: float
    low: float
    high: float
    """`low` to `high` is the confidence interval."""
    p_value: float
    """Two-sided, for the hypothesis that the two are level."""


def paired_bootstrap(
    candidate: Sequence[float] | np.ndarray,
    baseline: Sequence[float] | np.ndarray,
    samples: int = 2000,
    confidence: float = 0.95,
    seed: int = 0,
) -> Difference:
    """Compare two systems' `row_scores` on the same rows, by resampling the rows."""
    if len(candidate) != len(baseline) or not len(candidate):
        raise InputError(
            f"Cannot pair {len(candidate)} scores with {len(baseline)}. Score the same rows."
        )
    gains = np.asarray(candidate, float) - np.asarray(baseline, float)
    found = stats.bootstrap(
        [np.resize(gains, max(len(gains), 2))],  # SciPy refuses a single row.
        np.mean,
        n_resamples=samples,
        batch=_RESAMPLES_AT_ONCE,
        confidence_level=confidence,
        method="percentile",
        rng=seed,
    )
    means, (low, high) = found.bootstrap_distribution, found.confidence_interval
    tail = (min((means <= 0).sum(), (means >= 0).sum()) + 1) / (samples + 1)
    return Difference(float(gains.mean()), float(low), float(high), min(1.0, 2 * float(tail)))


class _RougeWords:
    """A tokenizer for rouge-score, whose own drops everything but ASCII."""

    def __init__(self, stem: bool) -> None:
        self._stem = lru_cache(maxsize=None)(PorterStemmer().stem) if stem else None

    def tokenize(self, text: str) -> list[str]:
        if self._stem is None:
            return _WORD.findall(text.lower())
        # Stemming is for comparing with published English figures, whose scorers end a word at
        # an accented letter.
        words = _WORD.findall(_ACCENTED.sub(" ", text.lower()))
        return [self._stem(word) if len(word) > _LONGEST_UNSTEMMED else word for word in words]


def _lead(text: str, length: int) -> str:
    for count, token in enumerate(_TOKEN.finditer(text), 1):
        if count == length:
            return text[: token.end()]
    return text


def _check_rows(predictions: Sequence[str], references: References) -> None:
    if len(predictions) != len(references):
        raise InputError(
            f"There are {len(predictions)} predictions and {len(references)} rows of references. "
            "Give one prediction for each row, in the same order."
        )
    if not predictions:
        raise InputError("There is nothing to score. Give at least one row.")
    for number, row in enumerate(references, 1):
        if isinstance(row, str) or not row:
            raise InputError(f"Row {number} needs a list of one or more references, not {row!r}.")
