"""The schema that a data set's targets get, unless one is given. Imports no TensorFlow."""

import json
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from keras_copy.data.shards import Pair, Shards
from keras_copy.errors import InputError
from keras_copy.tasks.extraction.schema.checking import uncopied
from keras_copy.tasks.extraction.schema.inference import NoSchema, Survey, Tags, find_tags
from keras_copy.tasks.extraction.schema.json_text import parse_as_written
from keras_copy.tasks.extraction.schema.schema import load_schema


def infer_schema(shards: Shards, min_rows: int, start: str | None) -> str | None:
    """The schema as JSON, if any. `start` is that of the model that training starts from.

    Raises NoSchema if a model cannot be held to it.
    """
    step = partial(_survey, tags=find_tags(shards.sample()), min_rows=min_rows, start=start)
    surveys = shards.map("Survey", step)
    survey, fits = reduce(lambda a, b: (a[0].merge(b[0]), a[1] and b[1]), surveys)
    if (document := survey.document()) is None:
        return None
    if start is not None and fits:
        return start
    try:
        load_schema(text := json.dumps(extended(start, document) if start else document))
    except InputError as error:
        raise NoSchema(str(error)) from None
    return text


def misfit(schema: str, pair: Pair) -> str | None:
    """Why a model that is held to `schema` could not write the target, and where."""
    held, (source, target) = load_schema(schema), pair
    return held.problem(target) or uncopied(held.choice, parse_as_written(target), source)


def _survey(pairs: list[Pair], tags: Tags, min_rows: int, start: str | None) -> tuple[Survey, bool]:
    """With whether all its targets fit `start`."""
    return Survey(pairs, tags, min_rows), not (start and any(misfit(start, x) for x in pairs))


def extended(schema: str, document: dict[str, Any]) -> dict[str, Any]:
    """What either allows, so that a model that learns new tools can still call its old ones."""
    old = dict(load_schema(schema).document)
    shared = {key: old.pop(key) for key in ("$defs", "definitions") if key in old}
    return _either(old, document) | shared


def _either(old: dict[str, Any], document: dict[str, Any]) -> dict[str, Any]:
    """Two lists become one, with or without an object around them, so it can mix their calls."""
    if old.get("type") == document.get("type") and "$ref" not in json.dumps(old):
        if _is_list(old) and _is_list(document):
            least = min(x.get("minItems", 0) for x in (old, document))
            items = _either(old["items"], document["items"])
            return {"type": "array", "items": items} | ({"minItems": least} if least else {})
        if _wrap_one_list(old, document):
            return _either_object(old, document, _either)
    mine, theirs = (x["anyOf"] if x.keys() == {"anyOf"} else [x] for x in (old, document))
    options = list(mine)
    for new in theirs:
        alike = [i for i, option in enumerate(options) if _is_same_kind(option, new)]
        if alike:
            options[alike[0]] = _either_object(options[alike[0]], new)
        elif new not in options:
            options.append(new)
    return {"anyOf": options}


def _is_list(schema: dict[str, Any]) -> bool:
    return isinstance(schema.get("items"), dict) and "prefixItems" not in schema


def _wrap_one_list(old: dict[str, Any], new: dict[str, Any]) -> bool:
    ours = old.get("properties", {})
    are_lists = all(isinstance(x, dict) and "items" in x for x in ours.values())
    return len(ours) == 1 and ours.keys() == new.get("properties", {}).keys() and are_lists


def _is_same_kind(old: Any, new: dict[str, Any]) -> bool:
    """Whether two objects have one tag. Joining them would move what a reference points to."""
    if not isinstance(old, dict) or "$ref" in json.dumps(old):
        return False
    tags = [(key, x) for key, x in new.get("properties", {}).items() if "const" in x]
    return any(old.get("properties", {}).get(key) == tag for key, tag in tags)


def _any_of(known: Any, inner: Any) -> Any:
    return known if known == inner else {"anyOf": [known, inner]}


def _either_object(
    old: dict[str, Any], new: dict[str, Any], join: Callable = _any_of
) -> dict[str, Any]:
    properties = dict(old["properties"])
    for key, inner in new["properties"].items():
        known = properties.setdefault(key, inner)
        properties[key] = join(known, inner)
    required = [key for key in old.get("required", ()) if key in new.get("required", ())]
    return old | {"properties": properties, "required": required}
