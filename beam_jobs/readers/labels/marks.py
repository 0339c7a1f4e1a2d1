"""Recognising a column that marks parts of the source, by spans or by tags."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from beam_jobs.readers.labels import spans, tags
from beam_jobs.readers.labels.literals import sound_values
from beam_jobs.readers.labels.records import Span
from beam_jobs.readers.rows import ReadSettings
from beam_jobs.readers.tables.cells import BadRow, Cells
from beam_jobs.readers.tables.columns import leaf
from beam_jobs.readers.tables.table import Table
from keras_copy.errors import InputError

TEXT_NAMES = ("text", "sentence", "utterance", "content", "query", "data", "1")
CONTEXT = ("answer", "annotation_id")
"""Columns by which Prodigy and Label Studio say that someone saw a row."""


class Marks(NamedTuple):
    source: str
    column: str
    kind: str
    read: Callable[[Cells], tuple[str, list[Span]]]
    """Gives a row's text, and the spans in it."""


def named(columns: Sequence[str], names: Sequence[str]) -> list[str]:
    """The columns with these names, in the order of the names, and outer ones first."""
    ordered = sorted(columns, key=lambda column: column.count("."))
    return [column for name in names for column in ordered if leaf(column) == name]


def find_marks(
    table: Table, sources: Sequence[str], columns: Sequence[str], settings: ReadSettings
) -> Marks | None:
    """The first of the `columns` that marks one of the `sources`. One that is always empty
    counts only by its name, and last."""
    if not settings.convert:
        return None
    texts = [name for name in sources if leaf(name) not in tags.TOKEN_NAMES] or sources
    tokens = named(sources, tags.TOKEN_NAMES) or sources
    empty = []
    for column in columns if sources else ():
        values = sound_values(table.examples(column))
        if spans.are_spans(values):
            return _spans(table, texts[0], column, settings)
        if found := _tags(table, tokens[0], column, values, settings):
            return found
        if values and leaf(column) in spans.NAMES and all(value == [] for value in values):
            empty.append(column)
    return _spans(table, texts[0], empty[0], settings) if empty else None


def _spans(table: Table, source: str, column: str, settings: ReadSettings) -> Marks:
    read = spans.SpanReader(source, column, table.sample([source, column]), settings.offsets)
    return Marks(source, column, "spans", read)


def _tags(
    table: Table, source: str, column: str, values: list, settings: ReadSettings
) -> Marks | None:
    names = settings.tags or table.class_names.get(column, ())
    rows = [tags.items_of(value) for value in values]
    found = [tag for row in rows for tag in row]
    are_lists = leaf(source) in tags.TOKEN_NAMES and all(isinstance(x, list) for x in values)
    if found and all(map(str.isdigit, found)) and (names or are_lists):
        if not names:
            raise InputError(
                f"{table.file}: the tags in {column!r} are numbers. Name them in their order, as "
                "in --set 'read.tags=[O, B-person, I-person]'."
            )
        found = list(names)
    prefixed = tags.are_tags(found)
    if not prefixed and not (are_lists and "O" in found):
        return None
    if not are_lists and not _are_as_many(table, source, column):
        return None
    if len(rows) > 1 and max(map(len, rows)) == 1 and not are_lists:
        if max(map(len, found)) == 1:  # They may be grades, or blood groups.
            return None
        raise InputError(
            f"{table.file} has a token and its tag in each row. Save it with tabs between them and "
            "a blank line after each sentence or, if each is a pair, add --set read.convert=false."
        )
    prefixed = prefixed or any(tag[:2] in ("B-", "I-") for tag in found)
    characters = tags.are_characters(sound_values(table.examples(source)))
    return Marks(
        source, column, "tags", tags.TagReader(source, column, names, prefixed, characters)
    )


def _are_as_many(table: Table, source: str, column: str) -> bool:
    """Whether most of the first rows have a tag for each token."""
    sample, equal = table.sample([source, column]), 0
    for cells in sample:
        count = sum(len(tags.items_of(x)) for x in sound_values([cells.get(column)]))
        with suppress(BadRow):
            equal += count == len(tags.tokens_of(cells.get(source), count))
    return equal > len(sample) / 2
