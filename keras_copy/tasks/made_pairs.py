"""Further training pairs for a small data set, made by swapping what its targets copy."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, islice, starmap

from keras_copy.data.shards import Pair
from keras_copy.tasks.text_spans import Tokens
from keras_copy.text.json_values import container_in, leaves

FEW_PAIRS = 2000
"""More than these hold enough variety of their own."""
_MOST_MADE, _FOR_EACH = 4000, 20
_LONGEST = 1000  # characters of a pair. Aligning is quadratic.
_TRIES = 2
_COMMON, _AGREEING = 0.1, 6  # a share of the rows, and rows

Words = tuple[str, ...]

Swapper = Callable[[Sequence[Pair], random.Random], Iterable[Pair]]


def make_pairs(
    swapper: Swapper,
    pairs: Sequence[Pair],
    seed: int,
    problem: Callable[[Pair], object],
    most: int = _MOST_MADE,
) -> list[Pair]:
    """Distinct new pairs that have no `problem`. There are none if the targets copy nothing."""
    short = [pair for pair in pairs if sum(map(len, pair)) <= _LONGEST]
    wanted, given = min(most, _FOR_EACH * len(short)), {source for source, _ in pairs}
    is_safe, made = _Templates(short).is_safe, dict[str, str]()
    for source, target in islice(swapper(short, random.Random(seed)), _TRIES * wanted):
        if len(made) == wanted:
            break
        is_new = source not in given and source not in made
        if is_new and is_safe(source, target) and not problem((source, target)):
            made[source] = target
    return list(made.items())


class _Templates:
    """What the real rows say of whether a target's own words depend on the values that it copies.

    They do if sources that differ only in those values have targets that differ in more.
    """

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self._answers: dict[Words, Counter[frozenset[str]]] = defaultdict(Counter)
        for wording, answer in starmap(_template, dict(pairs).items()):
            self._answers[wording][answer] += 1
        shared = [answers for answers in self._answers.values() if answers.total() > 1]
        depending = sum(answers.total() for answers in shared if len(answers) > 1)
        self._is_common = depending > _COMMON * len(pairs)

    def is_safe(self, source: str, target: str) -> bool:
        wording, answer = _template(source, target)
        answers = self._answers.get(wording, Counter())
        if self._is_common:
            return [*answers] == [answer] and answers.total() >= _AGREEING
        return len(answers) < 2


def _template(source: str, target: str) -> tuple[Words, frozenset[str]]:
    """The source with a blank for each run of copied words, and the target's other words."""
    value = container_in(target)
    if value is not None:  # A key goes with its values, and is no wording.
        target = " ".join(text for _, text in leaves(value))
    words, written = Tokens.of(source).words, {*Tokens.of(target).words}
    blanked = ("" if word in written and word.isalnum() else word for word in words)
    own = frozenset(word for word in written - {*words} if word.isalnum())
    return tuple(word for word, _ in groupby(blanked)), own
