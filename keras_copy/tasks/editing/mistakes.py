"""Further training pairs for an editing model, made from the given ones.

A target as its own source teaches the model to leave right text alone. A target with another row's
mistake moved into it shows that mistake among other words (Choe et al. 2019 noise text likewise).
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import cycle, islice
from typing import NamedTuple

from keras_copy.data.shards import Pair
from keras_copy.tasks.text_task import Mix
from keras_copy.text.tokens.patterns import SPACED_TOKEN

_ENOUGH_PAIRS = 30_000  # Minutes of training see so many only a few times, and cannot learn them.
_MOST_MOVED = 4  # for each given pair
_UNCHANGED_SHARE = 0.2
_TRIES = 8  # places for each word of a mistake
_EDGE = ""  # stands before a text's first word and after its last


class Mistake(NamedTuple):
    """A source has the text `wrong` where its target has the words `right`."""

    before: str
    wrong: str
    right: tuple[str, ...]
    after: str


def mix_for(pairs: Sequence[Pair], total: int, seed: int) -> Mix:
    """`pairs` are some or all of the `total` that are trained on."""
    draw, share = random.Random(seed), min(_ENOUGH_PAIRS / max(total, 1), _MOST_MOVED)
    repeats, moved = max(round(share), 1), moved_mistakes(pairs, round(share * len(pairs)), draw)
    given = repeats * sum(source == target for source, target in pairs)
    changed = repeats * len(pairs) - given + len(moved)
    wanted = round(changed * _UNCHANGED_SHARE / (1 - _UNCHANGED_SHARE)) - given
    targets = islice(cycle(draw.sample(pairs, len(pairs))), max(wanted, 0))
    return Mix(repeats, moved + [(target, target) for _, target in targets])


def moved_mistakes(
    pairs: Sequence[Pair], count: int, draw: random.Random, first: int | None = None
) -> list[Pair]:
    """Up to `count` targets with a mistake of another row, of the `first` ones. It goes where the
    target has the same right words and the same word on one side of them, or better on both."""
    targets = [(_EDGE, *_words(target), _EDGE) for _, target in pairs]
    places = defaultdict(list)
    for row, words in enumerate(targets):
        for at, word in enumerate(words):
            places[word].append((row, at))
    mistakes = [
        (row, found) for row, pair in enumerate(pairs[:first]) for found in _mistakes(*pair)
    ]
    made = []
    for own, mistake in draw.choices(mistakes, k=count) if mistakes else ():
        around = (mistake.before, *mistake.right, mistake.after)
        options = [
            (
                _fit(targets[row][at - index :][: len(around)], around),
                draw.random(),
                row,
                at - index,
            )
            for index, word in enumerate(around)
            for row, at in draw.choices(places[word], k=_TRIES)
            if row != own and at >= index
        ]
        fit, _, row, start = max(options, default=(0, 0, 0, 0))
        if fit:
            words = targets[row]
            parts = *words[: start + 1], mistake.wrong, *words[start + len(around) - 1 :]
            made.append(("".join(parts).strip(), pairs[row][1]))
    return made


def _words(text: str) -> list[str]:
    return SPACED_TOKEN.findall(" " + text)


def _mistakes(source: str, target: str) -> Iterator[Mistake]:
    """Changes with no more than two words between them are one mistake."""
    # From the end, since of words that are said twice it is the first that go.
    old, new = _words(source)[::-1], _words(target)[::-1]
    for group in SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(1):
        changes = [opcode for opcode in group if opcode[0] != "equal"]
        (_, a, _, c, _), (_, _, b, _, d) = changes[0], changes[-1]
        before, after = new[d] if d < len(new) else _EDGE, new[c - 1] if c else _EDGE
        yield Mistake(before, "".join(old[a:b][::-1]), tuple(new[c:d][::-1]), after)


def _fit(there: tuple[str, ...], around: tuple[str, ...]) -> int:
    """How many of a mistake's two neighbours a place has, or 0 if it cannot go there."""
    if len(there) != len(around) or there[1:-1] != around[1:-1]:
        return 0
    sides = [(there[0], around[0]), (there[-1], around[-1])]
    if any((ours == _EDGE) != (theirs == _EDGE) for ours, theirs in sides):
        return 0
    return sum(ours == theirs for ours, theirs in sides)
