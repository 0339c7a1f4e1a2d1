"""Parquet. Only the chosen columns are read, and their size is checked before it is spent."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from beam_jobs.readers.formats.parquet_pages import BYTES_FOR_A_VALUE, page_sizes
from beam_jobs.readers.rows import MAX_ROW_CHARACTERS, too_long
from beam_jobs.readers.tables.table import SAMPLE_ROWS, Record, Table
from keras_copy.errors import InputError

MAX_PAGE_BYTES = 128_000_000
"""A page is unpacked whole. Writers aim at 1 MB, but may put 1,024 values of any size in one."""

_BATCH_ROWS = 1024
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)

_Path = tuple[str, ...]


class ParquetTable(Table):
    is_padded = True

    def __init__(self, file: str, stream: IO[bytes]) -> None:
        self.file, self.facts, self.first_damage = file, {"format": "parquet"}, None
        self._stream = stream
        with self._naming_damage():
            parquet = pq.ParquetFile(stream)
            self._metadata = parquet.metadata
            paths = dict(_paths(parquet.schema_arrow))
            self._paths = {".".join(path): path for path in paths}
            self._leaves = [tuple(path) for path in parquet.reader.column_paths]
        self.columns = [name for name, path in self._paths.items() if not paths[path]]
        self.objects = [name for name, path in self._paths.items() if paths[path]]
        self.is_empty = not self._metadata.num_rows
        self.class_names = _class_names(self._metadata.metadata or {})

    def sample(self, wanted: Sequence[str]) -> list[Mapping[str, Any]]:
        rows = []
        with suppress(InputError):  # it matters only once the columns are chosen
            for record in itertools.islice(self.records(wanted), SAMPLE_ROWS):
                rows.append(record.cells)
        return rows

    def records(self, wanted: Sequence[str]) -> Iterator[Record]:
        paths = {name: self._paths[name] for name in wanted if name in self._paths}
        line = 1
        with self._naming_damage():
            for group in range(self._metadata.num_row_groups):
                for batch in self._batches(group, list(paths.values()), line):
                    arrays = [_nested(batch, path) for path in paths.values()]
                    for values in self._rows(arrays, line):
                        yield Record(line, dict(zip(paths, values, strict=True)))
                        line += 1

    def _batches(self, group: int, paths: list[_Path], line: int) -> Iterator[pa.RecordBatch]:
        """A row group, in batches that stay small even if each row fills the largest page."""
        rows = self._metadata.row_group(group)
        if not rows.num_rows:
            return iter([])
        leaves = [i for i, leaf in enumerate(self._leaves) if any(_under(leaf, p) for p in paths)]
        largest, coded = 1, []
        for index in leaves:
            chunk = rows.column(index)
            sizes = list(page_sizes(self._stream, chunk))
            largest += max(sizes, default=0)
            if largest > MAX_PAGE_BYTES or chunk.num_values > MAX_ROW_CHARACTERS * rows.num_rows:
                raise InputError(
                    f"{self.file}, line {line} or later: the column {chunk.path_in_schema!r} has "
                    f"a row over the limit of {MAX_ROW_CHARACTERS:,} characters, or a page over "
                    f"{MAX_PAGE_BYTES:,} bytes. Shorten the rows, or write smaller row groups."
                )
            # A list can name one long text again and again: leave it coded until it is measured.
            listed = self._metadata.schema.column(index).max_repetition_level > 0
            if listed and chunk.has_dictionary_page and sum(sizes) <= MAX_PAGE_BYTES // 4:
                coded.append(index)
        parquet = pq.ParquetFile(
            self._stream,
            metadata=self._metadata,
            read_dictionary=coded,
            buffer_size=1 << 20,
            pre_buffer=False,
        )
        size = min(MAX_PAGE_BYTES // largest, _BATCH_ROWS)
        return parquet.reader.iter_batches(size, [group], column_indices=leaves, use_threads=False)

    def _rows(self, arrays: list[pa.Array], line: int) -> Iterator[tuple[Any, ...]]:
        count = len(arrays[0])
        if sum(map(_size, arrays)) <= MAX_ROW_CHARACTERS:
            yield from zip(*map(_values, arrays), strict=True)
        elif count == 1:
            raise too_long(self.file, line)
        else:
            yield from self._rows([array[: count // 2] for array in arrays], line)
            yield from self._rows([array[count // 2 :] for array in arrays], line + count // 2)

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (pa.ArrowException, OSError, EOFError, ValueError, OverflowError) as error:
            raise InputError(
                f"{self.file} is not a whole Parquet file ({error}). Copy or write it again."
            ) from None


def _paths(fields: Any, outer: _Path = ()) -> Iterator[tuple[_Path, bool]]:
    """The cells, and whether each is an object. As in JSON, each member of an object is one."""
    for field in fields:
        path, is_object = (*outer, field.name), pa.types.is_struct(field.type)
        yield path, is_object
        yield from _paths(field.type if is_object else (), path)


def _class_names(metadata: Mapping[bytes, bytes]) -> dict[str | None, list[str]]:
    """Those that Hugging Face's `datasets` stores for a column of numbers, or of their lists."""
    names: dict[str | None, list[str]] = {}
    with suppress(AttributeError, LookupError, TypeError, ValueError, RecursionError):
        for column, kind in json.loads(metadata[b"huggingface"])["info"]["features"].items():
            inner = kind[0] if isinstance(kind, list) else kind.get("feature", kind)
            names[column] = list(map(str, inner["names"])) if "names" in inner else []
    return names


def _under(leaf: _Path, path: _Path) -> bool:
    return leaf[: len(path)] == path


def _nested(batch: pa.RecordBatch, path: _Path) -> pa.Array:
    array = batch.column(batch.schema.names.index(path[0]))
    return pc.struct_field(array, list(path[1:])) if path[1:] else array


def _size(array: pa.Array) -> int:
    """About as many bytes as the values have once they are written out."""
    if isinstance(array, pa.ExtensionArray):
        return _size(array.storage)
    if isinstance(array, pa.MapArray):
        return _size(array.cast(pa.list_(array.type.field(0))))
    if isinstance(array, pa.StructArray):
        return sum(map(_size, array.flatten()))
    if isinstance(array.type, _LISTS):
        return _size(items := array.flatten()) + len(items) * BYTES_FOR_A_VALUE
    if isinstance(array, pa.DictionaryArray):
        lengths = pc.binary_length(array.dictionary).take(array.indices)
        return array.indices.nbytes + (pc.sum(lengths).as_py() or 0)
    return array.nbytes


def _values(array: pa.Array) -> list[Any]:
    """By way of text, a float32 of 19.99 stays 19.99, and a time keeps its nanoseconds."""
    as_text, as_number = (_convertible(array.type, t) for t in (pa.string(), pa.float64()))
    return array.cast(as_text).cast(as_number).to_pylist()


def _convertible(kind: pa.DataType, for_float32: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_convertible(field.type, for_float32)) for field in kind])
    if isinstance(kind, _LISTS):
        return pa.large_list(_convertible(kind.value_type, for_float32))
    if pa.types.is_dictionary(kind):
        return kind.value_type
    if getattr(kind, "unit", None) == "ns":
        return pa.string()
    return for_float32 if kind == pa.float32() else kind
