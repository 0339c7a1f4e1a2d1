"""The form in which training reads a row, and scores compare texts. It imports nothing heavy."""

import re
import unicodedata

_COMBINING = re.compile("[\u0300-\u036f\u1161-\u11c2\u3099\u309a]")


def nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def composed(*texts: str) -> tuple[str, ...]:
    """A training row's texts, in NFC if one of them stores its accents apart, as macOS does."""
    if any(map(_COMBINING.search, texts)):
        return tuple(map(nfc, texts))
    return texts
