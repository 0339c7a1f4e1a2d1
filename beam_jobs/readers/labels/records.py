"""Labelled spans as a JSON target that knows their offsets, and moving those with the source."""

import itertools
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

from beam_jobs.readers.tables.cells import json_of
from keras_copy.data.aligned import Aligned
from keras_copy.text.json_values import Path


class Span(NamedTuple):
    begin: int
    end: int
    label: str


def trimmed(text: str, span: Span) -> Span:
    """Without the space that a mouse picks up. A blank span ends no later than it begins."""
    value = text[span.begin : span.end]
    return Span(span.end - len(value.lstrip()), span.begin + len(value.rstrip()), span.label)


def target_of(source: str, spans: Iterable[Span], intent: str | None) -> Aligned:
    """A record of lists or, with an `intent`, a call."""
    by_label: dict[str, list[tuple[int, int]]] = {}
    for begin, end, label in sorted(set(spans)):
        by_label.setdefault(unicodedata.normalize("NFC", label), []).append((begin, end))
    record: dict[str, Any] = {}
    offsets: dict[Path, tuple[int, int]] = {}
    for label, places in by_label.items():
        values = [source[begin:end] for begin, end in places]
        path = ("arguments", label) if intent else (label,)
        if intent and len(places) == 1:
            record[label], offsets[path] = values[0], places[0]
        else:
            record[label] = values
            offsets |= {(*path, index): place for index, place in enumerate(places)}
    return Aligned.of(json_of({"name": intent, "arguments": record} if intent else record), offsets)


def shifted(target: Aligned, by: int) -> Aligned:
    return Aligned.of(target, {path: (a + by, b + by) for path, (a, b) in target.spans.items()})


def realigned(target: Aligned, source: str, new_target: str, new_source: str) -> str:
    """`new_target` with offsets in `new_source`, which is `source` in NFC. It has none if a
    span ends between a letter and its accent."""
    cuts = sorted({0, len(source), *itertools.chain(*target.spans.values())})
    pieces = [unicodedata.normalize("NFC", source[a:b]) for a, b in itertools.pairwise(cuts)]
    if "".join(pieces) != new_source:
        return new_target
    moved = dict(zip(cuts, itertools.accumulate(map(len, pieces), initial=0), strict=True))
    return Aligned.of(new_target, {p: (moved[a], moved[b]) for p, (a, b) in target.spans.items()})
