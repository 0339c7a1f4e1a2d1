"""Splitting a training pair that is too long into pairs that fit, where both sides agree."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from keras_copy.data.shards import Pair
from keras_copy.settings import TextSettings
from keras_copy.tasks.editing import marks
from keras_copy.text.tokens.patterns import SMALLEST_TOKEN

_AGREEING = 2  # letters on each side of a cut
_LETTER = re.compile(r"[^\W_]")
_GAP = re.compile(f"[{marks.SPACE}]+")
_UNSPACED = re.compile(f"[{marks.UNSPACED}]")
_ENDS = [
    re.compile(
        f"(?<=\\w\\w\\w)[{marks.STOP}][{marks.CLOSERS}]*[{marks.SPACE}]|[{marks.WIDE_STOP}{marks.LINE}]"
    ),
    re.compile(marks.CLAUSE_END),
]
_SENTENCE, _WORD = 0, len(_ENDS)


class Cut(NamedTuple):
    """Where the next pair begins."""

    source: int
    target: int
    rank: int = _SENTENCE


def split_long_pairs(pairs: Iterable[Pair], text: TextSettings) -> list[Pair]:
    return [part for pair in pairs for part in _split(pair, text)]


def _split(pair: Pair, text: TextSettings) -> Iterator[Pair]:
    def between(cuts: list[Cut]) -> Pair:
        first, last = cuts[0], cuts[-1]
        source, target = pair[0][first.source : last.source], pair[1][first.target : last.target]
        return source.strip(), target.strip()

    if _fits(pair, text):
        yield pair
        return
    cuts = [Cut(0, 0), *_cuts(*pair), Cut(*map(len, pair))]
    ends = [index for index, cut in enumerate(cuts) if cut.rank == _SENTENCE]
    waiting = [cuts[a : b + 1] for a, b in pairwise(ends)][::-1]
    while waiting:
        part = waiting.pop()
        if len(part) == 2 or _fits(between(part), text):
            yield between(part)
            continue
        middle, reach = len(part) // 2, max(len(part) // 4 - 1, 0)
        near = range(middle - reach, middle + reach + 1)
        *_, at = min((part[index].rank, abs(index - middle), index) for index in near)
        waiting += [part[at:], part[: at + 1]]


def _fits(pair: Pair, text: TextSettings) -> bool:
    source, target = pair
    tokens = len(target) if text.unit == "characters" else len(SMALLEST_TOKEN.findall(target))
    return len(source) <= text.max_source_tokens and tokens <= text.max_target_tokens


def _cuts(source: str, target: str) -> Iterator[Cut]:
    """Between the target's words, where both sides have the same letters around."""
    old, new = ([match.start() for match in _LETTER.finditer(text)] for text in (source, target))
    letters = ([text[at].lower() for at in side] for text, side in [(source, old), (target, new)])
    for block in Levenshtein.opcodes(*letters).as_matching_blocks():
        for offset in range(_AGREEING, block.size - _AGREEING + 1):
            a, b = block.a + offset, block.b + offset
            begin, end = new[b - 1] + 1, new[b]
            if _GAP.search(target, begin, end) or _UNSPACED.match(target, end):
                ranks = (n for n, ending in enumerate(_ENDS) if ending.search(target, begin, end))
                at = _after_gap(source, old[a - 1] + 1, old[a])
                yield Cut(at, _after_gap(target, begin, end), next(ranks, _WORD))


def _after_gap(text: str, begin: int, end: int) -> int:
    """Marks before white space stay with the word before them, and others with the next."""
    return max((match.end() for match in _GAP.finditer(text, begin, end)), default=end)
