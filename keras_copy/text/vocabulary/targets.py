"""What prepare has found out about a data set's targets. Imports no TensorFlow."""

import re
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from keras_copy.text.json_values import container_in
from keras_copy.text.tokens.numbers import NumberStyle
from keras_copy.text.tokens.patterns import WORD, tokenize

TargetKind = Literal["json", "edits", "copies", "exact", "free"]

_MOSTLY_COPIED = 0.8
_EDIT_SIMILARITY = 0.75  # Disfluency removal has about 0.8, and writing from data 0.6.
_CODE = re.compile(r"[|\\{}=*`]|</\w+>|\w\(\S*\)|[a-z]_[a-z]|(?<!\S)--?[a-zA-Z]|/\w+/")
_SHORT = 3  # words
_FROM_TEMPLATES = 0.9


@dataclass(frozen=True)
class Targets:
    """It is stored with each model's vocabulary. With the settings, it decides the task."""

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
    numbers: NumberStyle | None = None
    """How their sources write numbers. With none, the search may copy a part of one."""
    of_cut_sources: bool = True
    """Whether they were learned from truncated sources too, as far as is known."""

    @property
    def are_exact(self) -> bool:
        """Whether they are known to be no prose, so that only the whole of one is any use."""
        return self.kind not in (None, "free")


def are_json(texts: Sequence[str]) -> bool:
    """Whether more than half are JSON objects or arrays."""
    return 2 * sum(container_in(text) is not None for text in texts) > len(texts)


def target_kind(pairs: Sequence[tuple[str, str]]) -> TargetKind:
    """Whether the targets are JSON, edits of their sources, made of their words, other text that
    must be exact, or prose."""
    from rapidfuzz.distance import Indel

    sources, targets = zip(*pairs, strict=True)
    if are_json(targets):
        return "json"
    if statistics.median(map(Indel.normalized_similarity, sources, targets)) >= _EDIT_SIMILARITY:
        return "edits"
    copied = statistics.mean(map(_is_copied, sources, targets))
    return "copies" if copied >= _MOSTLY_COPIED else "free" if _are_prose(pairs) else "exact"


def _are_prose(pairs: Sequence[tuple[str, str]]) -> bool:
    """They are not if they are mostly code, labels or figures, or come from a few templates."""

    def is_prose(target: str) -> bool:
        has_letters = 2 * sum(map(str.isalpha, target)) > len("".join(target.split()))
        return has_letters and len(WORD.findall(target)) > _SHORT and not _CODE.search(target)

    def wording(source: str, target: str) -> frozenset[str]:
        return frozenset(tokenize(target)) - {*tokenize(source)}

    wordings = Counter(wording(*pair) for pair in set(pairs))
    repeated = sum(count for count in wordings.values() if count > 1) / wordings.total()
    return repeated < _FROM_TEMPLATES and 2 * sum(is_prose(x) for _, x in pairs) >= len(pairs)


def _is_copied(source: str, target: str) -> bool:
    return set(tokenize(target)) <= set(tokenize(source))
