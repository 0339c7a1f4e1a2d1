"""A path, folder or glob as a stream of rows."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any, NoReturn

from beam_jobs.readers import files
from beam_jobs.readers.decoding import UNDECODED
from beam_jobs.readers.formats import PAIR_EXTENSIONS, open_table
from beam_jobs.readers.labels.layout import FieldLayout, Layout, MarkedLayout, layout_of
from beam_jobs.readers.labels.records import realigned
from beam_jobs.readers.rows import (
    BY_GUESS,
    BY_MODEL,
    GUARDED,
    LABELLED_BY,
    ReadSettings,
    Reject,
    Row,
    escaped,
    reject,
)
from beam_jobs.readers.tables.cells import BadRow, text_of
from beam_jobs.readers.tables.chats import ChatTable, chat_column, system_turns
from beam_jobs.readers.tables.columns import CHAT_SOURCE, Columns
from beam_jobs.readers.tables.table import BadCell, Record, Table
from keras_copy.data.aligned import Aligned
from keras_copy.errors import InputError
from keras_copy.text.tokens.normal_form import composed

Group = tuple[str, ...]
"""One file, or several that are aligned line by line."""

_LOG = logging.getLogger(__name__)


def read_pairs(pattern: str, settings: ReadSettings | None = None) -> Iterator[Row | Reject]:
    """Every row that is not blank, as a source with its targets or as a reject."""
    yield from pairs_in(file_groups(pattern, pairs=True), settings or ReadSettings())


def pairs_in(groups: Sequence[Group], settings: ReadSettings) -> Iterator[Row | Reject]:
    for table, columns in _tables(groups, settings, pairs=True):
        yield from _pairs(table, columns, settings)


def read_sources(
    pattern: str, settings: ReadSettings | None = None, trained: ReadSettings | None = None
) -> Iterator[Row]:
    """One row, without targets, for each row of the files. A damaged row is an error.

    `trained` is how a model's training data was read. Its columns are taken where the file has
    them and `settings` names none, and they are joined alike.
    """
    yield from sources_in(file_groups(pattern, pairs=False), settings, trained)


def sources_in(
    groups: Sequence[Group], settings: ReadSettings | None, trained: ReadSettings | None
) -> Iterator[Row]:
    settings = settings or ReadSettings()
    joining = trained if trained and settings.convert else settings
    joining = joining.model_copy(update={"joiner": (trained or settings).joiner})
    usual = trained.source if trained and not settings.source else ()
    # The trained names, as targets, help to find the header without demanding a table.
    hinted = settings.model_copy(
        update={"target": trained.source + trained.target + trained.fields if trained else ()}
    )
    for name in ("keep_system", "tool_calls"):
        if trained and getattr(settings, name) is None:
            hinted = hinted.model_copy(update={name: getattr(trained, name)})
    for table, columns in _tables(groups, hinted, pairs=False):
        sources = _trained_columns(table, columns, usual) or columns.source(settings.source)
        layout = Layout(table, sources, [], joining)
        if table.columns == ["1", "2"] and sources == ["1"] and not (usual or settings.source):
            _LOG.warning(
                "%s: reading the first of two columns. For whole lines, add --set "
                "read.format=lines.",
                escaped(table.file),
            )
        key = columns.id(settings.id)
        for line, cells in _undamaged(table, sources, key):
            # An input with a few bad bytes still gets its output.
            source = UNDECODED.sub("\ufffd", layout.source(cells))
            row_id = UNDECODED.sub("\ufffd", text_of(cells.get(key))) if key else ""
            yield Row(source, (), row_id or None, table.file, line)


def _trained_columns(table: Table, columns: Columns, names: Sequence[str]) -> list[str] | None:
    """The columns that a model was trained on. Part of them would make another kind of source."""
    if all(name.isdigit() for name in names) and table.columns[0] != "1":
        # Numbers say nothing about a file with a header.
        return _refuse_columns(table, names) if names[1:] and table.columns[1:] else None
    if len(names) > 1 and table.columns[1:] and any(columns.find([name]) for name in names):
        return columns.find(names) or _refuse_columns(table, names)
    return columns.find(names)


def _refuse_columns(table: Table, names: Sequence[str]) -> NoReturn:
    raise InputError(
        f"The model joins the columns {', '.join(names)}, and {table.file} has "
        f"{', '.join(table.columns[:40])}. Choose with --source COL, once for each."
    )


def source_columns(pattern: str, settings: ReadSettings) -> list[str]:
    """The source columns of the first file, by the names that it has for them."""
    for table, columns in _tables(file_groups(pattern, pairs=True), settings, pairs=True):
        return _choose(table, columns, settings).sources
    return []


def keeps_system(pattern: str, settings: ReadSettings) -> bool | None:
    """`read.keep_system` as the training files settle it, or None if they hold no chats.

    Dev files, test files and later inputs must be read with this answer, and not with their own.
    """
    groups = file_groups(pattern, pairs=True)
    if settings.keep_system is None and CHAT_SOURCE in source_columns(pattern, settings):
        return _systems_differ(groups, settings)
    return settings.keep_system


def read_column(spec: str, settings: ReadSettings | None = None) -> Iterator[tuple[str, ...]]:
    """For each row of `FILE[:COLUMN]`, its texts: several, if there are several references."""
    pattern, _, column = spec.rpartition(":")
    if not pattern or column.startswith("//") or files.find(spec):
        pattern, column = spec, ""
    settings = (settings or ReadSettings()).model_copy(
        update={"source": (column,) if column else ()}
    )
    for table, columns in _tables(file_groups(pattern, pairs=False), settings, pairs=False):
        layout = _scored_layout(table, columns, settings)
        for record in _undamaged(table, layout.needed):
            try:
                yield layout.references(record.cells) or ("",)
            except BadRow as fault:
                _stop_at(_rejected(table.file, record, *fault.args))


def _scored_layout(table: Table, columns: Columns, settings: ReadSettings) -> Layout:
    """`settings.source` names the column to read, if any does."""
    as_pairs = settings.model_copy(update={"source": (), "target": settings.source, "fields": ()})
    if settings.source or not columns.find(["prediction"]):
        if settings.fields and not settings.source and columns.find(settings.fields):
            return FieldLayout(table, [], columns.fields(settings.fields), settings)
        with suppress(InputError):  # It need not be a file of pairs.
            if isinstance(layout := layout_of(table, columns, as_pairs), MarkedLayout):
                return layout
    as_listed = settings.model_copy(update={"join_targets": False})
    return Layout(table, [], columns.outputs(settings.source), as_listed)


def describe(pattern: str, settings: ReadSettings | None = None) -> dict[str, str]:
    """What is recognised in the first file: its format, encoding, columns and so on."""
    settings = settings or ReadSettings()
    for table, columns in _tables(file_groups(pattern, pairs=True), settings, pairs=True):
        layout = _choose(table, columns, settings)
        chosen = {"columns": table.columns, "source": layout.sources, "target": layout.targets}
        facts = table.facts | {key: ", ".join(names) for key, names in chosen.items()}
        return facts | ({"read as": layout.meaning} if layout.meaning else {})
    raise InputError(f"{pattern} has no rows.")


def input_files(pattern: str) -> list[str]:
    """Every file that `read_pairs` opens."""
    return [path for group in file_groups(pattern, pairs=True) for path in group]


def all_end_with(pattern: str, endings: tuple[str, ...]) -> bool:
    """Whether the files of a path, folder or glob all have one of the `endings`."""
    names = files.find(pattern) or pattern.split(",")
    return all(re.sub(r"\.(gz|bz2|xz)$", "", name.lower()).endswith(endings) for name in names)


def check_rejects(read: int, rejected: int, first: Sequence[Reject], limit: float) -> None:
    """Refuse a data set with more than the share `limit` of rejects, naming the `first` ones."""
    if rejected > limit * read:
        listed = "".join(f"\n  {entry}" for entry in first[:5])
        raise InputError(
            f"{rejected:,} of {read:,} rows were rejected ({rejected / read:.1%}), and the limit "
            f"is {limit:.1%}. Mend them, or raise the limit with --set read.max_rejected=SHARE."
            f"{listed}"
        )


def file_groups(pattern: str, pairs: bool) -> list[Group]:
    """The files of a data set. Line-aligned ones make a group."""
    pattern = str(pattern)
    if paths := files.find(pattern):
        partners = {
            path: other
            for path in paths
            if pairs and files.extension(path) not in PAIR_EXTENSIONS
            if (other := files.partner(path))
        }
        taken = set(partners.values())
        return [(p, partners[p]) if p in partners else (p,) for p in paths if p not in taken]
    parts = pattern.split(",")
    sides = [files.find(part) for part in parts]
    if not all(sides):
        missing = parts[sides.index([])] if any(sides) else pattern
        raise InputError(f"No file matches {missing}. Check the path.")
    if all(files.extension(path) in PAIR_EXTENSIONS for side in sides for path in side):
        return [(path,) for side in sides for path in side]
    if len({len(side) for side in sides}) > 1:
        raise InputError(f"The parts of {pattern} must match equally many line-aligned files.")
    return list(zip(*sides, strict=True))


def _tables(
    groups: Sequence[Group], settings: ReadSettings, pairs: bool
) -> Iterator[tuple[Table, Columns]]:
    @cache
    def keep_system() -> bool:
        keep = settings.keep_system
        return _systems_differ(groups, settings) if keep is None else keep

    for group in groups:
        with open_table(group, settings, pairs) as table:
            if table.is_empty:
                continue
            if not table.columns:
                cause = table.first_damage or f"{table.file}: empty rows"
                raise InputError(f"{cause}. No row could be read: check the file's format.")
            if column := chat_column(table):
                table = ChatTable(table, column, pairs, keep_system, settings.tool_calls)
            yield table, Columns(table.file, table.columns, partial(_listing, table), table.objects)


def _systems_differ(groups: Sequence[Group], settings: ReadSettings) -> bool:
    """Whether any two chats have different system turns. The files are read once more for this."""
    first = None
    for group in groups:
        if os.path.exists(group[0]) and not os.path.isfile(group[0]):
            raise InputError(
                f"{group[0]} is a pipe, and cannot be read ahead to compare its system turns. "
                "Add --set read.keep_system=true or false."
            )
        with open_table(group, settings, pairs=True) as table:
            column = chat_column(table)
            for turns in system_turns(table, column) if column else ():
                first = turns if first is None else first
                if turns != first:
                    return True
    return False


def _listing(table: Table) -> str:
    """The columns with a sample of each, and any damage that may be why they look wrong."""
    lines = ["Its columns are:"]
    for number, name in enumerate(table.columns[:40], 1):
        label = "" if name == str(number) else f"{name[:60]!r}, such as "
        lines.append(f"  {number}. {label}{text_of(next(table.examples(name), None))[:40]!r}")
    if table.objects:
        lines.append(f"A whole object can be the target too: {', '.join(table.objects[:10])!r}.")
    if table.first_damage:
        lines.append(f"The file is also damaged: {table.first_damage}.")
    if table.facts.get("header", "none") != "none":
        lines.append(f"If {table.facts['header']} is no header, add --set read.header=false.")
    return "\n".join(lines)


def _choose(table: Table, columns: Columns, settings: ReadSettings) -> Layout:
    if table.columns == ["1"] and not table.objects:
        raise InputError(
            f"{table.first_damage or table.file}: only one column was found, and pairs need "
            "two. For line-aligned files give both, as SOURCES,TARGETS. For an unusual separator "
            "add --set read.separator=CHARACTER."
        )
    return layout_of(table, columns, settings)


def _pairs(table: Table, columns: Columns, settings: ReadSettings) -> Iterator[Row | Reject]:
    layout = _choose(table, columns, settings)
    key, file = columns.id(settings.id), table.file
    is_guarded = LABELLED_BY in table.columns and table.facts["format"] in ("csv", "tsv", "xlsx")
    for record in _records(table, layout.needed, key, LABELLED_BY):
        if isinstance(record, Reject):
            yield record
            continue
        line, cells = record
        if is_guarded:
            cells = {name: _unguarded(cell) for name, cell in cells.items()}
        try:
            source, references = layout.pair(cells)
        except BadRow as fault:
            yield _rejected(file, record, *fault.args)
            continue
        id = text_of(cells.get(key)) or None if key else None
        row = Row(
            source, references, id, file, line, cells.get(LABELLED_BY) in (BY_MODEL, BY_GUESS)
        )
        if not references or not source:
            side, names = ("target", layout.targets) if source else ("source", layout.sources)
            if any(name in cells for name in names):
                yield _rejected(file, record, f"empty {side}")
            else:
                yield _rejected(file, record, "missing column", names[0])
        elif (text := "".join((source, *references, row.id or ""))).isascii():
            yield row
        elif UNDECODED.search(text):
            yield reject(file, line, "invalid characters", text, "check read.encoding")
        else:
            yield _composed(row)


def _composed(row: Row) -> Row:
    source, *targets = composed(row.source, *row.targets)
    if (source, *targets) == (row.source, *row.targets):
        return row
    if isinstance(first := row.targets[0], Aligned):
        targets[0] = realigned(first, row.source, str(targets[0]), source)
    return row._replace(source=source, targets=tuple(targets))


def _unguarded(cell: Any) -> Any:
    return cell[1:] if type(cell) is str and GUARDED.match(cell) else cell


def _records(table: Table, names: list[str], *optional: str | None) -> Iterator[Record | Reject]:
    """The table's rows, with a reject for each that has a bad cell in the columns `names`."""
    for record in table.records([*names, *filter(None, optional)]):
        cells = record.cells if isinstance(record, Record) else {}
        for name in names:
            if isinstance(cell := cells.get(name), BadCell):
                record = _rejected(
                    table.file, Record(record.line, cells), "unusable cell", str(cell)
                )
                break
        yield record


def _undamaged(table: Table, names: list[str], key: str | None = None) -> Iterator[Record]:
    """Skipping a row would shift every later output, so damage stops the reading."""
    for record in _records(table, names, key):
        if isinstance(record, Record) and not any(name in record.cells for name in names):
            record = _rejected(table.file, record, "missing column", names[0])
        if isinstance(record, Reject):
            _stop_at(record)
        yield record


def _rejected(file: str, record: Record, reason: str, detail: str = "") -> Reject:
    cells = [cell for cell in record.cells.values() if not isinstance(cell, dict)]
    return reject(file, record.line, reason, text_of(cells), detail)


def _stop_at(damage: Reject) -> NoReturn:
    raise InputError(
        f"{damage}. Mend or remove that row. If each line is one text, name the file *.txt."
    )
