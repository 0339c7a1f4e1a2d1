"""Turning pydantic's complaints into messages that name the field, its value and the remedy."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from keras_copy.errors import InputError
from pipeline.config.overrides import section_of

Schema = TypeVar("Schema", bound=BaseModel)
_MOST_FAULTS, _LONGEST_VALUE = 20, 200


def validate(schema: type[Schema], content: Mapping[str, Any]) -> Schema:
    """Build `schema` from `content`, or raise an InputError with a line for each fault."""
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        lines = (_explain(schema, fault) for fault in error.errors()[:_MOST_FAULTS])
        raise InputError("\n".join(lines)) from None


def setting_names(schema: type[BaseModel]) -> Iterator[str]:
    """Every setting, as `--set` spells it."""
    for name in schema.model_fields:
        if section := section_of(schema, name):
            yield from (f"{name}.{inner}" for inner in setting_names(section))
        else:
            yield name


def _explain(schema: type[BaseModel], fault: ErrorDetails) -> str:
    name, value = ".".join(map(str, fault["loc"])), fault["input"]
    if fault["type"] == "extra_forbidden":
        while isinstance(value, Mapping) and value:
            key, value = next(iter(value.items()))
            name += f".{key}"
        return f"{name} is not a setting. {_suggest(schema, name)}"
    if fault["type"] == "model_type":
        return f"{name}={_brief(value)}: this is a section. {_suggest(schema, name + '.')}"
    reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    reason = reason.removesuffix(".")
    if fault["type"] == "string_type":
        reason += ", so put it in quotes"
    unshown = isinstance(value, Mapping) or name == "teacher.name"  # A URL may hold a key.
    subject = name if unshown else f"{name}={_brief(value)}"
    return f"{subject}: {reason}." if subject else f"{reason}."


def _brief(value: Any) -> str:
    shown = repr(value)
    return shown[:_LONGEST_VALUE] + "…" * (len(shown) > _LONGEST_VALUE)


def _suggest(schema: type[BaseModel], name: str) -> str:
    names = list(setting_names(schema))
    section, _, key = name.rpartition(".")
    siblings = [known for known in names if known.startswith(section + ".")]
    close = [known for known in names if known.rpartition(".")[2] == key]
    if key and not close:
        close = difflib.get_close_matches(name, siblings or names, n=1, cutoff=0.8)
    if close:
        return f"Did you mean {' or '.join(close)}?"
    return f"Choose from {', '.join(siblings or schema.model_fields)}."
