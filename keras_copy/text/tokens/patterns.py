"""Tokens in plain Python, for scores and for what training does to pairs. They are the same for
every model, whose own `tokenizer` may cut them smaller. Imports no TensorFlow."""

import re
import unicodedata

import regex

# Line_Break=SA is Thai, Lao, Khmer, Burmese and their kin. A character takes its marks with it.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Line_Break=SA}]"
_IN_RUN = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
_MARK = r"[\p{M}\u200c\u200d]"  # with the joiners that Hindi and Persian put inside words
WORD = regex.compile(rf"{_UNSPACED}{_MARK}*|[{_IN_RUN}\p{{M}}][{_IN_RUN}{_MARK}]*", regex.VERSION1)
TOKEN = regex.compile(WORD.pattern + r"|\S", regex.VERSION1)
SPACED_TOKEN = regex.compile(rf"\s*(?:{TOKEN.pattern})", regex.VERSION1)
"""With the white space before it."""
SMALLEST_TOKEN = regex.compile(r"[A-Z]?[a-z]+|\d+|\S")
"""A text never has fewer of these than a tokenizer of words finds."""
EMAIL = re.compile(r"[\w.%+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+", re.ASCII)
# Five digits or more, groups as in a telephone number, or 555-0123. The shared start scans faster.
LONG_NUMBER = re.compile(r"\d\d(?:\d{3,}|\d{0,2}\)?(?:[ .-]\(?\d{3,4}\)?){2,3}(?!\d)|\d-\d{4})")
PRIVATE = re.compile(f"(?a:{EMAIL.pattern})|{LONG_NUMBER.pattern}")
"""What a model may copy, and must never learn to write."""


def tokenize(text: str) -> list[str]:
    """The tokens of ROUGE, BLEU and exact match."""
    return TOKEN.findall(unicodedata.normalize("NFC", text).lower())
