"""What each code point is to the tokenizer: its class, its folded form and its capital.

Both mappings are one code point to one, so spans stay exact and a graph needs only a table.
"""

import unicodedata
from bisect import bisect_right
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np

PAGE = 128
JOINER = "##"
"""Stands before a piece that goes on with a word."""
# What joins digits into one number, in folded form.
SEPARATORS = ".,:/'"
HYPHENS = "-‐‑–−"
MAGNITUDES = "十百千万亿萬億"
_END_OF_UNICODE = 0x110000
_END_OF_ALPHABETS = 0x20000
_LINE_BREAKS = "\n\v\f\r\x85\u2028\u2029"
_HAN_RANGES = (
    (0x3005, 0x3007),
    (0x3400, 0x4DBF),
    (0x4E00, 0x9FFF),
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFD),
)
_KANA_RANGES = ((0x3041, 0x3096), (0x30A1, 0x30FA), (0x30FC, 0x30FF), (0xFF66, 0xFF9F))
_UNSPACED_EDGES = sorted(x for low, high in _HAN_RANGES + _KANA_RANGES for x in (low, high + 1))


class Class(IntEnum):
    """Runs of LETTER, CAPITAL and DIGIT are tokens; each HAN or SYMBOL is a token alone."""

    SPACE = 0
    NEWLINE = 1
    LETTER = 2
    CAPITAL = 3
    DIGIT = 4
    HAN = 5
    SYMBOL = 6


class Table(NamedTuple):
    """A code point `c` is described by `kinds[pages[page_of[c // PAGE] * PAGE + c % PAGE]]`."""

    page_of: np.ndarray
    pages: np.ndarray
    kinds: np.ndarray  # [kinds, 3]: class, offset to the folded form, offset to its capital


def fold(text: str) -> str:
    """Remove case and width, keeping the number of code points."""
    return text.lower() if text.isascii() else text.translate(_folds())


def token_class(character: str) -> Class:
    """Classify one character. Kana are written without spaces too, so they count as HAN."""
    code, category = ord(character), unicodedata.category(character)
    if character in _LINE_BREAKS:
        return Class.NEWLINE
    noncharacter = code & 0xFFFE == 0xFFFE or 0xFDD0 <= code <= 0xFDEF
    if category in ("Zs", "Cc", "Cs") or character in "\u200b\ufeff" or noncharacter:
        return Class.SPACE
    if bisect_right(_UNSPACED_EDGES, code) % 2:
        return Class.HAN
    if code >= _END_OF_ALPHABETS or 0xFE00 <= code <= 0xFE0F or category == "Me":
        return Class.SYMBOL  # emoji modifiers must not join the word after them
    if category[0] == "N":
        return Class.DIGIT
    if category in ("Lu", "Lt"):
        return Class.CAPITAL
    return Class.LETTER if category[0] in "LM" else Class.SYMBOL


def is_mark(token: str) -> bool:
    """Whether it has no letter, digit or Han character."""
    return all(token_class(character) == Class.SYMBOL for character in token)


@cache
def table() -> Table:
    """The whole of Unicode in about 100 KiB."""
    folds = _folds()
    kinds = {(kind.value, 0, 0): kind.value for kind in Class}
    codes = np.full(_END_OF_UNICODE, Class.SYMBOL, np.int16)
    for low, high in _HAN_RANGES:
        codes[low : high + 1] = Class.HAN
    codes[0xFFFE::0x10000] = codes[0xFFFF::0x10000] = Class.SPACE
    for code in np.flatnonzero(codes[:_END_OF_ALPHABETS] != Class.HAN).tolist():
        if code >= 0x10000 and unicodedata.category(chr(code)) == "Cn":
            continue  # unassigned, as most of this plane is
        folded = folds.get(code, code)
        upper = chr(folded).upper()
        capital = ord(upper) if len(upper) == 1 and fold(upper) == chr(folded) else folded
        kind = (token_class(chr(code)).value, folded - code, capital - code)
        codes[code] = kinds.setdefault(kind, len(kinds))
    pages: dict[bytes, int] = {}
    index = [pages.setdefault(page.tobytes(), len(pages)) for page in codes.reshape(-1, PAGE)]
    return Table(
        np.array(index, np.int16),
        np.frombuffer(b"".join(pages), np.int16),
        np.array(list(kinds), np.int32),
    )


@cache
def _folds() -> dict[int, int]:
    folds = {}
    for code in range(_END_OF_ALPHABETS):
        character = chr(code)
        if 0xFF01 <= code <= 0xFFE6 and unicodedata.category(character)[0] != "C":
            narrow = unicodedata.normalize("NFKC", character)
            if len(narrow) == 1 and token_class(narrow) == token_class(character):
                character = narrow
        if (folded := character.casefold()) != character:
            character = next(c for c in (folded, character.lower(), character) if not c[1:])
        if ord(character) != code:
            folds[code] = ord(character)
    return folds
