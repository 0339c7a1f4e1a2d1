"""Scores for text, in percent. Imports no TensorFlow.

ROUGE, BLEU and exact match work on lower-cased tokens. `exact_text`, `chrf` and `cer` work on the
text as it is written, and `json_valid`, `json_match` and `field_f1` on its parsed value.
`references[i]` holds every reference of row i, its target first.
"""

import statistics
from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import regex
from nltk.stem.porter import PorterStemmer
from rapidfuzz.distance import Levenshtein
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU, CHRF
from scipy import stats

from keras_copy.errors import InputError
from keras_copy.text.json_values import container_in, leaves, parse, same_json
from keras_copy.text.tokens.normal_form import nfc
from keras_copy.text.tokens.patterns import TOKEN, WORD, tokenize
from keras_copy.text.vocabulary.targets import are_json

if TYPE_CHECKING:
    from keras_copy.tasks.extraction.schema import Schema

References = Sequence[Sequence[str]]

TOKENIZATION = (
    "lower-cased: one character of a script without spaces, such as Chinese or Thai; a run of "
    "other letters and digits; or one punctuation mark"
)
_ACCENTED = regex.compile(r"[\x80-\u024f]")
_ROUGE_TYPES = {"rouge1": "rouge1", "rouge2": "rouge2", "rougeL": "rougeLsum"}
_RESAMPLES, _RESAMPLES_AT_ONCE = 2000, 100
_LONGEST_UNSTEMMED = 3  # as in rouge-score and the Perl scorer


def score(
    predictions: Sequence[str], references: References, stem: bool = False, json: bool | None = None
) -> dict[str, float]:
    """Every score that needs no more than the references. `stem` affects ROUGE alone.

    The scores for JSON are given with `json`, or by default if the targets are JSON.
    """
    rows = row_scores(predictions, references, stem, json)
    means = {name: float(values.mean()) for name, values in rows.items()}
    of_json = {}
    if "json_match" in means:
        of_json = {
            "json_valid": json_valid(predictions),
            "json_match": means["json_match"],
            "field_f1": field_f1(predictions, references),
        }
    return {
        **of_json,
        **{name: means[name] for name in _ROUGE_TYPES},
        "bleu": bleu(predictions, references),
        "exact_match": means["exact_match"],
        "exact_text": means["exact_text"],
        "chrf": chrf(predictions, references),
        "cer": means["cer"],
    }


def row_scores(
    predictions: Sequence[str], references: References, stem: bool = False, json: bool | None = None
) -> dict[str, np.ndarray]:
    """A value for each row, whose mean is the score of that name."""
    scores = _rouge(predictions, references, stem) | _against_target(predictions, references)
    targets = [row[0] for row in references]
    if are_json(targets) if json is None else json:
        scores["json_match"] = 100.0 * np.array(list(map(same_json, predictions, targets)))
    return scores


def json_valid(predictions: Sequence[str], schema: "Schema | None" = None) -> float:
    """The share that parse, repeat no key and fit `schema`."""

    def is_valid(text: str) -> bool:
        try:
            parse(text)
        except ValueError:
            return False
        return schema is None or schema.problem(text) is None

    return 100.0 * statistics.mean(map(is_valid, predictions))


def field_f1(predictions: Sequence[str], references: References) -> float:
    """Micro F1 over the (path, value) of every leaf. A text that does not parse has no leaves."""
    _check_rows(predictions, references)
    shared = total = 0
    for text, row in zip(predictions, references, strict=True):
        found, wanted = (leaves(container_in(x) or {}) for x in (text, row[0]))
        shared += len(found & wanted)
        total += len(found) + len(wanted)
    return 200.0 * shared / total if total else 100.0


def unchanged(
    predictions: Sequence[str], targets: Sequence[str], sources: Sequence[str]
) -> float | None:
    """Of the rows whose target is their source, the share returned untouched; None if none is."""
    rows = (map(nfc, row) for row in zip(predictions, targets, sources, strict=True))
    kept = [text == source for text, target, source in rows if target == source]
    return 100.0 * statistics.mean(kept) if kept else None


def chrf(predictions: Sequence[str], references: References) -> float:
    """sacrebleu's corpus chrF, with case and with all references."""
    return CHRF().corpus_score(*_for_sacrebleu(predictions, references, nfc)).score


def bleu(predictions: Sequence[str], references: References) -> float:
    """Corpus BLEU with all references. Rows may differ in how many they have."""
    texts = _for_sacrebleu(predictions, references, lambda text: " ".join(tokenize(text)))
    return min(BLEU(tokenize="none", force=True).corpus_score(*texts).score, 100.0)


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
        needed = Counter(w for w in tokenize(target) if w in copyable and w not in generable)
        wanted += needed.total()
        found += (needed & Counter(tokenize(prediction))).total()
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
    confidence: float = 0.95,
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
        n_resamples=_RESAMPLES,
        batch=_RESAMPLES_AT_ONCE,
        confidence_level=confidence,
        method="percentile",
        rng=0,
    )
    means, (low, high) = found.bootstrap_distribution, found.confidence_interval
    tail = (min((means <= 0).sum(), (means >= 0).sum()) + 1) / (_RESAMPLES + 1)
    return Difference(float(gains.mean()), float(low), float(high), min(1.0, 2 * float(tail)))


def _rouge(predictions: Sequence[str], references: References, stem: bool) -> dict[str, np.ndarray]:
    """F1 against the target, with punctuation left out. L is summary-level, with one sentence a
    line, which for single lines is the plain longest common subsequence."""
    _check_rows(predictions, references)
    scorer = RougeScorer(list(_ROUGE_TYPES.values()), tokenizer=_RougeWords(stem))
    found = [scorer.score(row[0], text) for row, text in zip(references, predictions, strict=True)]
    return {
        name: np.array([100.0 * row[kind].fmeasure for row in found])
        for name, kind in _ROUGE_TYPES.items()
    }


def _against_target(predictions: Sequence[str], references: References) -> dict[str, np.ndarray]:
    pairs = [(nfc(text), nfc(row[0])) for text, row in zip(predictions, references, strict=True)]
    same_tokens = ["".join(tokenize(text)) == "".join(tokenize(target)) for text, target in pairs]
    distances = np.array([Levenshtein.distance(*pair) for pair in pairs])
    characters = max(sum(len(target) for _, target in pairs), 1)
    return {
        "exact_match": 100.0 * np.array(same_tokens),
        "exact_text": 100.0 * (distances == 0),
        # Over the targets' mean length, so that the rows' mean is the rate of the whole set.
        "cer": 100.0 * distances * len(pairs) / characters,
    }


def _for_sacrebleu(
    predictions: Sequence[str], references: References, prepare: Callable[[str], str]
) -> tuple[list[str], Any]:
    """Hypotheses, and a stream for each reference, with None where a row has fewer."""
    _check_rows(predictions, references)
    streams = [
        [prepare(row[i]) if i < len(row) else None for row in references]
        for i in range(max(map(len, references)))
    ]
    return list(map(prepare, predictions)), streams


class _RougeWords:
    """A tokenizer for rouge-score, whose own drops everything but ASCII."""

    def __init__(self, stem: bool) -> None:
        self._stem = lru_cache(maxsize=None)(PorterStemmer().stem) if stem else None

    def tokenize(self, text: str) -> list[str]:
        text = nfc(text).lower()
        if self._stem is None:
            return WORD.findall(text)
        # Stemming is for comparing with published English figures, whose scorers end a word at
        # an accented letter.
        found = WORD.findall(_ACCENTED.sub(" ", text))
        return [self._stem(word) if len(word) > _LONGEST_UNSTEMMED else word for word in found]


def _lead(text: str, length: int) -> str:
    for count, token in enumerate(TOKEN.finditer(text), 1):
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
