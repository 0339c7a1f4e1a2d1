"""What prepare has found out about a data set's targets. Imports no TensorFlow."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from keras_copy.text.json_values import container_in
from keras_copy.text.tokens.patterns import tokenize

TargetKind = Literal["json", "edits", "copies", "free"]

_MOSTLY_COPIED = 0.8
_EDIT_SIMILARITY = 0.75  # Disfluency removal has about 0.8, and writing from data 0.6.


@dataclass(frozen=True)
class Targets:
    """It is stored with the vocabulary, and so with each model. It decides the task."""

    kind: TargetKind | None = None
    """None if no prepare has seen them, as with a vocabulary that was built by hand."""
    longest: int = 0
    """Tokens in the longest training target."""
    schema: str | None = None
    """The JSON Schema or list of tools that they fit, as JSON."""
    rules: Mapping[str, Any] | None = None
    """What else the task has learned from the pairs, as JSON."""
    note: str | None = None
    """For the user: which decoder writes them, and why, where there was a choice."""


def are_json(texts: Sequence[str]) -> bool:
    """Whether more than half are JSON objects or arrays."""
    return 2 * sum(container_in(text) is not None for text in texts) > len(texts)


def target_kind(pairs: Sequence[tuple[str, str]]) -> TargetKind:
    """Whether the targets are JSON, edits of their sources, made of their words, or free text."""
    from rapidfuzz.distance import Indel

    sources, targets = zip(*pairs, strict=True)
    if are_json(targets):
        return "json"
    if statistics.median(map(Indel.normalized_similarity, sources, targets)) >= _EDIT_SIMILARITY:
        return "edits"
    copied = statistics.mean(map(_is_copied, sources, targets))
    return "copies" if copied >= _MOSTLY_COPIED else "free"


def _is_copied(source: str, target: str) -> bool:
    return set(tokenize(target)) <= set(tokenize(source))
