"""Reading options for the commands that take a file but no config."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from keras_copy.errors import InputError

if TYPE_CHECKING:
    from beam_jobs.readers import ReadSettings

ReadOverrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="read.KEY=VALUE", help="A reading option. Repeatable."),
]


def read_settings(
    source: Sequence[str] | None, target: Sequence[str] | None, overrides: Sequence[str] | None
) -> "ReadSettings":
    """Settings from --source, --target and each --set read.KEY=VALUE."""
    from beam_jobs.readers import ReadSettings

    return ReadSettings(**{"source": source, "target": target} | given_reading(overrides))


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
