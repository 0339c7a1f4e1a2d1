"""Messages for the person at the terminal."""

import sys
import unicodedata


def say(message: str) -> None:
    """Progress goes to standard error."""
    print(escaped(message), file=sys.stderr, flush=True)


def escaped(text: str) -> str:
    """Control codes, line breaks and marks of direction, written as Python writes them."""
    hidden = ("Cc", "Cf", "Cs", "Zl", "Zp")
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in hidden else c for c in text)
