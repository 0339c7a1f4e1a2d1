"""What prepare found in the data, as the terminal and the report show it."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class DataChecks:
    facts: Sequence[tuple[str, str]]
    """Labels and formatted values."""
    advice: Sequence[str]

    def __add__(self, other: "DataChecks") -> "DataChecks":
        return DataChecks([*self.facts, *other.facts], [*self.advice, *other.advice])
