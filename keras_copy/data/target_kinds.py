"""What kind of targets a data set has. Imports no TensorFlow."""

import statistics
from collections.abc import Sequence
from typing import Literal

from rapidfuzz.distance import Indel

from keras_copy.schema.values import container_in
from keras_copy.text.score_tokens import tokenize

TargetKind = Literal["json", "edits", "copies", "free"]

_MOST = 0.8
_EDIT_SIMILARITY = 0.75  # Disfluency removal has about 0.8, and writing from data 0.6.


def target_kind(pairs: Sequence[tuple[str, str]]) -> TargetKind:
    """Whether the targets are JSON, edits of their sources, made of their words, or free text."""
    sources, targets = zip(*pairs, strict=True)
    if statistics.mean(container_in(target) is not None for target in targets) >= _MOST:
        return "json"
    if statistics.median(map(Indel.normalized_similarity, sources, targets)) >= _EDIT_SIMILARITY:
        return "edits"
    return "copies" if statistics.mean(map(_is_copied, sources, targets)) >= _MOST else "free"


def _is_copied(source: str, target: str) -> bool:
    return set(tokenize(target)) <= set(tokenize(source))
