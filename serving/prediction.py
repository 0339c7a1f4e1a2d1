"""What every way of running a model returns. Imports no TensorFlow."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Token:
    """An output token and where it came from."""

    text: str
    copied: float
    """The probability that it was copied rather than generated."""
    span: tuple[int, int] | None
    """Code points of the input, or None unless it was more copied than generated."""


@dataclass(frozen=True)
class Prediction:
    """The output for one input."""

    text: str
    score: float
    truncated: bool
    """Whether the model read only part of the input."""
    tokens: tuple[Token, ...]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def read_provenance(row: Mapping[str, Any]) -> Prediction:
    """Build a prediction from one row of the `provenance` signature's outputs."""
    tokens = tuple(
        Token(
            _text(row["tokens"][i]),
            round(float(row["copied"][i]), 4),
            (int(row["begin"][i]), int(row["end"][i])) if row["begin"][i] >= 0 else None,
        )
        for i in range(int(row["count"]))
    )
    return Prediction(_text(row["text"]), float(row["score"]), bool(row["truncated"]), tokens)


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value
