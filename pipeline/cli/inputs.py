"""The options that give a command its texts, and say how their files are read."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from keras_copy.errors import InputError

if TYPE_CHECKING:
    from beam_jobs.readers import ReadSettings

Texts = Annotated[
    list[str] | None,
    typer.Argument(metavar="[TEXT]...", help="Without any, and without --input, standard input."),
]
Input = Annotated[
    str | None,
    typer.Option("--input", metavar="FILE", help="Plain lines, or any format that `run` reads."),
]
Source = Annotated[
    list[str] | None,
    typer.Option("--source", metavar="COL", help="A source column's name or number. Repeatable."),
]
Target = Annotated[
    list[str] | None,
    typer.Option("--target", metavar="COL", help="A target column's name or number. Repeatable."),
]
ReadOverrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="read.KEY=VALUE", help="A reading option. Repeatable."),
]
Fields = Annotated[
    list[str] | None,
    typer.Option(
        "--field", metavar="COL", help="A column that is a key of a JSON target. Repeatable."
    ),
]
AsJson = Annotated[
    bool, typer.Option("--json", help="Print JSON lines with scores and each token's origin.")
]


def is_typed(texts: Sequence[str] | None, input: str | None) -> bool:
    """Whether someone types the texts, and so waits for each answer."""
    return not texts and input in (None, "-") and sys.stdin.isatty()


def read_settings(
    source: Sequence[str] | None,
    target: Sequence[str] | None,
    overrides: Sequence[str] | None,
    fields: Sequence[str] | None = None,
) -> "ReadSettings":
    """Settings from --source, --target, --field and each --set read.KEY=VALUE."""
    from beam_jobs.readers import ReadSettings

    given = {"source": source, "target": target, "fields": fields} | given_reading(overrides)
    if given["target"] and given["fields"]:
        raise InputError("Both --field and --target were given. Give one of them.")
    return ReadSettings(**given)


def given_reading(overrides: Sequence[str] | None) -> dict[str, Any]:
    """The valid `read` settings that --set gives."""
    if not overrides:
        return {}
    from pipeline.config import parse_overrides, validate
    from pipeline.config.schema import PredictConfig

    for override in overrides:
        if not override.startswith("read."):
            raise InputError(f"--set {override}: only read.KEY=VALUE applies to this command.")
    settings = validate(PredictConfig, parse_overrides(overrides, PredictConfig))
    return settings.read.model_dump(exclude_unset=True)
