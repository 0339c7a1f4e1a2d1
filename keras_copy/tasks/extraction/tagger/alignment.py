"""From a target to the labels of its source's tokens."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from keras_copy.data.aligned import Aligned
from keras_copy.data.features import ALIGNMENTS
from keras_copy.tasks.extraction.schema.json_text import json_text
from keras_copy.tasks.extraction.tagger.frame import Call, Frame, Unwritable
from keras_copy.tasks.extraction.tagger.layout import ABSENT, Kind, Layout
from keras_copy.tasks.extraction.tagger.places import Place, Places, type_of

_MOST_FOUND, _MOST_TRIES = 64, 20_000


class Labels(NamedTuple):
    """A target with no calls has one of kind 0."""

    kinds: list[int]  # [calls]
    options: np.ndarray  # [calls, tags]
    alignments: list[int]  # [calls]: how many columns of `tags` each one uses
    tags: np.ndarray  # [tokens, ALIGNMENTS]: twice the tag, plus 1 where a value begins
    owners: np.ndarray  # [tokens]: the call, from 1, or 0 where either neighbour may have it


class _Value(NamedTuple):
    """A string or a number that the source has."""

    call: int
    tag: int
    places: list[Place]
    is_option: bool
    """Whether it can do without a place."""


Alignment = tuple[Place | None, ...]
"""A place for each value."""


class Aligner:
    def __init__(self, layout: Layout, schema: str) -> None:
        self._layout, self._frame = layout, Frame.of(schema)
        self._kinds = {kind.name: (label, kind) for label, kind in enumerate(layout.kinds, 1)}

    def labels(self, target: str, places: Places) -> Labels:
        """Raises Unwritable."""
        calls, count = self._frame.calls(target), len(places.words.begin)
        if any(call.kind not in self._kinds for call in calls):
            raise Unwritable("has a kind of call that no training row has")
        labels = self.unknown(count, max(len(calls), 1))
        values: list[_Value] = []
        for index, call in enumerate(calls):
            labels.kinds[index], kind = self._kinds[call.kind]
            values += _values(index, call, kind, target, places, labels.options[index])
        found = list(islice(_alignments(values), _MOST_FOUND))
        if calls[1:]:
            found.sort(key=lambda x: _looseness(values, x))
        kept: list[Alignment] = []
        for alignment in found:
            is_as_full = not kept or alignment.count(None) == kept[0].count(None)
            if is_as_full and _in_order(values, [*kept, alignment], len(calls), count):
                kept.append(alignment)
        if not kept:
            raise Unwritable("has values that overlap, or are not in the source's order")
        _fill(labels, values, kept)
        return labels

    def unknown(self, tokens: int, calls: int = 1) -> Labels:
        """Labels with no alignment, from which nothing is learned."""
        return Labels(
            kinds=[0] * calls,
            options=np.zeros((calls, self._layout.tags), int),
            alignments=[0] * calls,
            tags=np.zeros((tokens, ALIGNMENTS), int),
            owners=np.zeros(tokens, int),
        )


def _values(
    index: int, call: Call, kind: Kind, target: str, places: Places, options: np.ndarray
) -> list[_Value]:
    """Those of one call, in the target's order, but options last. It fills in the `options`."""
    slots = {slot.path: (tag, slot) for tag, slot in enumerate(kind.slots, 1)}
    filled = call.leaves.keys() | call.parents
    for path, (tag, slot) in slots.items():
        if path not in filled and ABSENT in slot.options:
            options[tag] = slot.options.index(ABSENT)
    values, given = [], target.spans if isinstance(target, Aligned) else {}
    for path, (value, _) in call.leaves.items():
        if path not in slots:
            raise Unwritable("has a key that few training rows or none have in that form", path)
        (tag, slot), listed = slots[path], isinstance(value, list)
        text = None if value and listed else json_text(value)
        if is_option := text in slot.options:
            options[tag] = slot.options.index(text)
        elif not (slot.listed if listed else slot.single):
            raise Unwritable("has a value that is not in the source", path)
        for number, item in enumerate(value if listed else [value]):
            found = places.of(item) if type_of(item) == slot.copies else []
            if span := given.get((*call.place, *path, *[number] * listed)):
                found = [place for place in places.at(*span) if place in found] or found
            if found:
                values.append(_Value(index, tag, found, is_option))
            elif not is_option:
                raise Unwritable("has a value that is not in the source", path)
    return sorted(values, key=lambda value: value.is_option)


def _alignments(values: Sequence[_Value]) -> Iterator[Alignment]:
    """Depth first. Those that follow the target's order come first."""
    waiting: list[Alignment] = [()]
    for _ in range(_MOST_TRIES):
        if not waiting:
            return
        if len(chosen := waiting.pop()) == len(values):
            yield chosen
            continue
        value = values[len(chosen)]
        taken = [(other, place) for other, place in zip(values, chosen, strict=False) if place]
        # It must follow earlier calls, and the earlier items of its list.
        earlier = (x for other, x in taken if other.call < value.call or other.tag == value.tag)
        least, last = max((end for _, end in earlier), default=0), taken[-1][1][1] if taken else 0
        own = [place for other, place in taken if other.call == value.call and place[1] > least]
        free: list = [
            (first, end)
            for first, end in value.places
            if first >= least and all(end <= a or b <= first for a, b in own)
        ]
        free.sort(key=lambda place: place[0] < last)
        free += [None] * (value.is_option and (not free or value.call < values[-1].call))
        waiting += [(*chosen, place) for place in reversed(free)]


def _looseness(values: Sequence[_Value], alignment: Alignment) -> tuple[int, int]:
    stretches = _stretches(values, [alignment]).values()
    return alignment.count(None), sum(end - first for first, end in stretches)


def _stretches(values: Sequence[_Value], alignments: Sequence[Alignment]) -> dict[int, Place]:
    """By call, the least place that holds all of its values."""
    stretches: dict[int, Place] = {}
    for alignment in alignments:
        for value, place in zip(values, alignment, strict=True):
            if place:
                first, end = stretches.get(value.call, place)
                stretches[value.call] = min(first, place[0]), max(end, place[1])
    return stretches


def _in_order(
    values: Sequence[_Value], alignments: Sequence[Alignment], calls: int, tokens: int
) -> bool:
    """Whether each call can own a stretch of the source that has its places."""
    stretches, at = _stretches(values, alignments), 0
    for call in range(calls):
        first, end = stretches.get(call, (at, at + 1))
        if first < at:
            return False
        at = end
    return at <= tokens


def _fill(labels: Labels, values: Sequence[_Value], alignments: Sequence[Alignment]) -> None:
    for call, (first, end) in _stretches(values, alignments).items():
        labels.owners[first:end] = call + 1
    for call in range(len(labels.kinds)):
        own = [index for index, value in enumerate(values) if value.call == call]
        distinct = list(dict.fromkeys(tuple(x[index] for index in own) for x in alignments))
        labels.alignments[call] = len(distinct[:ALIGNMENTS])
        for column, alignment in enumerate(distinct[:ALIGNMENTS]):
            for index, place in zip(own, alignment, strict=True):
                if place:
                    labels.tags[slice(*place), column] = 2 * values[index].tag
                    labels.tags[place[0], column] += 1
