"""Where values stand in a source."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

from keras_copy.settings import TextSettings
from keras_copy.text.tokens.numbers import NumberStyle
from keras_copy.text.tokens.tokenizer import Tokenizer
from keras_copy.text.tokens.words import Words, split_all

Place = tuple[int, int]
"""The first token, and the one after the last."""


class Places:
    """Those of one source."""

    def __init__(self, words: Words, numbers: NumberStyle) -> None:
        self.words, self._style = words, numbers
        self._firsts = {at: index for index, at in enumerate(words.begin)}
        self._lasts = {at: index + 1 for index, at in enumerate(words.end)}

    def at(self, begin: int, end: int) -> list[Place]:
        """The place of these code points, unless they begin or end inside a token."""
        is_whole = begin < end and begin in self._firsts and end in self._lasts
        return [(self._firsts[begin], self._lasts[end])] if is_whole else []

    def of(self, value: Any) -> list[Place]:
        if type_of(value) != "string":
            return self._numbers.get(value, []) if type_of(value) else []
        found, at = [], -1
        while value and (at := self.words.text.find(value, at + 1)) >= 0:
            found += self.at(at, at + len(value))
        return found

    @cached_property
    def _numbers(self) -> dict[float | None, list[Place]]:
        numbers = defaultdict(list)
        for index, token in enumerate(self.words.spelled()):
            numbers[self._style.value_of(token)].append((index, index + 1))
        return numbers


def type_of(value: Any) -> Literal["string", "number"] | None:
    """Of a value that can be copied."""
    if isinstance(value, str):
        return "string"
    return "number" if isinstance(value, int | float) and not isinstance(value, bool) else None


def tokenizer_for(text: TextSettings, numbers: NumberStyle) -> Tokenizer:
    """To a tagger a number is one token, and so is copied whole or not at all."""
    return Tokenizer.for_source(text, lossless=True)._replace(joiners=numbers.joiners, room=32)


def places_in(sources: Sequence[str], text: TextSettings, numbers: NumberStyle) -> list[Places]:
    order = sorted(range(len(sources)), key=lambda index: len(sources[index]))
    words = dict(zip(order, split_all(sources, tokenizer_for(text, numbers)), strict=True))
    return [Places(words[index], numbers) for index in range(len(sources))]
