"""Pairs that a model must get right: how they count when the words and the schema are chosen."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from keras_copy.data.shards import Counting, Pair, Result, Shards
from keras_copy.text.tokens.patterns import PRIVATE, TOKEN, tokenize


class WithMustPass:
    """`Shards` with one more, in which each of the `pairs` stands as often as a word or a value
    must to be known. Only the words that cannot be copied count so, since others may be names."""

    def __init__(self, shards: Shards, pairs: Sequence[Pair], min_rows: int) -> None:
        self._shards, self.rows = shards, shards.rows
        self.sample, self.tell = shards.sample, shards.tell
        marks = [" ." * (copy + 1) for copy in range(max(min_rows, 2))]  # Repeats would count once.
        self._pairs = [(source + mark, target) for source, target in pairs for mark in marks]
        self._wording = [(mark, _uncopied(*pair)) for pair in pairs for mark in marks]

    def map(self, step: str, function: Callable[[list[Pair]], Result]) -> Iterable[Result]:
        return [*self._shards.map(step, function), function(self._pairs)]

    def count(self, step: str, counting: Counting, with_extras: bool) -> Any:
        own = counting.shrink(counting.tally(self._wording, ()))
        choose = partial(_choose_with, counting.choose, own)
        return self._shards.count(step, counting._replace(choose=choose), with_extras)


def _choose_with(choose: Callable[[Iterable[Any]], Any], own: Any, parts: Iterable[Any]) -> Any:
    return choose([*parts, own])


def _uncopied(source: str, target: str) -> str:
    given = set(tokenize(source))
    words = TOKEN.findall(PRIVATE.sub(" ", target))
    return " ".join(word for word in words if word.lower() not in given)
