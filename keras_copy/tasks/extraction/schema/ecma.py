"""A schema's `pattern`, which has the meaning of ECMA-262 with the flag u, in Python's syntax."""

import re
from functools import lru_cache

import regex

from keras_copy.errors import InputError
from keras_copy.tasks.extraction.schema.regular_expressions import every_character

_CLASSES = {"d": "0-9", "w": "0-9A-Za-z_", "s": r"\t-\r\p{Zs}\u2028\u2029\ufeff"}
_ESCAPE = r"\\(?:[pP]\{[^}]*\}|u\{[0-9A-Fa-f]+\}|u[Dd][89ABab]\w\w\\u[Dd][C-Fc-f]\w\w|c[A-Za-z]|.)"
_IN_A_SET = re.compile(_ESCAPE, re.DOTALL)
_PARTS = re.compile(rf"{_ESCAPE}|\[(?:\\.|[^]\\])*\]|\(\?<(?=\w)|\.", re.DOTALL)
_WHOLE = {".": r"[^\n\r\u2028\u2029]", "(?<": "(?P<", "[^]": "(?s:.)", "[]": r"[^\s\S]"}


def from_ecma(pattern: str) -> str:
    """What only Python has, such as `(?i)`, is left as it is."""
    dot_takes_all = re.search(r"\(\?[a-z]*s", pattern)

    def translated(match: re.Match[str]) -> str:
        if (part := match[0]) in _WHOLE:
            return part if part == "." and dot_takes_all else _WHOLE[part]
        if part[0] == "[":
            return _IN_A_SET.sub(lambda escape: _members(escape[0]) or escape[0], part)
        return f"[{members}]" if (members := _members(part)) else part

    return _PARTS.sub(translated, pattern)


@lru_cache(maxsize=256)
def _members(escape: str) -> str | None:
    """What it stands for, as the inside of a set. None if Python reads it alike."""
    letter, rest = escape[1], escape[2:]
    if letter == "c" and rest:
        return rf"\x{ord(rest) % 32:02x}"
    if letter == "u" and rest[:1] == "{":
        return rf"\U{int(rest[1:-1], 16):08x}"
    if letter == "u" and rest:
        return bytes.fromhex(rest.replace(r"\u", "")).decode("utf-16-be")
    members = rf"\p{rest}" if letter in "pP" else _CLASSES.get(letter.lower())
    if not members:
        return None
    try:
        runs = regex.finditer(f"[{'^' * letter.isupper()}{members}]+", every_character())
    except regex.error:
        raise InputError(f"{escape} is no property of Unicode") from None
    return "".join(rf"\U{run.start():08x}-\U{run.end() - 1:08x}" for run in runs)
