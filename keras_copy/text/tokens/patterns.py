"""Tokens in plain Python, for scores and for what training does to pairs. They are the same for
every model, whose own `tokenizer` may cut them smaller. Imports no TensorFlow."""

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


def tokenize(text: str) -> list[str]:
    """The tokens of ROUGE, BLEU and exact match."""
    return TOKEN.findall(unicodedata.normalize("NFC", text).lower())
