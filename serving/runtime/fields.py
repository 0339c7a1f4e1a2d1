"""The fields of an output that is JSON, and where in the input each came from.

Imports no TensorFlow.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

Span = tuple[int, int]
Path = tuple[str | int, ...]

_LEXEME = re.compile(r'"(?:[^"\\]|\\.)*"|[{}\[\]:,]|[^\s{}\[\]:,"]+')


@dataclass(frozen=True)
class Field:
    """A string, number, boolean or null of the output."""

    path: Path
    """The keys and list indices that lead to it."""
    value: str | float | bool | None
    span: Span | None
    """Code points of the input, or None unless all of it was copied from one place."""
    confidence: float | None = None
    """The probability that the output has this value rightly. Only a tagger gives it."""

    @property
    def name(self) -> str:
        """Such as `arguments.guests[0]`."""
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return "".join(steps).removeprefix(".")


def read_value(text: str) -> Any:
    """The JSON value that `text` is, or None if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def read_fields(text: str, tokens: Sequence[tuple[str, Span | None]]) -> tuple[Field, ...]:
    """The fields of `text`, in order. `tokens` are its tokens, each with its span in the input."""
    if not isinstance(read_value(text), dict | list):
        return ()
    placed = list(_placed(text, tokens))
    fields = []
    for path, leaf in _leaves(text):
        quote = int(leaf[0].startswith('"'))
        begin, end = leaf.start() + quote, leaf.end() - quote
        inside = [token for token in placed if token[0] < end and begin < token[1]]
        # What a schema adds to close an output has no tokens.
        whole = inside and text[begin : inside[0][0]] in ("", "\\") and inside[-1][1] >= end
        fields.append(Field(path, json.loads(leaf[0]), _joined(inside) if whole else None))
    return tuple(fields)


def placed_fields(text: str, places: Sequence[tuple[Span | None, float]]) -> tuple[Field, ...]:
    """The same for a model that gives each field's span and confidence."""
    leaves = zip(_leaves(text), places, strict=True)
    return tuple(Field(path, json.loads(leaf[0]), *place) for (path, leaf), place in leaves)


def _leaves(text: str) -> Iterator[tuple[Path, re.Match[str]]]:
    """Each leaf of valid JSON, with where it stands."""
    path: list[Any] = []  # None stands for a key that is yet to be read
    for lexeme in _LEXEME.finditer(text):
        if lexeme[0] in "{[":
            path.append(None if lexeme[0] == "{" else 0)
        elif lexeme[0] in "}]":
            path.pop()
        elif lexeme[0] == ",":
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
        elif path and path[-1] is None:
            path[-1] = json.loads(lexeme[0])
        elif lexeme[0] != ":":
            yield tuple(path), lexeme


def _placed(
    text: str, tokens: Sequence[tuple[str, Span | None]]
) -> Iterator[tuple[int, int, Span | None]]:
    """Where each token begins and ends in `text`, and its span in the input.

    The backslash of an escape is left out, and so are tokens whose text another one holds.
    """
    end = 0
    for token, span in tokens:
        if not token.isprintable() and token not in text[end:]:  # A tab stands there as \t.
            token = json.dumps(token, ensure_ascii=False)[1:-1]
        if (begin := text.find(token, end)) < 0:
            return
        end = begin + len(token)
        if token and (span or token != "\\"):
            yield begin, end, span


def _joined(tokens: Sequence[tuple[int, int, Span | None]]) -> Span | None:
    """The span of tokens that follow each other in the input as they do in the output."""
    spans = [span for _, _, span in tokens if span]
    if len(spans) < len(tokens):
        return None
    gaps = (after[0] - before[1] for before, after in pairwise(tokens))
    steps = (after[0] - before[1] for before, after in pairwise(spans))
    # An escape makes a gap of the output longer than the input's, and never shorter.
    adjacent = all(0 <= step <= gap for step, gap in zip(steps, gaps, strict=True))
    return (spans[0][0], spans[-1][1]) if adjacent else None
