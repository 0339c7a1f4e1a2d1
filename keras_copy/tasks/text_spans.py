"""Finding and replacing spans of a text."""

import random
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from keras_copy.text.tokens.patterns import TOKEN

Span = tuple[int, int]
"""The code points at which a piece of text begins and ends."""


class Tokens(NamedTuple):
    """A text's tokens, in lower case, and where each is."""

    text: str
    words: list[str]
    spans: list[Span]

    @classmethod
    def of(cls, text: str) -> Self:
        found = list(TOKEN.finditer(text))
        return cls(text, [token[0].lower() for token in found], [token.span() for token in found])

    def find(self, phrase: Sequence[str]) -> list[Span]:
        """Every place of the words `phrase`."""
        return [
            (self.spans[at][0], self.spans[at + len(phrase) - 1][1])
            for at, word in enumerate(self.words)
            if phrase and word == phrase[0] and self.words[at : at + len(phrase)] == list(phrase)
        ]


def replaced(text: str, changes: Mapping[Span, str]) -> str:
    """The spans must not overlap."""
    for (begin, end), new in sorted(changes.items(), reverse=True):
        text = text[:begin] + new + text[end:]
    return text


def new_digits(text: str, draw: random.Random) -> str:
    """`text` with other numbers of the same lengths."""

    def other(number: re.Match[str]) -> str:
        first = "0" if number[0][0] == "0" and number[0][1:] else draw.choice("123456789")
        return first + "".join(draw.choices("0123456789", k=len(number[0]) - 1))

    return re.sub("[0-9]+", other, text)
