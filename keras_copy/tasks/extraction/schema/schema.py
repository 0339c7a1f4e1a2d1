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
from keras_copy.tasks.extraction.schema.reading import Reader, Remarks
from keras_copy.tasks.extraction.schema.tools import calls_of, check_callable, tools_in
from keras_copy.text.tokens.numbers import NumberStyle

LONGEST_DOCUMENT = 1_000_000


@dataclass(frozen=True)
class Schema:
    """What targets must fit and outputs always do. See docs/schemas.md."""

    document: Any
    """The plain JSON Schema."""
    choice: Choice = field(repr=False, compare=False)
    grammar: Grammar = field(repr=False, compare=False)
    remarks: Remarks = field(repr=False, compare=False)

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

    def check_worth_training(self) -> None:
        """Refuse what a stored model may have, but no new one should."""
        if path := self.remarks.bare_object:
            raise InputError(
                f"The object at {path} lists no keys, so a model could only write it as {{}}. "
                "List them under properties, or leave out the schema to have one inferred."
            )

    def problem(self, text: str) -> str | None:
        """Why `text` does not parse, repeats a key or breaks the schema. None if it is valid."""
        try:
            value = parse_as_written(text)
        except ValueError as error:
            return f"it is not JSON: {error}"
        return text_problem(value) or problem(self.choice, value)

    def canonical(self, source: str, target: str, numbers: NumberStyle | None = None) -> str:
        """The text to train on, for a target that has no `problem`.

        It is the same for targets that differ only in spacing, escaping, or the order of keys with
        unequal values. It is JSON, but that control characters in strings are not escaped.
        """
        return canonical(self.choice, parse_as_written(target), source, numbers)

    def __reduce__(self) -> tuple:
        return Schema.of, (self.document,)


@lru_cache(maxsize=4)
def load_schema(text: str) -> Schema:
    """From its JSON, which is how `Targets` holds it."""
    return Schema.of(json.loads(text))


@lru_cache(maxsize=16)
def _read(text: str) -> Schema:
    document = json.loads(text)
    if (tools := tools_in(document)) is not None:
        document = calls_of(tools)
    if not isinstance(document, dict):
        raise InputError("A schema is a JSON object, or a list of tools.")
    depth = MOST_DEPTH
    while True:  # A recursive schema is followed as deep as the limits on size allow.
        reader = Reader(document, depth)
        try:
            choice = reader.read()
            if tools:
                check_callable(document, choice)
            return Schema(document, choice, Grammar.of_choice(choice), reader.remarks)
        except TooLarge:
            if not reader.is_recursive or (depth := depth - 1) < 1:
                raise
