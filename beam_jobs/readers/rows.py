"""How files are read, and what reading yields."""

import re
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from keras_copy.errors import InputError
from keras_copy.settings import Settings

MAX_ROW_CHARACTERS = 16_000_000
MAX_NESTING = 100

Format = Literal[
    "auto", "jsonl", "json", "csv", "tsv", "parquet", "xlsx", "lines", "story", "m2",
    "conll", "rasa"
]  # fmt: skip

_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
"""What a spreadsheet would not take as text, so that our tables put an apostrophe before it."""
GUARDED = re.compile(f"'+(?:{FORMULA.pattern})")
LABELLED_BY = "labelled_by"
"""The column that marks a table of pairs as ours. Such a table is read by its columns `source`
and `target`, and those apostrophes are taken off again."""
BY_MODEL, BY_GUESS = "model", "a guess"


class Number(str):
    """A number in JSON, as it was written."""


class Row(NamedTuple):
    """A source with its references, the main one first."""

    source: str
    targets: tuple[str, ...]
    id: str | None
    file: str
    line: int
    by_model: bool = False
    """Whether its file says that a model wrote the targets. Such a row judges nothing."""


class Reject(NamedTuple):
    """A row that cannot be used. Rejects are counted by `reason`."""

    file: str
    line: int
    reason: str
    text: str
    detail: str = ""

    def __str__(self) -> str:
        detail = f" ({self.detail})" if self.detail else ""
        return escaped(f"{self.file}, line {self.line}: {self.reason}{detail}")


def escaped(text: str) -> str:
    """Text for a message, without the codes that a terminal would obey."""
    return _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def reject(file: str, line: int, reason: str, text: str, detail: str = "") -> Reject:
    """A reject with a printable excerpt of the row."""
    return Reject(file, line, reason, text[:1000].encode(errors="replace").decode(), detail)


def too_long(file: str, line: int) -> InputError:
    return InputError(
        f"{file}, line {line}: a row is longer than the limit of {MAX_ROW_CHARACTERS:,} "
        "characters. Shorten it, or check the file's format and line ends."
    )


class ReadSettings(Settings):
    """How files are read. Whatever is left out is recognised from the file."""

    source: tuple[str, ...] = ()
    """Source columns, by name or by number from 1. Several are joined."""
    target: tuple[str, ...] = ()
    """Target columns. Each of several is a reference, and gives a training pair."""
    fields: tuple[str, ...] = ()
    """Columns that make the target a JSON object, with a key for each cell that is not empty."""
    id: str | None = None
    """The column that names a row. By default `id`, if there is one."""
    joiner: str = " | "
    """Goes between source columns, the items of a list, and the turns of a chat."""
    join_targets: bool = False
    """A target that is a list is its lines, and not several references."""
    keep_system: bool | None = None
    """Whether a chat's system turn is part of its source. By default, only if the rows differ."""
    tool_calls: bool | None = None
    """Whether a chat's target is its last turn that calls tools, even if a reply follows. By
    default it is not, and a message says so."""
    convert: bool = True
    """Python literals, spans and tags become JSON targets, and a list of `tokens` a sentence."""
    offsets: Literal["auto", "characters", "utf-16"] = "auto"
    """What the offsets of spans count. The two differ after an emoji or a rare Han character."""
    tags: tuple[str, ...] = ()
    """What the tags 0, 1 and so on stand for, such as `[O, B-person, I-person]`."""
    format: Format = "auto"
    """`json` is one document, `lines` has one text a line, and `story` is CNN/Daily Mail's."""
    encoding: str | None = None
    """A Python codec name, such as gb18030, big5 or cp1252."""
    separator: str | None = Field(None, min_length=1)
    """What stands between the fields of a CSV or TSV file."""
    header: bool | None = None
    """Whether a table has a row of column names."""
    sheet: str | None = None
    """The worksheet of an xlsx file."""
    max_rejected: float = Field(0.05, ge=0, le=1)
    """Preparing fails if more than this share of a data set's rows is rejected."""

    @field_validator("source", "target", "fields", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        if isinstance(value, str | int):
            value = [value]
        return [str(name) for name in value] if isinstance(value, list | tuple) else value or ()

    @field_validator("id", "sheet", mode="before")
    @classmethod
    def _named(cls, value: Any) -> Any:
        return str(value) if isinstance(value, int) else value

    @field_validator("separator")
    @classmethod
    def _unescaped(cls, value: str | None) -> str | None:
        if value and set(value) & set('"\r\n'):
            raise ValueError("a separator cannot hold a quote or a line break")
        return value and value.replace("\\t", "\t")

    @field_validator("encoding")
    @classmethod
    def _known(cls, value: str | None) -> str | None:
        try:
            "text".encode(value or "utf-8")
        except LookupError:
            raise ValueError("unknown encoding: try utf-8, gb18030, big5 or cp1252") from None
        return value

    @model_validator(mode="after")
    def _one_kind_of_target(self) -> Self:
        if self.fields and self.target:
            raise ValueError("--field and --target each make the target. Give one of them")
        return self

    def pairs(self, row: Row) -> list[tuple[str, str]]:
        """A row's training pairs: one, unless several target columns were asked for."""
        several = len(self.target) > 1 or any("," in name for name in self.target)
        return [(row.source, target) for target in row.targets[: None if several else 1]]
