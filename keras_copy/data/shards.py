"""Training pairs, wherever they lie: in memory, or spread over the workers of a Beam job."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

Pair = tuple[str, str]
Result = TypeVar("Result")


class Counting(NamedTuple):
    """Three steps from texts to what is chosen by their words."""

    tally: Callable[[Sequence[Pair], Sequence[str]], Any]
    """From pairs, and sources that have no targets, to `WordCounts`."""
    shrink: Callable[[Any], Any]
    """From the whole counts of some of the words to what is needed of them."""
    choose: Callable[[Iterable[Any]], Any]
    """From all of those."""


class Shards(Protocol):
    """The pairs, in a random order. A function may run elsewhere, and so must be picklable."""

    @property
    def rows(self) -> int: ...

    def sample(self) -> list[Pair]:
        """The first shard, which has all of a small data set."""

    def map(self, step: str, function: Callable[[list[Pair]], Result]) -> Iterable[Result]:
        """The function's result for each shard."""

    def count(self, step: str, counting: Counting, with_extras: bool) -> Any:
        """`with_extras`, unlabelled sources and model-labelled pairs count too."""

    def tell(self, message: str) -> None:
        """Let the user know."""
