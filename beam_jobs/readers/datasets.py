"""A path, folder or glob as a stream of rows."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NoReturn

from beam_jobs.readers import files
from beam_jobs.readers.decoding import UNDECODED
from beam_jobs.readers.formats import PAIR_EXTENSIONS, open_table
from beam_jobs.readers.rows import GUARDED, LABELLED_BY, ReadSettings, Reject, Row, escaped, reject
from beam_jobs.readers.tables.chats import ChatTable, chat_column, system_turns
from beam_jobs.readers.tables.columns import CHAT_SOURCE, Columns
from beam_jobs.readers.tables.table import BadCell, Record, Table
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
    joiner = (trained or settings).joiner
    usual = trained.source if trained and not settings.source else ()
    # The trained names, as targets, help to find the header without demanding a table.
    hinted = settings.model_copy(
        update={"target": trained.source + trained.target if trained else ()}
    )
    if trained and settings.keep_system is None:
        hinted = hinted.model_copy(update={"keep_system": trained.keep_system})
    for table, columns in _tables(groups, hinted, pairs=False):
        sources = _trained_columns(table, columns, usual) or columns.source(settings.source)
        if table.columns == ["1", "2"] and sources == ["1"] and not (usual or settings.source):
            _LOG.warning(
                "%s: reading the first of two columns. For whole lines, add --set "
                "read.format=lines.",
                escaped(table.file),
            )
        key = columns.id(settings.id)
        for line, cells in _undamaged(table, sources, key):
            # An input with a few bad bytes still gets its output.
            source = UNDECODED.sub("\ufffd", _join(cells, sources, joiner))
            row_id = UNDECODED.sub("\ufffd", _text(cells.get(key))) if key else ""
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
        return _choose(table, columns, settings)[0]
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
        names = columns.outputs(settings.source)
        for _, cells in _undamaged(table, names):
            yield _references(cells, names) or ("",)


def describe(pattern: str, settings: ReadSettings | None = None) -> dict[str, str]:
    """What is recognised in the first file: its format, encoding, columns and so on."""
    settings = settings or ReadSettings()
    for table, columns in _tables(file_groups(pattern, pairs=True), settings, pairs=True):
        sources, targets = _choose(table, columns, settings)
        chosen = {"columns": table.columns, "source": sources, "target": targets}
        return table.facts | {key: ", ".join(names) for key, names in chosen.items()}
    raise InputError(f"{pattern} has no rows.")


def input_files(pattern: str) -> list[str]:
    """Every file that `read_pairs` opens."""
    return [path for group in file_groups(pattern, pairs=True) for path in group]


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
                table = ChatTable(table, column, pairs, keep_system)
            yield table, Columns(table.file, table.columns, partial(_listing, table))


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
        lines.append(f"  {number}. {label}{_text(next(table.examples(name), None))[:40]!r}")
    if table.first_damage:
        lines.append(f"The file is also damaged: {table.first_damage}.")
    if table.facts.get("header", "none") != "none":
        lines.append(f"If {table.facts['header']} is no header, add --set read.header=false.")
    return "\n".join(lines)


def _choose(table: Table, columns: Columns, settings: ReadSettings) -> tuple[list[str], list[str]]:
    if table.columns == ["1"]:
        raise InputError(
            f"{table.first_damage or table.file}: only one column was found, and pairs need "
            "two. For line-aligned files give both, as SOURCES,TARGETS. For an unusual separator "
            "add --set read.separator=CHARACTER."
        )
    if {"source", "target", LABELLED_BY} <= {*table.columns}:  # One of ours, among the user's.
        return ["source"], ["target"]
    return columns.pair(settings.source, settings.target)


def _pairs(table: Table, columns: Columns, settings: ReadSettings) -> Iterator[Row | Reject]:
    sources, targets = _choose(table, columns, settings)
    key, file = columns.id(settings.id), table.file
    is_guarded = LABELLED_BY in table.columns and table.facts["format"] in ("csv", "tsv", "xlsx")
    for record in _records(table, [*sources, *targets], key):
        if isinstance(record, Reject):
            yield record
            continue
        line, cells = record
        if is_guarded:
            cells = {name: _unguarded(cell) for name, cell in cells.items()}
        source = _join(cells, sources, settings.joiner).strip()
        if settings.join_targets:
            joined = {name: "\n".join(_items(cells, [name])) for name in targets if name in cells}
            cells = {**cells, **joined}
        references = tuple(map(str.strip, _references(cells, targets)))
        row = Row(source, references, _text(cells.get(key)) or None if key else None, file, line)
        if not references or not source:
            side, names = ("target", targets) if source else ("source", sources)
            if any(name in cells for name in names):
                yield reject(file, line, f"empty {side}", _text(list(cells.values())))
            else:
                yield _missing(file, record, names[0])
        elif (text := "".join((source, *references, row.id or ""))).isascii():
            yield row
        elif UNDECODED.search(text):
            yield reject(file, line, "invalid characters", text, "check read.encoding")
        else:
            source, *answers = composed(source, *references)
            yield row._replace(source=source, targets=tuple(answers))


def _unguarded(cell: Any) -> Any:
    return cell[1:] if type(cell) is str and GUARDED.match(cell) else cell


def _records(table: Table, names: list[str], key: str | None) -> Iterator[Record | Reject]:
    """The table's rows, with a reject for each that has a bad cell in the columns `names`."""
    for record in table.records([*names, key] if key else names):
        cells = record.cells if isinstance(record, Record) else {}
        for name in names:
            if isinstance(cell := cells.get(name), BadCell):
                text = _text(list(cells.values()))
                record = reject(table.file, record.line, "unusable cell", text, str(cell))
                break
        yield record


def _undamaged(table: Table, names: list[str], key: str | None = None) -> Iterator[Record]:
    """Skipping a row would shift every later output, so damage stops the reading."""
    for record in _records(table, names, key):
        if isinstance(record, Record) and not any(name in record.cells for name in names):
            record = _missing(table.file, record, names[0])
        if isinstance(record, Reject):
            raise InputError(
                f"{record}. Mend or remove that row. If each line is one text, name the file *.txt."
            )
        yield record


def _missing(file: str, record: Record, name: str) -> Reject:
    return reject(file, record.line, "missing column", _text(list(record.cells.values())), name)


def _join(cells: Mapping[str, Any], names: list[str], joiner: str) -> str:
    if len(names) == 1 and isinstance(cell := cells.get(names[0]), str):
        return str(cell)
    return joiner.join(_items(cells, names))


def _references(cells: Mapping[str, Any], names: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_items(cells, names)))


def _items(cells: Mapping[str, Any], names: list[str]) -> Iterator[str]:
    for name in names:
        cell = cells.get(name)
        for item in cell if isinstance(cell, list) else (cell,):
            if (text := _text(item)).strip():
                yield text


def _text(value: Any) -> str:
    if isinstance(value, str):
        return str(value)  # plain, even of a `Number`
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return " ".join(filter(None, map(_text, items)))
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None or value != value else str(value)
