"""The sources that a model was trained on, as their keys alone."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

import numpy as np

from keras_copy.storage.files import atomic_file

FILE = "sources.npy"


class KnownSources:
    """A set of `source_key`s, in eight bytes each."""

    def __init__(self, keys: Iterable[int] = ()) -> None:
        self._keys = np.unique(np.fromiter(keys, np.uint64))

    def __contains__(self, key: int) -> bool:
        at = int(self._keys.searchsorted(np.uint64(key)))
        return at < len(self._keys) and int(self._keys[at]) == key

    def __or__(self, other: Self) -> Self:
        return type(self)(np.concatenate([self._keys, other._keys]))

    def save(self, path: Path) -> None:
        with atomic_file(path) as scratch, scratch.open("wb") as file:
            np.save(file, self._keys)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(np.load(path))
