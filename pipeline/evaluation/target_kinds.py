"""Which score tells a better model from a worse, for each kind of targets."""

import statistics
from collections.abc import Sequence

from keras_copy.data.target_kinds import target_kind

_LONG_TARGET = 200  # characters, from which too few outputs are exact to rank models by that
_PHRASES = {"edits": "edits of their sources", "copies": "made of their sources' words"}


def choose_metric(pairs: Sequence[tuple[str, str]]) -> tuple[str, str]:
    """The score for these (source, target) pairs, and what their targets are, as a phrase."""
    kind = target_kind(pairs)
    if kind == "free":
        return "rougeL", "free text"
    if kind == "json":
        return "json_match", "JSON"
    if statistics.median(len(target) for _, target in pairs) >= _LONG_TARGET:
        return "cer", f"long, and {_PHRASES[kind]}"
    return "exact_text", _PHRASES[kind]
