"""Spans that are given by offsets, as doccano, spaCy, Prodigy and Label Studio write them."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from beam_jobs.readers.labels.literals import value_in
from beam_jobs.readers.labels.records import Span, trimmed
from beam_jobs.readers.rows import MAX_ROW_CHARACTERS
from beam_jobs.readers.tables.cells import BadRow, Cells, text_of

NAMES = ("entities", "spans", "ents", "label", "labels", "annotations")

_OFFSET = re.compile(r"-?\d{1,9}(\.0)?")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_INSIDE_A_WORD = re.compile(r"[0-9]{2}|[^\W\d_\u0e00-\U0010ffff]{2}")
"""Two digits, or two letters of an alphabet that has spaces between its words."""


class _Given(NamedTuple):
    span: Span
    text: str | None
    """What the file says that the span holds."""


def are_spans(values: Sequence[Any]) -> bool:
    """Whether most of a column's first values that list anything list spans."""
    fits = []
    for value in values:
        try:
            fits += [True] * bool(_given(value))
        except BadRow:
            fits.append(False)
    return sum(fits) > len(fits) / 2


class SpanReader:
    """Reads the spans in `column` of the text in `source`."""

    def __init__(self, source: str, column: str, sample: Iterable[Cells], unit: str) -> None:
        self._source, self._column = source, column
        self._units = ["characters", "utf-16"] if unit == "auto" else [unit]
        self._votes = Counter[str]()
        """For each unit, how many of the first rows it fits."""
        for cells in sample:
            with suppress(BadRow):
                self._votes.update(self._readings(cells).keys())

    def __call__(self, cells: Cells) -> tuple[str, list[Span]]:
        if cells.get("answer") in ("reject", "ignore"):  # Prodigy's
            raise BadRow("not accepted", f"its answer is {cells['answer']!r}")
        readings = self._readings(cells)
        most = max(self._votes[unit] for unit in readings)
        first, *others = (spans for unit, spans in readings.items() if self._votes[unit] == most)
        if others and others != [first]:
            raise BadRow(
                "ambiguous offsets", "add --set read.offsets=characters or read.offsets=utf-16"
            )
        return text_of(cells.get(self._source)), first

    def _readings(self, cells: Cells) -> dict[str, list[Span]]:
        """The spans in each unit in which all of them fit the text."""
        text, cell = text_of(cells.get(self._source)), cells.get(self._column)
        # Prodigy and Label Studio write nothing for a text that was seen and has no spans.
        if cell in (None, "") and not (cells.get("answer") or cells.get("annotation_id")):
            raise BadRow("empty target", "a text with no spans needs []")
        given = _given(value_in(cell or []))
        if sum(abs(span.end - span.begin) for span, _ in given) > MAX_ROW_CHARACTERS:
            raise _miss(f"together they span over {MAX_ROW_CHARACTERS:,} characters")
        readings, faults = {}, []
        for unit in self._units:
            places = _utf16_places(text) if unit == "utf-16" and _ASTRAL.search(text) else None
            try:
                readings[unit] = [_checked(text, one, places) for one in given]
            except BadRow as fault:
                faults.append(fault)
        if not readings:
            raise faults[0]
        return readings


def _given(value: Any) -> list[_Given]:
    if isinstance(value, dict) and "entities" in value:  # spaCy's, in one cell
        value = value["entities"]
    if not isinstance(value, list):
        raise _invalid()
    if value and all(isinstance(x, dict) and isinstance(x.get("result"), list) for x in value):
        # Label Studio's annotations. Their results may also be choices and relations.
        if not (done := [x["result"] for x in value if not x.get("was_cancelled")]):
            raise BadRow("not accepted", "its annotation was cancelled")
        value = [x.get("value") for x in done[0] if _first(x, "type") in ("labels", None) and x]
    return [given for item in value for given in _of_item(item)]


def _of_item(item: Any) -> list[_Given]:
    if isinstance(item, list | tuple) and len(item) == 3:
        item = dict(zip(("start", "end", "label"), item, strict=True))
    begin = text_of(_first(item, "start", "start_offset", "start_char", "begin"))
    end = text_of(_first(item, "end", "end_offset", "end_char"))
    labels = _first(item, "label", "labels", "entity", "type", "tag")
    labels = labels if isinstance(labels, list) else [labels]
    named = labels and all(type(label) is str and label.strip() for label in labels)
    if not (named and _OFFSET.fullmatch(begin) and _OFFSET.fullmatch(end)):
        raise _invalid()
    text, role = item.get("text"), f"_{item['role']}" if item.get("role") else ""
    if text is None and item.get("entity") not in labels:  # Then it is the entity's own words.
        text = item.get("entity")
    offsets = int(float(begin)), int(float(end))
    return [_Given(Span(*offsets, x.strip() + role), text and text_of(text)) for x in labels]


def _first(item: Any, *keys: str) -> Any:
    found = (item.get(key) for key in keys if isinstance(item, dict))
    return next((value for value in found if value is not None), None)


def _utf16_places(text: str) -> dict[int, int]:
    """The index of the character that begins at each offset, as JavaScript counts them."""
    widths = (1 + (character > "\uffff") for character in text)
    return {offset: i for i, offset in enumerate(itertools.accumulate(widths, initial=0))}


def _checked(text: str, given: _Given, places: Mapping[int, int] | None) -> Span:
    begin, end, label = given.span
    where = f"{begin} to {end}"
    if places:
        begin, end = places.get(begin, -1), places.get(end, -1)
    if not 0 <= begin < end <= len(text):
        raise _miss(f"{where} is no part of its {len(text):,} characters")
    span = trimmed(text, Span(begin, end, label))
    value = text[span.begin : span.end]
    if not value:
        raise _miss(f"{where} is blank")
    if given.text:
        if value.split() != given.text.split() and value != given.text.replace("\\n", "\n"):
            raise _miss(f"{where} is {value[:40]!r}, not {given.text[:40]!r}")
    elif any(at and _INSIDE_A_WORD.match(text, at - 1) for at in (begin, end)):
        raise _miss(f"{where} is {value[:40]!r}, which cuts a word")
    return span


def _miss(detail: str) -> BadRow:
    return BadRow("offsets miss the text", detail)


def _invalid() -> BadRow:
    return BadRow("invalid spans", "each needs a start, an end and a label")
