"""Running a stream of items in batches of like size. Imports no TensorFlow."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_WINDOW = 1024


def by_size(
    run: Callable[[list[Item]], Iterable[Result]],
    items: Iterable[Item],
    size: Callable[[Item], int],
    most_rows: int,
    most_size: int,
) -> Iterator[Result]:
    """`run`'s result for each item, in order. A batch's rows times its largest `size` stay within
    `most_size`, unless it is one item."""
    items = iter(items)
    while window := list(islice(items, _WINDOW)):
        sizes, batches = [*map(size, window)], [list[int]()]
        for index in sorted(range(len(window)), key=sizes.__getitem__):
            rows = len(batches[-1])
            if rows and (rows == most_rows or (rows + 1) * sizes[index] > most_size):
                batches.append([])
            batches[-1].append(index)
        results: dict[int, Result] = {}
        for batch in batches:
            results.update(zip(batch, run([window[index] for index in batch]), strict=True))
        yield from (results[index] for index in range(len(window)))


def in_batches_of_text(
    run: Callable[[list[str]], Iterable[Result]], texts: Iterable[str], longest: int
) -> Iterator[Result]:
    """`by_size` for a model that reads at most `longest` characters of a text."""
    return by_size(run, texts, lambda text: min(len(text), longest), 64, 24_000)
