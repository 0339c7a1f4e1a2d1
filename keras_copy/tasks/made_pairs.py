"""Further training pairs for a small data set, made by swapping what its targets copy."""

import random
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from keras_copy.data.shards import Pair

FEW_PAIRS = 2000
"""More than these hold enough variety of their own."""
_MOST_MADE, _FOR_EACH = 4000, 20
_LONGEST = 1000  # characters of a pair. Aligning is quadratic.
_TRIES = 2

Swapper = Callable[[Sequence[Pair], random.Random], Iterable[Pair]]


def make_pairs(
    swapper: Swapper, pairs: Sequence[Pair], seed: int, problem: Callable[[Pair], object]
) -> list[Pair]:
    """Distinct new pairs that have no `problem`. There are none if the targets copy nothing."""
    short = [pair for pair in pairs if sum(map(len, pair)) <= _LONGEST]
    wanted, given = min(_MOST_MADE, _FOR_EACH * len(short)), {source for source, _ in pairs}
    made: dict[str, str] = {}
    for source, target in islice(swapper(short, random.Random(seed)), _TRIES * wanted):
        if len(made) == wanted:
            break
        if source not in given and source not in made and not problem((source, target)):
            made[source] = target
    return list(made.items())
