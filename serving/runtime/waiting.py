"""Whether anybody still waits for the work of this thread, so that long work can stop."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from threading import TIMEOUT_MAX


@dataclass(frozen=True)
class Requester:
    """How long a request's sender goes on waiting."""

    deadline: float | None = None
    """On the clock of `time.monotonic`."""
    connected: Callable[[], bool] = lambda: True

    def seconds_left(self) -> float | None:
        return None if self.deadline is None else min(self.deadline - time.monotonic(), TIMEOUT_MAX)

    def waiting(self) -> bool:
        return (self.deadline is None or time.monotonic() < self.deadline) and self.connected()


class Abandoned(Exception):
    """Nobody waits any more."""


_CALLERS: ContextVar[Sequence[Requester]] = ContextVar("callers", default=(Requester(),))


@contextmanager
def working_for(callers: Sequence[Requester]) -> Iterator[None]:
    token = _CALLERS.set(callers)
    try:
        yield
    finally:
        _CALLERS.reset(token)


def stop_if_abandoned() -> None:
    if not any(caller.waiting() for caller in _CALLERS.get()):
        raise Abandoned
