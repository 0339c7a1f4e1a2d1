"""A task that needs no labels: to restore a text from a damaged copy of it.

All of a target's words are in its source. So the model learns to copy, and to tell by reading
which words do not belong where they are, and none of its steps goes into guessing words.
"""

import random
from collections.abc import Sequence

from keras_copy.data.shards import Pair
from keras_copy.text.tokens.patterns import SPACED_TOKEN, TOKEN

LONGEST = 32
"""Tokens in a target. Of a longer text, a part is taken."""
MOST_ADDED = 8

_LONGEST_SPAN = MOST_ADDED // 2
_MOVED = 0.3  # a chance


def damaged_pairs(texts: Sequence[str], seed: int, longest: int = LONGEST) -> list[Pair]:
    """A pair for each text that has any tokens."""
    draw = random.Random(seed)
    pieces = [found for text in texts if (found := SPACED_TOKEN.findall(_gap(text) + text))]
    pairs = []
    for whole in pieces:
        start = draw.choice([0, draw.randrange(max(len(whole) - longest, 0) + 1)])
        right = whole[start : start + longest]
        wrong = _without_a_repeat(right, draw)
        for _ in range(draw.randint(1, 2)):
            if draw.random() < _MOVED:
                begin, end = _span(wrong, draw)
                stray, wrong = wrong[begin:end], wrong[:begin] + wrong[end:]
            else:
                other = draw.choice(pieces)
                stray = other[slice(*_span(other, draw))]
            at = draw.randint(0, len(wrong))
            wrong = [*wrong[:at], *stray, *wrong[at:]]
        pairs.append(("".join(wrong).strip(), "".join(right).strip()))
    return pairs


def _gap(text: str) -> str:
    """What keeps a first word apart from a word that is put before it."""
    return " " if len(TOKEN.findall(text[:1] * 2)) < 2 else ""


def _span(pieces: Sequence[str], draw: random.Random) -> tuple[int, int]:
    begin = draw.randrange(len(pieces))
    return begin, begin + draw.randint(1, _LONGEST_SPAN)


def _without_a_repeat(pieces: list[str], draw: random.Random) -> list[str]:
    """Less one phrase that also stands earlier, and so can be copied from there."""
    repeats = [
        (at, size)
        for size in range(2, _LONGEST_SPAN + 1)
        for at in range(size, len(pieces) - size + 1)
        if "".join(pieces[at : at + size]) in "".join(pieces[:at])
    ]
    if not repeats:
        return pieces
    at, size = draw.choice(repeats)
    return pieces[:at] + pieces[at + size :]
