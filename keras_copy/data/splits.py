"""Which rows are held out as the dev set when none is given. Imports no TensorFlow.

A hash of its source decides for each row, so the order of the rows does not matter, and all rows of
one source go to the same side.
"""

import hashlib
import heapq
import unicodedata
from collections.abc import Callable, Sequence
from typing import TypeVar

Row = TypeVar("Row")

MAX_DEV_ROWS = 1000
_DEV_SHARE = 0.05
_MIN_DEV_ROWS = 20
_FINAL_MARKS = ".!?,;:~。、"


def stable_hash(text: str) -> int:
    content = text.encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest())


def source_hash(source: str) -> int:
    """Sources that differ only in case and spacing are one source."""
    return stable_hash(" ".join(source.casefold().split()))


def source_key(source: str) -> int:
    """Looser: sources with one key differ only in case, width, spacing and final marks."""
    squeezed = "".join(unicodedata.normalize("NFKC", source).casefold().split())
    return stable_hash(squeezed.rstrip(_FINAL_MARKS) or squeezed)


def sample_rank(source: str) -> int:
    """An order for sampling sources. By `source_hash`, the first would all be future dev rows."""
    return stable_hash(f"sample {source_hash(source)}")


def dev_threshold(lowest: Sequence[int], rows: int) -> int:
    """Rows whose 64-bit hash is below this are the dev set. It is 0 if none can be split off.

    `lowest` holds the lowest `MAX_DEV_ROWS + 1` hashes of the `rows`, in order. From 200 rows on,
    the threshold only falls as rows are added, so that a row that one model was trained on never
    judges the next.
    """
    in_share = sum(value < _DEV_SHARE * 2**64 for value in lowest)
    wanted = min(MAX_DEV_ROWS, max(in_share, min(_MIN_DEV_ROWS, rows // 10)))
    # One source at least must be left on each side.
    return next((value for value in lowest[wanted:] if value > lowest[0]), 0)


def dev_keys(unseen: Sequence[tuple[int, int]], count: int, threshold: int) -> frozenset[int]:
    """The keys of the dev set, if only `count` rows may be in it. `unseen` has the hash and the key
    of the lowest of those, in order, and `threshold` is that of all rows."""
    wanted = max(sum(value < threshold for value, _ in unseen), min(_MIN_DEV_ROWS, count // 10))
    return frozenset(key for _, key in unseen[:wanted])


def split_off_dev(rows: Sequence[Row], key: Callable[[Row], int]) -> tuple[list[Row], list[Row]]:
    """The training rows and the dev rows of those in memory. `key` gives a row's hash."""
    hashes = list(map(key, rows))
    threshold = dev_threshold(heapq.nsmallest(MAX_DEV_ROWS + 1, hashes), len(rows))
    train: list[Row] = []
    dev: list[Row] = []
    for row, value in zip(rows, hashes, strict=True):
        (dev if value < threshold else train).append(row)
    return train, dev
