"""Which score tells a better model from a worse, for each kind of targets."""

import statistics
from collections.abc import Sequence

from keras_copy.data.target_kinds import target_kind

_LONG_TARGET = 200  # characters, from which too few outputs are exact to rank models by that
_PHRASES = {
    "edits": "edits of their sources",
    "copies": "made of their sources' words",
    "patterned": "held to a pattern",
}


def choose_metric(pairs: Sequence[tuple[str, str]], known: str | None = None) -> tuple[str, str]:
    """The score for these (source, target) pairs, and what their targets are, as a phrase.

    `known` is the kind that the config implies, for targets that look like free text.
    """
    kind: str = target_kind(pairs)
    kind = known if known and kind == "free" else kind
    if kind == "free":
        return "rougeL", "free text"
    if kind == "json":
        return "json_match", "JSON"
    if statistics.median(len(target) for _, target in pairs) >= _LONG_TARGET:
        return "cer", f"long, and {_PHRASES[kind]}"
    return "exact_text", _PHRASES[kind]
