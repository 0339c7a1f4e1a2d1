"""When an output counts as right."""

import statistics
import unicodedata
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel

from keras_copy.data.target_kinds import target_kind
from keras_copy.schema.values import same_json
from keras_copy.text.score_tokens import WORD

RightIf = Literal["json_match", "exact_text", "rougeL"]

_LEAST_ROUGE = 50


class Criterion(NamedTuple):
    is_right: Callable[[str, str], bool]
    """Of an output and its target."""
    phrase: str
    """What follows "the output"."""


def _same_text(output: str, target: str) -> bool:
    return unicodedata.normalize("NFC", output) == unicodedata.normalize("NFC", target)


def _near_text(output: str, target: str) -> bool:
    words = [WORD.findall(unicodedata.normalize("NFC", x).lower()) for x in (output, target)]
    if not all(words):
        return _same_text(output, target)
    # The words outside the longest common subsequence are the share that ROUGE-L's F1 lacks.
    return 100 * Indel.distance(*words) <= (100 - _LEAST_ROUGE) * sum(map(len, words))


CRITERIA: dict[RightIf, Criterion] = {
    "json_match": Criterion(same_json, "equals the target as parsed JSON"),
    "exact_text": Criterion(_same_text, "equals the target, character for character"),
    "rougeL": Criterion(_near_text, f"has a ROUGE-L of {_LEAST_ROUGE} or more against the target"),
}


def choose_criterion(
    pairs: Sequence[tuple[str, str]], outputs: Sequence[str], may_be_free: bool = True
) -> RightIf:
    """The strictest that suits these (source, target) pairs and a model's outputs for them.

    Edits, and what a pattern shapes, are no free text, however little they resemble their sources.
    """
    kind = target_kind(pairs)
    if kind == "json":
        return "json_match"
    # Targets that a model mostly hits exactly, as from a template, are not free either.
    exact = statistics.mean(map(_same_text, outputs, (target for _, target in pairs)))
    return "rougeL" if kind == "free" and may_be_free and exact < 0.5 else "exact_text"
