"""A schema in a few lines, for people. Imports no TensorFlow."""

import json
from typing import Any

LEGEND = "? is optional; copied is only from the source"
_MOST_LINES, _MOST_CHOICES, _LONGEST_LINE, _MOST_DEPTH = 12, 6, 400, 4


def summarise(document: Any) -> list[str]:
    """A line for each kind of output, such as `set_timer(minutes: integer, label?: copied)`."""
    options = _options(document, document)
    lines = [_call(option, document) or _brief(option, document, 0) for option in options]
    lines = [line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE) for line in lines]
    rest = len(lines) - _MOST_LINES
    return lines if rest <= 1 else [*lines[:_MOST_LINES], f"and {rest} more"]


def _options(schema: Any, root: Any) -> list[Any]:
    schema = _resolved(schema, root)
    return [_resolved(x, root) for x in schema.get("anyOf") or schema.get("oneOf") or [schema]]


def _resolved(schema: Any, root: Any) -> dict[str, Any]:
    if isinstance(schema, dict) and "$ref" in schema:
        names, schema = schema["$ref"].split("/")[1:], root
        for name in names:
            schema = schema.get(name) if isinstance(schema, dict) else None
    return schema if isinstance(schema, dict) else {}


def _call(schema: dict[str, Any], root: Any) -> str | None:
    keys = {key: _resolved(inner, root) for key, inner in schema.get("properties", {}).items()}
    if keys.keys() != {"name", "arguments"} or "const" not in keys["name"]:
        return None
    kinds = (_fields(option, root, 1) for option in _options(keys["arguments"], root))
    return " | ".join(f"{keys['name']['const']}({fields})" for fields in kinds)


def _fields(schema: dict[str, Any], root: Any, depth: int) -> str:
    return ", ".join(
        f"{key}{'?' * (key not in schema.get('required', ()))}: {_brief(inner, root, depth)}"
        for key, inner in schema.get("properties", {}).items()
    )


def _brief(schema: Any, root: Any, depth: int) -> str:
    if depth > _MOST_DEPTH:
        return "…"
    schema, *others = options = _options(schema, root)
    if others:
        return " | ".join(_brief(option, root, depth + 1) for option in options)
    if choices := [schema["const"]] if "const" in schema else schema.get("enum"):
        shown = [json.dumps(choice, ensure_ascii=False) for choice in choices[:_MOST_CHOICES]]
        return " | ".join(shown + ["…"] * (len(choices) > _MOST_CHOICES))
    if "properties" in schema:
        return f"{{{_fields(schema, root, depth + 1)}}}"
    if "items" in schema:
        return f"[{_brief(schema['items'], root, depth + 1)}]"
    kind = schema.get("type", "any")
    kind = " | ".join(kind) if isinstance(kind, list) else kind
    return f"copied {kind}".removesuffix(" string") if schema.get("x-copied") else kind
