"""Splitting a text into the segments that an editing model reads one at a time.

The rule is a few rewrites by regular expressions that mean the same to RE2, to Python and to
JavaScript, so the SavedModel's graph and the callers of a TFLite file run the very same rule.
"""

from functools import lru_cache
from typing import Any, NamedTuple

from keras_copy.tasks.editing.marks import CLAUSE_END, CLOSERS, LINE, SPACE, STOP, WIDE_STOP
from keras_copy.tasks.editing.rules import EditingRules

Rewrites = tuple[tuple[str, str], ...]

LOOKAHEAD = 40
"""Characters past the longest segment that can decide where it ends."""
_ABBREVIATION = r"\b([A-Za-z]|[A-Z][a-z]|Mrs|Prof|Gen|Gov|Sen|Rep|Inc|Ltd|Fig|etc|vs)\."
_COMBINING = "\u0300-\u036f\u1161-\u11c2\u200d\u3099\u309a\ufe00-\ufe0f"


class Splitting(NamedTuple):
    """Each list of rewrites shortens a stretch of text to the segment that it begins with."""

    to_first_end: Rewrites
    to_last_end: Rewrites
    """If the first end is too far. It leaves nothing of a stretch that has no end."""
    to_last_gap: Rewrites
    """Failing that."""


@lru_cache(maxsize=16)
def splitting_for(rules: EditingRules) -> Splitting:
    trim = (f"[{SPACE}]+$", "")
    # A mark that ends no sentence is overwritten, which keeps every position.
    first = [(_ABBREVIATION, r"\1_"), (r"^([0-9]{1,3})\.", r"\1_")]
    if rules.links:
        words = "|".join(map(_in_any_case, rules.links))
        first.append((f"[{STOP}{WIDE_STOP}]([{CLOSERS}]*[{SPACE}]*(?:{words}))", r"_\1"))
    if rules.single_lines:
        first.append((f"(?s)[{LINE}].*", ""))
    if rules.single_sentences:
        gap = " " if rules.tidies_spaces else f"[{SPACE}]+"
        wide_gap = "" if rules.tidies_spaces else f"[{SPACE}]*"
        following = f"[^{SPACE}{STOP}{WIDE_STOP}{CLOSERS}_]"
        start = f"[^{SPACE}]" if rules.lower_starts else f"[^{SPACE}a-z]"
        first.append((f"(?s)((?:[^.]\\.|[!?])[{CLOSERS}]*){gap}{start}.*", r"\1"))
        first.append((f"(?s)([{WIDE_STOP}][{CLOSERS}]*){wide_gap}{following}.*", r"\1"))
    end = f"[{LINE}]|[{STOP}][{CLOSERS}]*[{SPACE}]|[{WIDE_STOP}][{CLOSERS}]*"
    half = f".{{{min(rules.usual // 2, 100)},}}"
    gaps = f"{half}(?:{CLAUSE_END})|.+[{SPACE}]"
    return Splitting(
        to_first_end=(*first, trim),
        to_last_end=((f"(?s)^(?:(.+(?:{end})).+|.+)", r"\1"), trim),
        to_last_gap=((f"(?s)^(?:({gaps}).|(.+)[^{_COMBINING}]|(.+).).*", r"\1\2\3"), trim),
    )


def describe_splitting(rules: EditingRules) -> dict[str, Any]:
    """All that a caller of the TFLite file needs in order to split as the graph does."""
    rewrites = {name: [*map(list, x)] for name, x in splitting_for(rules)._asdict().items()}
    sizes = {"longest": rules.longest, "usual": rules.usual, "lookahead": LOOKAHEAD}
    return sizes | {"visible": f"[^{SPACE}]"} | rewrites


def _in_any_case(word: str) -> str:
    forms = "|".join(dict.fromkeys((word, word.capitalize(), word.upper())))
    return f"(?:{forms})" + r"\b" * word[-1].isascii()
