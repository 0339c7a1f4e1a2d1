"""`--set key=value`, and laying one partial config over another."""

from collections.abc import Iterable, Mapping
from typing import Any, get_args, get_origin

import yaml
from pydantic import BaseModel

from keras_copy.errors import InputError

Layer = dict[str, Any]
"""Part of a config, nested as in YAML and not yet validated."""


def parse_overrides(assignments: Iterable[str], schema: type[BaseModel]) -> Layer:
    """Nest `section.key=value` strings. Values stay text, for the field's own type to convert."""
    layer: Layer = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        path = key.strip().split(".")
        if not equals or not all(path):
            raise InputError(f"--set {assignment}: write key=value, as in --set decode.beam=8.")
        value = _parse_value(assignment, text, _annotation(schema, path))
        if path == ["decode", "names"] and text.startswith("@"):
            value = _read_lines(text[1:])
        for name in reversed(path):
            value = {name: value}
        layer = merge(layer, value)
    return layer


def merge(*layers: Mapping[str, Any]) -> Layer:
    """Later layers win, key by key."""
    merged: Layer = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = merge(merged[key], value) if both and value else value
    return merged


def section_of(schema: type[BaseModel], name: str) -> type[BaseModel] | None:
    """The settings class of the field `name`, if it is a section."""
    field = schema.model_fields.get(name)
    kind = field.annotation if field else None
    return kind if isinstance(kind, type) and issubclass(kind, BaseModel) else None


def _read_lines(path: str) -> list[str]:
    from beam_jobs.readers import ReadSettings, read_sources

    rows = read_sources(path, ReadSettings(format="lines"), None)
    return [row.source.strip() for row in rows if row.source.strip()]


def _annotation(schema: type[BaseModel], path: list[str]) -> Any:
    if len(path) > 1:
        section = section_of(schema, path[0])
        return _annotation(section, path[1:]) if section else None
    field = schema.model_fields.get(path[0])
    return field.annotation if field else None


def _parse_value(assignment: str, text: str, annotation: Any) -> Any:
    if annotation is str:
        return text
    if text == "null":
        return None
    kinds = {get_origin(kind) for kind in (annotation, *get_args(annotation))}
    if text.startswith(("[", "{")) and kinds & {tuple, dict}:
        try:
            # The base loader keeps `no` and `007` as they were written.
            return yaml.load(text, yaml.BaseLoader)
        except yaml.YAMLError:
            raise InputError(
                f"--set {assignment}: write a list as [a, b] and a table as {{a: 1}}."
            ) from None
    return [text] if tuple in kinds else text
