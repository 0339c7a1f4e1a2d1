"""How an editing model's input may be split and changed. Imports only the standard library."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self


@dataclass(frozen=True)
class EditingRules:
    """A model does best on segments that look like its training sources."""

    longest: int
    """Most characters in a segment."""
    usual: int
    """Most characters in a segment that is cut from a longer stretch."""
    single_lines: bool = True
    """Whether every line end ends a segment."""
    single_sentences: bool = True
    """Whether every sentence end does, but for those before one of `links`."""
    links: tuple[str, ...] = ()
    """Words that tie a sentence to the one before it, as in "Who won? No, wait, who lost?"."""
    lower_starts: bool = False
    """Whether a sentence may begin with a small letter."""
    tidies_spaces: bool = False
    """Whether the model may change one run of white space into another."""
    least_kept: float = 0.0
    """The length of nearly every target is at least this share of its source's."""

    def __str__(self) -> str:
        kinds = ["line"] * self.single_lines + ["sentence"] * self.single_sentences
        ends = f"at {' and '.join(kinds)} ends, and " if kinds else ""
        spaces = "tidied" if self.tidies_spaces else "kept"
        return f"input is split {ends}past {self.longest} characters; odd white space is {spaces}"

    def to_config(self) -> dict[str, Any]:
        return asdict(self) | {"links": list(self.links)}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        return cls(**{**config, "links": tuple(config["links"])})
