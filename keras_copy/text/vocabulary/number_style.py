"""Learning from pairs what the marks beside digits mean. Imports no TensorFlow."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from keras_copy.text.json_values import container_in, leaves
from keras_copy.text.tokens.numbers import JOINERS, NumberStyle

_STRAY = 0.05  # What no more than this share of the cases does is taken for a slip.
_BY_POINT, _BY_COMMA = NumberStyle(), NumberStyle(decimal=",")


def number_style(pairs: Sequence[tuple[str, str]]) -> NumberStyle:
    """A mark is no part of a number if targets copy up to it, as they may take 3 from 3,4. The
    decimal mark is the one by which the sources have the values of JSON targets."""
    kept, cuts, decimals = Counter[str](), Counter[str](), Counter[str]()
    for source, target in pairs:
        given = {found[0] for found in _BY_POINT.find(source)}
        if all(map(str.isdigit, given)):
            continue
        texts, values = _numbers_in(target)
        for number in given:
            by_point, by_comma = (x.value_of(number) in values for x in (_BY_POINT, _BY_COMMA))
            if by_point != by_comma:
                decimals["." if by_point else ","] += 1
            if by_point or by_comma or number in texts:
                kept.update({*number})
            else:
                cuts.update({*_cuts(number, (texts | {*map(str, values)}) - given)})
    joiners = "".join(x for x in JOINERS if cuts[x] <= max(_STRAY * (cuts[x] + kept[x]), 1))
    if min(decimals["."], decimals[","]) > _STRAY * decimals.total():
        return NumberStyle(joiners, "")
    return NumberStyle(joiners, "," if decimals[","] > decimals["."] else ".")


def _numbers_in(target: str) -> tuple[set[str], set[float]]:
    """Those that stand in text, and the values of those that are JSON numbers."""
    container = container_in(target)
    parts: list = [target] if container is None else [json.loads(x) for _, x in leaves(container)]
    texts = {found[0] for x in parts if isinstance(x, str) for found in _BY_POINT.find(x)}
    values = [x for x in parts if type(x) in (int, float)]
    return texts, {int(x) if x % 1 == 0 else x for x in values}


def _cuts(number: str, taken: set[str]) -> Iterator[str]:
    """The marks at the ends of those parts of a number that are `taken`."""
    for part in taken:
        if found := re.search(rf"(?<!\d){re.escape(part)}(?!\d)", number):
            yield from number[: found.start()][-1:] + number[found.end() :][:1]
