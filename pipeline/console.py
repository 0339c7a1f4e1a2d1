"""Messages for the person at the terminal."""

import sys


def say(message: str) -> None:
    """Progress goes to standard error."""
    print(message, file=sys.stderr, flush=True)
