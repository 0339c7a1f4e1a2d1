"""Reading options for the commands that take a file but no config."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from beam_jobs.readers import ReadSettings
from keras_copy.errors import InputError


def read_settings(
    source: Sequence[str] | None, target: Sequence[str] | None, overrides: Sequence[str] | None
) -> ReadSettings:
    """Settings from --source, --target and each --set read.KEY=VALUE."""
    fields: dict[str, Any] = {"source": source, "target": target}
    for override in overrides or ():
        key, equals, value = override.partition("=")
        if not equals or key.removeprefix("read.") not in ReadSettings.model_fields:
            keys = ", ".join(f"read.{name}" for name in ReadSettings.model_fields)
            raise InputError(f"--set {override}: give KEY=VALUE, where KEY is one of {keys}.")
        fields[key.removeprefix("read.")] = value
    try:
        return ReadSettings(**fields)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"read.{problem['loc'][0]}={problem['input']}: {problem['msg']}."
        ) from None
