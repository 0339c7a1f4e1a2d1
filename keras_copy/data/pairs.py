"""Pairs that a program gives the library. Imports no TensorFlow."""

from collections.abc import Iterable
from itertools import starmap

from keras_copy.errors import InputError
from keras_copy.text.tokens.normal_form import composed


def checked_pairs(pairs: Iterable[tuple[str, str]], name: str) -> list[tuple[str, str]]:
    """The pairs as training reads them. `name` is the argument's, for an error."""
    pairs = list(pairs)
    for index, pair in enumerate(pairs):
        if not isinstance(pair, tuple | list) or [isinstance(x, str) for x in pair] != [True] * 2:
            raise InputError(f"{name}[{index}] is not a (source, target) pair of strings.")
    return [(source, target) for source, target in starmap(composed, pairs)]
