"""`--set key=value`, and laying one partial config over another."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args, get_origin

import yaml
from pydantic import BaseModel

from beam_jobs.readers import ReadSettings, read_sources
from beam_jobs.readers.limited_yaml import MOST_BYTES, MOST_DEPTH, MOST_VALUES, PastLimit, load_yaml
from keras_copy.errors import InputError
from pipeline.config.schema_files import schema_setting

Layer = dict[str, Any]
"""Part of a config, nested as in YAML and not yet validated."""


def parse_overrides(assignments: Iterable[str], schema: type[BaseModel]) -> Layer:
    """Nest `section.key=value` strings. Values stay text, for the field's own type to convert."""
    layer: Layer = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        path = key.strip().split(".")
        if not equals or not all(path) or len(path) > MOST_DEPTH:
            raise InputError(f"--set {assignment}: write key=value, as in --set decode.beam=8.")
        if path == ["decode", "schema"] and text != "null":
            value, file = schema_setting(text, Path.cwd())
            if "data" in schema.model_fields:
                layer = merge(layer, {"data": {"schema_file": file}})
        else:
            value = _parse_value(assignment, text, _annotation(schema, path))
        if path == ["decode", "names"] and text.startswith("@"):
            value = _read_lines(text[1:])
        for name in reversed(path):
            value = {name: value}
        layer = merge(layer, value)
    return layer


def merge(*layers: Mapping[str, Any]) -> Layer:
    """Later layers win, key by key. A JSON Schema is one value."""
    merged: Layer = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = merge(merged[key], value) if both and value and key != "schema" else value
    return merged


def section_of(schema: type[BaseModel], name: str) -> type[BaseModel] | None:
    """The settings class of the field `name`, if it is a section."""
    field = schema.model_fields.get(name)
    kind = field.annotation if field else None
    return kind if isinstance(kind, type) and issubclass(kind, BaseModel) else None


def _read_lines(path: str) -> list[str]:
    rows = read_sources(path, ReadSettings(format="lines"), None)
    lines, size = [], 0
    for line in filter(None, (row.source.strip() for row in rows)):
        lines.append(line)
        size += len(line.encode())
        # Half of each limit, so that the run's config.yaml, which lists them, can be read again.
        if len(lines) > MOST_VALUES // 2 or size > MOST_BYTES // 2:
            raise InputError(
                f"{path} has more than {MOST_VALUES // 2:,} names or {MOST_BYTES // 2 >> 20} MiB "
                "of them. Give fewer."
            )
    return lines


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
            return load_yaml(text, as_text=True)
        except PastLimit as error:
            key = assignment.partition("=")[0]
            raise InputError(f"--set {key}: {error.problem}. Give a plain list or table.") from None
        except (yaml.YAMLError, UnicodeError):
            raise InputError(
                f"--set {assignment}: write a list as [a, b] and a table as {{a: 1}}."
            ) from None
    return [text] if tuple in kinds else text
