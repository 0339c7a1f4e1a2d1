"""The sizes of a Parquet column's pages, which pyarrow unpacks without telling them first."""

from collections.abc import Iterator
from typing import IO, Any

# A page's header is a structure in Thrift's compact protocol. These are the kinds of field in it.
_TRUE, _FALSE, _I32, _I64, _BINARY, _STRUCT = 1, 2, 5, 6, 8, 12
_DEEPEST = 4
BYTES_FOR_A_VALUE = 8


def page_sizes(stream: IO[bytes], chunk: Any) -> Iterator[int]:
    """The memory that each page of a column chunk takes. A run of equal values is not free."""
    start = min(filter(None, (chunk.dictionary_page_offset, chunk.data_page_offset)))
    at = start
    while at < start + chunk.total_compressed_size:
        stream.seek(at)
        match _struct(stream, 0):
            case {2: int(unpacked), 3: int(stored), **kinds} if stored >= 0:
                at = stream.tell() + stored
            case _:
                raise ValueError("a page's header is damaged")
        match kinds:  # a data page of version 1 or 2 starts with its number of values
            case {5: {1: int(values)}} | {8: {1: int(values)}}:
                yield max(unpacked, values * BYTES_FOR_A_VALUE)
            case _:
                yield unpacked


def _struct(stream: IO[bytes], depth: int) -> dict[int, Any]:
    """The numbers and inner structures of a structure, by field."""
    fields: dict[int, Any] = {}
    field = 0
    while byte := _byte(stream):
        step, kind = divmod(byte, 16)
        field = field + step if step else _signed(stream)
        if kind in (_I32, _I64):
            fields[field] = _signed(stream)
        elif kind == _STRUCT and depth < _DEEPEST:
            fields[field] = _struct(stream, depth + 1)
        elif kind == _BINARY:
            stream.seek(_unsigned(stream), 1)
        elif kind not in (_TRUE, _FALSE):
            raise ValueError("a page's header is damaged")
    return fields


def _signed(stream: IO[bytes]) -> int:
    value = _unsigned(stream)
    return (value >> 1) ^ -(value & 1)


def _unsigned(stream: IO[bytes]) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = _byte(stream)
        value |= (byte & 127) << shift
        if byte < 128:
            return value
    raise ValueError("a page's header is damaged")


def _byte(stream: IO[bytes]) -> int:
    if not (byte := stream.read(1)):
        raise EOFError("a page is cut short")
    return byte[0]
