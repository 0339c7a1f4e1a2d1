"""Counts the parts of a request before it is parsed.

A limit on bytes is not enough: two bytes of JSON or protobuf can become an object of a hundred.
"""

import numpy as np
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import DecodeError

from serving.server.refusal import Refusal

_NOT_JSON_MARKS = bytes(set(range(128)) - set(b'",:[{'))
_VARINT, _SIZED = 0, 2  # Protobuf's wire types
_FIXED_BYTES = {1: 8, 5: 4}


def check_json_values(text: str, limit: int) -> None:
    """Refuse more than `limit` values and keys. Each follows a comma, colon or open bracket."""
    if len(text) <= limit:
        return
    unescaped = text.encode("ascii", "ignore").replace(b"\\\\", b"").replace(b'\\"', b"")
    quotes = np.frombuffer(unescaped.translate(None, _NOT_JSON_MARKS), np.uint8) == ord('"')
    in_string = np.logical_xor.accumulate(quotes) | quotes
    if (values := np.count_nonzero(~in_string)) > limit:
        raise Refusal.invalid(
            f"The body has {values} JSON values, and the limit is {limit}. Send fewer rows at once."
        )


def check_protobuf_fields(message: bytes, kind: Descriptor, limit: int) -> None:
    """Refuse more than `limit` fields at any depth. A packed list of numbers is one field."""
    if len(message) <= limit:
        return
    fields, unread = 0, [(memoryview(message), kind)]
    while unread:
        data, kind = unread.pop()
        while data:
            if (fields := fields + 1) > limit:
                raise Refusal.invalid(
                    f"The request has more than {limit} fields. Send fewer rows at once."
                )
            tag, data = _varint(data)
            number, wire_type = divmod(tag, 8)
            size = _FIXED_BYTES.get(wire_type, 0)
            if wire_type == _VARINT:
                _, data = _varint(data)
            elif wire_type == _SIZED:
                size, data = _varint(data)
                field = kind.fields_by_number.get(number) if number < 2**29 else None
                if field and field.message_type:
                    unread.append((data[:size], field.message_type))
            data = data[size:]


def _varint(data: memoryview) -> tuple[int, memoryview]:
    """The number at the start of `data`, and what follows it."""
    value = 0
    for index, byte in enumerate(data[:10]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, data[index + 1 :]
    raise DecodeError("a number has no end")
