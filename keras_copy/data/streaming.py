"""Running a stream of items in batches of like size. Imports no TensorFlow."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from keras_copy.hardware import cores
from keras_copy.limits import CHARACTERS_PER_TOKEN

Item = TypeVar("Item")
Result = TypeVar("Result")

_WINDOW = 1024
BATCHES_AT_ONCE = min(cores(), 4)
"""A search is a chain of small ops, so each core does most with a batch of its own."""


def in_chunks(
    items: Iterable[Item], size: Callable[[Item], int], most_rows: int, full_size: int
) -> Iterator[list[Item]]:
    """The items in order. A chunk ends at `most_rows`, or once its sizes add up to `full_size`."""
    chunk, total = [], 0
    for item in items:
        chunk.append(item)
        total += size(item)
        if len(chunk) >= most_rows or total >= full_size:
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk


def by_size(
    run: Callable[[list[Item]], Iterable[Result]],
    items: Iterable[Item],
    size: Callable[[Item], int],
    most_rows: int,
    most_size: int,
    threads: int = 1,
) -> Iterator[Result]:
    """`run`'s result for each item, in order. A batch's rows times its largest `size` stay within
    `most_size`, unless it is one item. `threads` batches run at once."""
    items = iter(items)
    while window := list(islice(items, _WINDOW)):
        sizes, batches = [*map(size, window)], [list[int]()]
        full = min(most_rows, -(-len(window) // threads))  # so that each thread has work
        for index in sorted(range(len(window)), key=sizes.__getitem__):
            rows = len(batches[-1])
            if rows and (rows == full or (rows + 1) * sizes[index] > most_size):
                batches.append([])
            batches[-1].append(index)
        inputs = [[window[index] for index in batch] for batch in batches]
        if threads > 1 and len(batches) > 1:
            with ThreadPoolExecutor(threads) as pool:
                outputs = list(pool.map(run, inputs))
        else:
            outputs = list(map(run, inputs))
        results = dict(zip(chain(*batches), chain(*outputs), strict=True))
        yield from (results[index] for index in range(len(window)))


def in_batches_of_text(
    run: Callable[[list[str]], Iterable[Result]], texts: Iterable[str], tokens: int
) -> Iterator[Result]:
    """`by_size` for a model that reads no more than so many `tokens` at once."""
    longest = tokens * CHARACTERS_PER_TOKEN
    return by_size(run, texts, lambda text: min(len(text), longest), 64, 24_000, BATCHES_AT_ONCE)
