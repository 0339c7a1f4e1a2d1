"""When an output counts as right."""

import unicodedata
from collections.abc import Callable
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel

from keras_copy.text.json_values import same_json
from keras_copy.text.tokens.patterns import WORD

RightIf = Literal["json_match", "exact_text", "rougeL"]

_LEAST_ROUGE = 50


class Criterion(NamedTuple):
    is_right: Callable[[str, str], bool]
    """Of an output and its target."""
    phrase: str
    """What follows "the output"."""
    score: Callable[[str, str], float]
    """From 0 to 1."""


def same_text(output: str, target: str) -> bool:
    return unicodedata.normalize("NFC", output) == unicodedata.normalize("NFC", target)


def _near_text(output: str, target: str) -> bool:
    return round(100 * _rouge_l(output, target), 6) >= _LEAST_ROUGE


def _rouge_l(output: str, target: str) -> float:
    words = [WORD.findall(unicodedata.normalize("NFC", x).lower()) for x in (output, target)]
    # The words outside the longest common subsequence are the share that ROUGE-L's F1 lacks.
    return Indel.normalized_similarity(*words) if all(words) else same_text(output, target)


CRITERIA: dict[RightIf, Criterion] = {
    "json_match": Criterion(same_json, "equals the target as parsed JSON", same_json),
    "exact_text": Criterion(same_text, "equals the target, character for character", same_text),
    "rougeL": Criterion(
        _near_text, f"has a ROUGE-L of {_LEAST_ROUGE} or more against the target", _rouge_l
    ),
}
