"""Messages for the person at the terminal."""

import os
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr


def say(message: str) -> None:
    """Progress goes to standard error."""
    print(escaped(message), file=sys.stderr, flush=True)


def escaped(text: str) -> str:
    """Control codes, line breaks and marks of direction, written as Python writes them."""
    hidden = ("Cc", "Cf", "Cs", "Zl", "Zp")
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in hidden else c for c in text)


@contextmanager
def native_logs_hidden() -> Iterator[None]:
    """Drop what C++ libraries write to standard error. LiteRT has no switch for its notices."""
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL") == "0":
        yield
        return
    with open(os.dup(2), "w", buffering=1) as real, open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            with redirect_stderr(real if sys.stderr is sys.__stderr__ else sys.stderr):
                yield
        finally:
            os.dup2(real.fileno(), 2)
