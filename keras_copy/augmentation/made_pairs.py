"""Further training pairs for a small data set, made by swapping what its targets copy."""

import random
from collections.abc import Callable, Sequence
from itertools import islice

from keras_copy.augmentation.fields import FieldSwapper
from keras_copy.augmentation.phrases import PhraseSwapper
from keras_copy.augmentation.spans import Pair
from keras_copy.schema.values import container_in

FEW_PAIRS = 2000
"""More than these hold enough variety of their own."""
_MOST_MADE, _FOR_EACH = 4000, 20
_LONGEST = 1000  # characters of a pair. Aligning is quadratic.
_TRIES = 2


def make_pairs(
    pairs: Sequence[Pair], seed: int, problem: Callable[[Pair], str | None] = lambda _: None
) -> list[Pair]:
    """Distinct new pairs that have no `problem`. There are none if the targets copy nothing."""
    short = [pair for pair in pairs if sum(map(len, pair)) <= _LONGEST]
    are_json = 2 * sum(container_in(target) is not None for _, target in short) > len(short)
    swapper = (FieldSwapper if are_json else PhraseSwapper)(short, random.Random(seed))
    wanted, given = min(_MOST_MADE, _FOR_EACH * len(short)), {source for source, _ in pairs}
    made: dict[str, str] = {}
    for source, target in islice(swapper, _TRIES * wanted):
        if len(made) == wanted:
            break
        if source not in given and source not in made and not problem((source, target)):
            made[source] = target
    return list(made.items())
