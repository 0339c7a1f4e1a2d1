"""What training does with targets under a schema or a pattern. Imports no TensorFlow."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from keras_copy.errors import InputError
from keras_copy.schema import Schema
from keras_copy.schema.copied import uncopied
from keras_copy.schema.inference import LEAST_JSON, NoSchema, Pair, Survey, find_tags
from keras_copy.schema.patterns import compile_pattern
from keras_copy.schema.values import looks_like_json
from keras_copy.settings import TextSettings


@dataclass(frozen=True)
class TargetForm:
    """The form that targets should have. It holds only text, so it can go to any worker."""

    schema: str | None = None
    """As JSON, which is how a `Vocabulary` holds it."""
    pattern: str | None = None

    @classmethod
    def of(cls, document: Any, pattern: str | None = None) -> "TargetForm":
        """For the values of `decode.schema` and `decode.pattern`."""
        return cls(None if document in (None, "none") else json.dumps(document), pattern)

    @property
    def reason(self) -> str:
        """Under which rows with a `problem` are counted."""
        return f"target breaks the {'schema' if self.schema else 'pattern'}"

    def problem(self, pair: Pair) -> str | None:
        """Why a model that is held to this form could not write the target, and where."""
        source, target = pair
        if self.schema:
            schema = load_schema(self.schema)
            return schema.problem(target) or uncopied(schema, source, target)
        if self.pattern and not compile_pattern(self.pattern).accepts(target):
            return "it does not match decode.pattern as a whole"
        return None

    def canonical(self, pair: Pair) -> Pair:
        """The pair as it is trained on. A target that breaks the schema stays as it is."""
        source, target = pair
        if not self.schema or load_schema(self.schema).problem(target):
            return pair
        return source, load_schema(self.schema).canonical(source, target)


@lru_cache(maxsize=4)
def load_schema(text: str) -> Schema:
    return Schema.of(json.loads(text))


def takes_a_schema(text: TextSettings, mechanism: str) -> bool:
    """Whether such a model can be held to a schema. A pointer cannot write keys."""
    return text.unit != "spaces" and not text.editing and mechanism != "pointer"


def may_be_json(count: int, targets: int) -> bool:
    """Whether a survey is worth its time, if `count` of the `targets` look like JSON."""
    return count >= LEAST_JSON * targets > 0


def infer_schema(pairs: Sequence[Pair], min_rows: int = 3) -> str | None:
    """The schema of pairs in memory, as JSON; None unless nearly all targets are JSON.

    Raises NoSchema if the search cannot be held to it.
    """
    if not may_be_json(sum(looks_like_json(target) for _, target in pairs), len(pairs)):
        return None
    return enforceable(Survey(pairs, find_tags(pairs), min_rows).document())


def enforceable(document: Any) -> str | None:
    """An inferred document as JSON. Raises NoSchema if the search cannot be held to it."""
    if document is None:
        return None
    try:
        load_schema(text := json.dumps(document))
    except InputError as error:
        raise NoSchema(str(error)) from None
    return text


def extended(schema: str, document: dict[str, Any]) -> dict[str, Any]:
    """What either allows, so that a model that learns new tools can still call its old ones."""
    old = dict(load_schema(schema).document)
    shared = {key: old.pop(key) for key in ("$defs", "definitions") if key in old}
    mine, theirs = (x["anyOf"] if x.keys() == {"anyOf"} else [x] for x in (old, document))
    options = list(mine)
    for new in theirs:
        alike = [i for i, option in enumerate(options) if _is_same_kind(option, new)]
        if alike:
            options[alike[0]] = _either_object(options[alike[0]], new)
        elif new not in options:
            options.append(new)
    return {"anyOf": options, **shared}


def _is_same_kind(old: Any, new: dict[str, Any]) -> bool:
    """Whether two objects have one tag. Joining them would move what a reference points to."""
    if not isinstance(old, dict) or "$ref" in json.dumps(old):
        return False
    tags = [(key, x) for key, x in new.get("properties", {}).items() if "const" in x]
    return any(old.get("properties", {}).get(key) == tag for key, tag in tags)


def _either_object(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    properties = dict(old["properties"])
    for key, inner in new["properties"].items():
        known = properties.setdefault(key, inner)
        properties[key] = known if known == inner else {"anyOf": [known, inner]}
    required = [key for key in old.get("required", ()) if key in new.get("required", ())]
    return old | {"properties": properties, "required": required}
