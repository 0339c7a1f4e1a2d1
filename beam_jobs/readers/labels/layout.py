"""A table's chosen columns, and how their cells make a source and its targets."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from beam_jobs.readers.labels import spans, tags
from beam_jobs.readers.labels.literals import are_python, sound_values, value_in
from beam_jobs.readers.labels.marks import CONTEXT, TEXT_NAMES, Marks, find_marks, named
from beam_jobs.readers.labels.records import shifted, target_of
from beam_jobs.readers.rows import LABELLED_BY, ReadSettings
from beam_jobs.readers.tables.cells import BadRow, Cells, json_of, text_of, texts_in
from beam_jobs.readers.tables.columns import Columns, leaf
from beam_jobs.readers.tables.table import Table
from keras_copy.text.json_values import container_in


class Layout:
    """Each target column holds text or JSON."""

    def __init__(
        self, table: Table, sources: list[str], targets: list[str], settings: ReadSettings
    ) -> None:
        self.sources, self.targets, self.settings = sources, targets, settings
        self.needed = [*sources, *targets]
        self._padded = table.is_padded
        samples = {name: list(table.examples(name)) for name in targets}
        self._python = {n for n, cells in samples.items() if settings.convert and are_python(cells)}
        self._texts = {n for n, cells in samples.items() if _are_texts(cells)}
        self._tokens = {
            name: tags.are_characters(sound_values(table.examples(name)))
            for name in named(sources, tags.TOKEN_NAMES)
            if settings.convert
        }
        self.meaning = "Python literals, as JSON" if self._python else ""
        """What `preview` says of targets that are not as the file has them."""

    def source(self, cells: Cells) -> str:
        for name, are_characters in self._tokens.items():
            with suppress(BadRow):
                if isinstance(tokens := value_in(cells.get(name)), list):
                    cells = {**cells, name: tags.joined(tags.items_of(tokens), are_characters)[0]}
        if len(self.sources) == 1 and isinstance(cell := cells.get(self.sources[0]), str):
            return str(cell)
        return self.settings.joiner.join(texts_in(cells, self.sources))

    def references(self, cells: Cells) -> tuple[str, ...]:
        return tuple(dict.fromkeys(x for name in self.targets for x in self._answers(cells, name)))

    def pair(self, cells: Cells) -> tuple[str, tuple[str, ...]]:
        """Without the space around them."""
        return self.source(cells).strip(), tuple(map(str.strip, self.references(cells)))

    def _answers(self, cells: Cells, name: str) -> Iterator[str]:
        cell = cells.get(name)
        if name in self._python and isinstance(cell, str) and container_in(cell) is None:
            value = value_in(cell)
            yield from texts_in(cells, [name]) if value is cell else [json_of(value)]
        elif isinstance(cell, list) and leaf(name) == "references" and _nests(cell):
            yield from (json_of(item, self._padded) for item in cell)
        elif _nests(cell) or (isinstance(cell, list) and self._holds_json(name)):
            yield json_of(cell, self._padded)
        elif self.settings.join_targets:
            yield from filter(None, ["\n".join(texts_in(cells, [name]))])
        else:
            yield from texts_in(cells, [name])

    def _holds_json(self, name: str) -> bool:
        return name not in self._texts and leaf(name) != "references"


class FieldLayout(Layout):
    """The target is an object with a key for each of `fields`, which gives its column."""

    def __init__(
        self, table: Table, sources: list[str], fields: dict[str, str], settings: ReadSettings
    ) -> None:
        super().__init__(table, sources, list(fields.values()), settings)
        self._fields, self.meaning = fields, "fields, as a JSON object"
        self._is_delimited = table.facts["format"] in ("csv", "tsv")
        self._bracketed = self._python | {
            name for name in self.targets if settings.convert and _are_json(table.examples(name))
        }

    def references(self, cells: Cells) -> tuple[str, ...]:
        if self._is_delimited and not any(name in cells for name in self.targets):
            return ()  # A line with no separators is a note or a fragment.
        record = {}
        for key, name in self._fields.items():
            value = value_in(cells.get(name)) if name in self._bracketed else cells.get(name)
            if text_of(value).strip():
                record[key] = value.strip() if type(value) is str else value
        return (json_of(record, self._padded),)


class MarkedLayout(Layout):
    """The target is made of spans of the source, and perhaps an intent."""

    def __init__(
        self, table: Table, sources: list[str], marks: Marks, settings: ReadSettings
    ) -> None:
        intents = [name for name in named(table.columns, ["intent"]) if name not in sources][:1]
        super().__init__(table, sources, [marks.column, *intents], settings)
        self.needed += [name for name in CONTEXT if name in table.columns]
        self._marks, self._intent = marks, intents[0] if intents else None
        self._intents = {str(n): x for n, x in enumerate(table.class_names.get(self._intent, ()))}
        self.meaning = f"{marks.kind}, as {'calls' if intents else 'records'} in JSON"

    def references(self, cells: Cells) -> tuple[str, ...]:
        return self.pair(cells)[1]

    def pair(self, cells: Cells) -> tuple[str, tuple[str, ...]]:
        intent = self._intent and text_of(cells.get(self._intent)).strip()
        if intent == "":
            raise BadRow("empty target", "it has no intent")
        text, found = self._marks.read(cells)
        target = target_of(text, found, intent and self._intents.get(intent, intent))
        cells, joiner = {**cells, self._marks.source: text}, self.settings.joiner
        before = texts_in(cells, self.sources[: self.sources.index(self._marks.source)])
        source = joiner.join(texts_in(cells, self.sources))
        shift = sum(len(x + joiner) for x in before) - len(source) + len(source.lstrip())
        return source.strip(), (shifted(target, shift),)


def layout_of(table: Table, columns: Columns, settings: ReadSettings) -> Layout:
    """For reading pairs."""
    if {"source", "target", LABELLED_BY} <= {*table.columns}:  # One of ours, among the user's.
        return Layout(table, ["source"], ["target"], settings)
    if settings.fields:
        fields = columns.fields(settings.fields)
        sources = columns.without(list(fields.values())).source(columns.require(settings.source))
        return FieldLayout(table, sources, fields, settings)
    if marked := _marked_layout(table, columns, settings):
        return marked
    sources, targets = columns.pair(settings.source, settings.target)
    if len(targets) == 1 and (marks := find_marks(table, _likeliest(sources), targets, settings)):
        return MarkedLayout(table, sources, marks, settings)
    return Layout(table, sources, targets, settings)


def _marked_layout(table: Table, columns: Columns, settings: ReadSettings) -> Layout | None:
    """That of spans or tags under their usual names, unless the file has a usual pair too."""
    if settings.target[1:] or (not settings.target and columns.has_usual_pair()):
        return None
    given = columns.require(settings.source)
    sources = _likeliest(given) or named(table.columns, (*TEXT_NAMES, *tags.TOKEN_NAMES))
    usual = named(table.columns, list(dict.fromkeys((*tags.NAMES, *spans.NAMES))))
    targets = (columns.find(settings.target) or []) if settings.target else usual
    marks = find_marks(table, sources, targets, settings)
    return marks and MarkedLayout(table, given or [marks.source], marks, settings)


def _likeliest(sources: Sequence[str]) -> list[str]:
    """Of several joined columns, marks refer to the one with a usual name, or else the last."""
    return named(sources, (*TEXT_NAMES, *tags.TOKEN_NAMES)) or list(sources[-1:])


def _nests(cell: Any) -> bool:
    return isinstance(cell, dict) or (
        isinstance(cell, list) and any(isinstance(item, dict | list) for item in cell)
    )


def _are_texts(cells: list[Any]) -> bool:
    """Whether a column's lists are references, so that an empty one is no target."""
    return not any(map(_nests, cells)) and any(map(text_of, cells))


def _are_json(cells: Iterator[Any]) -> bool:
    texts = [cell for cell in cells if isinstance(cell, str) and cell]
    return sum(container_in(text) is not None for text in texts) > len(texts) / 2
