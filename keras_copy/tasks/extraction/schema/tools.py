"""A list of tools in the OpenAI form, as the JSON Schema of their calls."""

from typing import Any

from keras_copy.errors import InputError
from keras_copy.tasks.extraction.schema.json_text import dump, shown
from keras_copy.tasks.extraction.schema.nodes import Choice, Object, constants

_PARAMETERS = ("parameters", "input_schema", "inputSchema")
_NOTES = ("outputSchema", "output_schema", "returns")
"""Keys of a tool that hold a schema, but not that of its arguments."""
_CLOSED = {"additionalProperties": False}
_DATA = ("const", "enum", "default", "examples")
_MAPS = ("properties", "$defs", "definitions")


def calls_of(tools: list) -> dict[str, Any]:
    """Each call is {"name": ..., "arguments": {...}}."""
    calls: dict[str, dict[str, Any]] = {}
    for index, tool in enumerate(tools):
        function = tool.get("function", tool) if isinstance(tool, dict) else None
        if not isinstance(function, dict) or not isinstance(name := function.get("name"), str):
            raise InputError(
                f"Tool {index + 1} of the list has no name. Write each as "
                '{"type": "function", "function": {"name": ..., "parameters": ...}}.'
            )
        if name in calls:
            raise InputError(f"Two tools are named {shown(name)}. Give each a name of its own.")
        arguments = _arguments(name, function)
        if not isinstance(arguments, dict):
            raise InputError(f"The parameters of the tool {shown(name)} must be a JSON Schema.")
        arguments = _moved(arguments, f"#/anyOf/{index}/properties/arguments")
        if "$ref" not in arguments:  # A tool takes no argument that it does not list.
            closed = {} if arguments.keys() & {"anyOf", "oneOf", "allOf"} else _CLOSED
            arguments = {"type": "object", **closed, **arguments}
        told = function.get("description")
        calls[name] = {
            **({"description": told} if told and isinstance(told, str) else {}),
            "type": "object",
            "properties": {"name": {"const": name}, "arguments": arguments},
            "required": ["name", "arguments"],
            "additionalProperties": False,
        }
    if not calls:
        raise InputError("The list of tools is empty. Give at least one.")
    return {"anyOf": list(calls.values())}


def tools_in(document: Any) -> list | None:
    """The tools of a list, of one tool, or of a request or an MCP server's reply that has some."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    if document.keys() & {"function", *_PARAMETERS}:
        return [document]
    inner = document.get("tools", document.get("result"))
    return tools_in(inner) if inner is not None else None


def _arguments(name: str, function: dict[str, Any]) -> Any:
    """Its other keys are notes, but a schema among them is no reason to take no arguments."""
    if given := [function[key] for key in _PARAMETERS if key in function]:
        return next(filter(None, given), {})
    for key, part in function.items():
        is_schema = key == "properties" or (isinstance(part, dict) and "properties" in part)
        if is_schema and key not in _NOTES:
            raise InputError(
                f"The tool {shown(name)} has a schema under the unknown key {shown(key)}. "
                'That of its arguments belongs under "parameters".'
            )
    return {}


def check_callable(calls: dict[str, Any], choice: Choice) -> None:
    """`choice` is what was read from `calls`, and lacks any tool whose arguments nothing fits."""
    objects = [node for node in choice if isinstance(node, Object)]
    found = {name for node in objects for name in constants(node.properties["name"])}
    for call in calls["anyOf"]:
        if dump(name := call["properties"]["name"]["const"]) not in found:
            raise InputError(
                f"No arguments fit the tool {shown(name)}. "
                "Check that it lists every key that it requires, and that its bounds leave a value."
            )


def _moved(schema: Any, root: str) -> Any:
    """A schema whose references still hold when it stands at `root` of another."""
    if isinstance(schema, list):
        return [_moved(part, root) for part in schema]
    if not isinstance(schema, dict):
        return schema
    moved: dict[str, Any] = {}
    for key, part in schema.items():
        if key == "$ref" and isinstance(part, str) and part.startswith("#"):
            moved[key] = root + part[1:]
        elif key in _MAPS and isinstance(part, dict):
            moved[key] = {name: _moved(x, root) for name, x in part.items()}
        elif key not in ("$id", "$schema"):
            moved[key] = part if key in _DATA else _moved(part, root)
    return moved
