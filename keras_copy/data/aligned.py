"""A JSON target that knows where its values stand in its source. Imports no TensorFlow."""

from collections.abc import Mapping
from typing import Self

from keras_copy.text.json_values import Path


class Aligned(str):
    """A target's text. Wherever a pair goes, this goes in the place of a plain string."""

    spans: Mapping[Path, tuple[int, int]]
    """By a value's path, the code points of the source at which it begins and ends."""

    @classmethod
    def of(cls, text: str, spans: Mapping[Path, tuple[int, int]]) -> Self:
        aligned = cls(text)
        aligned.spans = spans
        return aligned
