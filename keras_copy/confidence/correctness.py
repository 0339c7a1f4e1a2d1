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


def same_text(output: str, target: str) -> bool:
    return unicodedata.normalize("NFC", output) == unicodedata.normalize("NFC", target)


def _near_text(output: str, target: str) -> bool:
    words = [WORD.findall(unicodedata.normalize("NFC", x).lower()) for x in (output, target)]
    if not all(words):
        return same_text(output, target)
    # The words outside the longest common subsequence are the share that ROUGE-L's F1 lacks.
    return 100 * Indel.distance(*words) <= (100 - _LEAST_ROUGE) * sum(map(len, words))


CRITERIA: dict[RightIf, Criterion] = {
    "json_match": Criterion(same_json, "equals the target as parsed JSON"),
    "exact_text": Criterion(same_text, "equals the target, character for character"),
    "rougeL": Criterion(_near_text, f"has a ROUGE-L of {_LEAST_ROUGE} or more against the target"),
}
