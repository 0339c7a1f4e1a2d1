"""What kind of targets a data set has, and so which score tells a better model from a worse."""

import json
import statistics
from collections.abc import Sequence

from rapidfuzz.distance import Indel

from pipeline.metrics import tokenize

_NEARLY_ALL, _MOST = 0.95, 0.8
_EDIT_SIMILARITY = 0.75  # Disfluency removal has about 0.8, and writing from data 0.6.
_LONG_TARGET = 200  # characters, from which too few outputs are exact to rank models by that


def choose_metric(pairs: Sequence[tuple[str, str]]) -> tuple[str, str]:
    """The score for these (source, target) pairs, and what their targets are, as a phrase."""
    sources, targets = zip(*pairs, strict=True)
    if statistics.mean(map(_is_json, targets)) >= _NEARLY_ALL:
        kind = "JSON"
    elif statistics.median(map(Indel.normalized_similarity, sources, targets)) >= _EDIT_SIMILARITY:
        kind = "edits of their sources"
    elif statistics.mean(map(_is_copied, sources, targets)) >= _MOST:
        kind = "made of their sources' words"
    else:
        return "rougeL", "free text"
    if statistics.median(map(len, targets)) >= _LONG_TARGET:
        return "cer", f"long, and {kind}"
    return "exact_text", kind


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False


def _is_copied(source: str, target: str) -> bool:
    return set(tokenize(target)) <= set(tokenize(source))
