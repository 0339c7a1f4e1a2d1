"""A JSON Schema or a list of tools that can be enforced."""

import json
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from keras_copy.errors import InputError
from keras_copy.tasks.extraction.schema.automata import TooLarge
from keras_copy.tasks.extraction.schema.canonical import canonical
from keras_copy.tasks.extraction.schema.checking import MOST_DEPTH, problem, text_problem
from keras_copy.tasks.extraction.schema.grammar import Grammar
from keras_copy.tasks.extraction.schema.json_text import parse_as_written
from keras_copy.tasks.extraction.schema.nodes import Choice
from keras_copy.tasks.extraction.schema.reading import Reader
from keras_copy.tasks.extraction.schema.tools import calls_of, check_callable

LONGEST_DOCUMENT = 1_000_000


@dataclass(frozen=True)
class Schema:
    """What targets must fit and outputs always do. See docs/schemas.md."""

    document: Any
    """The plain JSON Schema."""
    choice: Choice = field(repr=False, compare=False)
    grammar: Grammar = field(repr=False, compare=False)

    @staticmethod
    def of(document: Any) -> "Schema":
        """From parsed JSON: a JSON Schema, or a list of tools in the OpenAI form.

        Raises `InputError` for what cannot be enforced.
        """
        parts, length = [], 0
        try:  # In parts, because a short YAML file can stand for a vast document.
            for part in json.JSONEncoder(allow_nan=False).iterencode(document):
                parts.append(part)
                if (length := length + len(part)) > LONGEST_DOCUMENT:
                    raise TooLarge(
                        f"The schema is longer than {LONGEST_DOCUMENT:,} characters. Shorten it."
                    )
            return _read("".join(parts))
        except RecursionError:
            raise TooLarge("The schema is nested too deeply. Make it flatter.") from None
        except InputError:
            raise
        except (TypeError, ValueError) as error:
            raise InputError(f"The schema is not JSON: {error}.") from error

    def problem(self, text: str) -> str | None:
        """Why `text` does not parse, repeats a key or breaks the schema. None if it is valid."""
        try:
            value = parse_as_written(text)
        except ValueError as error:
            return f"it is not JSON: {error}"
        return text_problem(value) or problem(self.choice, value)

    def canonical(self, source: str, target: str) -> str:
        """The text to train on, for a target that has no `problem`.

        It is the same for targets that differ only in key order, spacing or escaping. It is JSON,
        but that control characters in strings are not escaped.
        """
        return canonical(self.choice, parse_as_written(target), source)

    def __reduce__(self) -> tuple:
        return Schema.of, (self.document,)


@lru_cache(maxsize=4)
def load_schema(text: str) -> Schema:
    """From its JSON, which is how `Targets` holds it."""
    return Schema.of(json.loads(text))


@lru_cache(maxsize=16)
def _read(text: str) -> Schema:
    document = json.loads(text)
    if isinstance(document, dict) and isinstance(document.get("tools"), list):
        document = document["tools"]
    elif isinstance(document, dict) and ("function" in document or "parameters" in document):
        document = [document]
    if are_tools := isinstance(document, list):
        document = calls_of(document)
    if not isinstance(document, dict):
        raise InputError("A schema is a JSON object, or a list of tools.")
    depth = MOST_DEPTH
    while True:  # A recursive schema is followed as deep as the limits on size allow.
        reader = Reader(document, depth)
        try:
            choice = reader.read()
            if are_tools:
                check_callable(document, choice)
            return Schema(document, choice, Grammar.of_choice(choice))
        except TooLarge:
            if not reader.is_recursive or (depth := depth - 1) < 1:
                raise
