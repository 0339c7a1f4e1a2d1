"""What every way of running a model returns. Imports no TensorFlow."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from serving.runtime.model import read_fields, read_value


@dataclass(frozen=True)
class Token:
    """An output token and where it came from."""

    text: str
    copied: float
    """The probability that it was copied rather than generated."""
    span: tuple[int, int] | None
    """Code points of the input, or None unless it was more copied than generated."""


@dataclass(frozen=True)
class Edit:
    """A change to the input."""

    span: tuple[int, int]
    """The code points of the input that go. An insertion has none."""
    text: str
    """What stands in their place."""
    confidence: float | None = field(default=None, compare=False)
    """The model's probability of this edit, given the text before it. None in an older export."""


@dataclass(frozen=True)
class Field:
    """A string, number, boolean or null of the output."""

    path: tuple[str | int, ...]
    """The keys and list indices that lead to it."""
    value: str | float | bool | None
    span: tuple[int, int] | None
    """Code points of the input, or None unless all of it was copied from one place."""
    confidence: float | None = None
    """The probability that the output has this value rightly. Only a tagger gives it."""

    @property
    def name(self) -> str:
        """Such as `arguments.guests[0]`."""
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return "".join(steps).removeprefix(".")


@dataclass(frozen=True)
class Prediction:
    """The output for one input."""

    text: str
    score: float
    truncated: bool
    """Whether the model read only part of the input."""
    tokens: tuple[Token, ...]
    declined: bool = False
    """Whether it has no valid output, or none that is sure enough. The text is the fallback."""
    cut: bool | None = None
    """Whether the output stopped at a length limit. None if the export is too old to say."""
    confidence: float | None = None
    """The probability that the output is right. None if the export is too old to say."""
    edits: tuple[Edit, ...] | None = None
    """In order, the changes that turn the input into `text`. None but for an editing model."""
    places: tuple[tuple[tuple[int, int] | None, float], ...] | None = field(
        default=None, repr=False
    )
    """What a tagger says of each of the `fields`."""

    @property
    def value(self) -> Any:
        """The text, parsed. None if it is not JSON, or was declined."""
        return None if self.declined else read_value(self.text)

    @property
    def fields(self) -> tuple[Field, ...]:
        """Each string, number, boolean and null of `value`, with its span in the input."""
        if not isinstance(self.value, dict | list):
            return ()
        copies = [(token.text, token.span) for token in self.tokens]
        return tuple(Field(**found) for found in read_fields(self.text, copies, self.places))

    def to_json(self) -> dict[str, Any]:
        """A line of `predict --json`, which has "declined" only where that is so."""
        line: dict[str, Any] = asdict(self) | {"places": None, "declined": self.declined or None}
        if self.edits:
            line["edits"] = [{k: x for k, x in e.items() if x is not None} for e in line["edits"]]
        if isinstance(value := self.value, dict | list):
            line |= {"value": value, "fields": [*map(asdict, self.fields)]}
        return {key: value for key, value in line.items() if value is not None}


@dataclass(frozen=True)
class Keyword:
    """A phrase of the input that the model tends to copy."""

    text: str
    weight: float
    """From 0 to 1."""
    span: tuple[int, int]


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
    return Prediction(
        _text(row["text"]),
        float(row["score"]),
        truncated=bool(row["truncated"]),
        tokens=tokens,
        declined=bool(row.get("declined", False)),
        cut=bool(row["cut"]) if "cut" in row else None,
        confidence=float(row["confidence"]) if "confidence" in row else None,
        edits=tuple(_edits(row)) if "edit_count" in row else None,
        places=tuple(_places(row)) if "field_count" in row else None,
    )


def _places(row: Mapping[str, Any]) -> Iterator[tuple[tuple[int, int] | None, float]]:
    for i in range(int(row["field_count"])):
        span = int(row["field_begin"][i]), int(row["field_end"][i])
        yield span if span[0] >= 0 else None, round(float(row["field_confidence"][i]), 4)


def _edits(row: Mapping[str, Any]) -> Iterator[Edit]:
    for i in range(int(row["edit_count"])):
        span = int(row["edit_begin"][i]), int(row["edit_end"][i])
        sure = row.get("edit_confidence", ())[i : i + 1]
        yield Edit(span, _text(row["edit_text"][i]), *(round(float(x), 4) for x in sure))


def read_keywords(row: Mapping[str, Any]) -> list[Keyword]:
    """The keywords in one row of the `keywords` signature's outputs, the weightiest first."""
    return [
        Keyword(
            _text(row["phrases"][i]),
            round(float(row["weights"][i]), 4),
            (int(row["begin"][i]), int(row["end"][i])),
        )
        for i in range(int(row["count"]))
    ]


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value
