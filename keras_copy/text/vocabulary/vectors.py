"""The pretrained vectors that a vocabulary carries along. Imports no TensorFlow."""

import base64
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

STEPS = 32
"""Of the table's 8 bits, in one standard deviation."""


@dataclass(frozen=True)
class Vectors:
    """A frozen table of word pieces, and where it is from."""

    name: str
    revision: str | None
    licence: str | None
    pieces: tuple[str, ...] = field(repr=False)
    """Folded. One that goes on with a word stands after `##`."""
    encoded: str = field(repr=False)
    """The int8 values in Base64."""

    @cached_property
    def table(self) -> np.ndarray:
        """int8 [1 + pieces, width]. The first row is zeros, for padding."""
        values = np.frombuffer(base64.b64decode(self.encoded), np.int8)
        return np.pad(values.reshape(len(self.pieces), -1), [(1, 0), (0, 0)])

    def __str__(self) -> str:
        known = [f"revision {self.revision[:8]}" if self.revision else "", self.licence]
        return ", ".join(filter(None, [self.name, *known, f"{len(self.pieces):,} pieces"]))
