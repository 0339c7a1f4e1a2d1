"""Objects and lists that a cell holds as text: in JSON, or as Python prints them."""

import ast
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from beam_jobs.readers.rows import MAX_NESTING
from beam_jobs.readers.tables.cells import BadRow
from beam_jobs.readers.tables.nested import is_too_deep
from keras_copy.text.json_values import container_in, looks_like_json

MAX_LITERAL_CHARACTERS = 100_000
"""Python's parser takes hundreds of bytes for each."""

_STRING = re.compile(r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?""", re.DOTALL)
_OPENS_AS_PYTHON = re.compile(r"\s*[\[{][\[{(\s]*+'")


def value_in(cell: Any) -> Any:
    """The object or list that a text in brackets stands for. Any other cell stays as it is."""
    if not isinstance(cell, str) or not looks_like_json(cell):
        return cell
    if (value := container_in(cell)) is None:
        value = _python(cell.strip())
    if is_too_deep(value):
        raise BadRow("nested too deeply", f"the limit is {MAX_NESTING} levels")
    return value


def sound_values(cells: Iterable[Any]) -> list[Any]:
    """`value_in` of each cell that has one and is not blank."""
    values = []
    for cell in cells:
        with suppress(BadRow):
            values += [value_in(cell)] * (cell not in (None, ""))
    return values


def are_python(cells: Iterable[Any]) -> bool:
    """Whether most texts of a column are objects or lists, and some of them are Python's."""
    texts = [cell for cell in cells if isinstance(cell, str) and cell.strip()]
    others = [text for text in texts if container_in(text) is None]
    python = sum(
        bool(_OPENS_AS_PYTHON.match(text) or (looks_like_json(text) and sound_values([text])))
        for text in others
    )
    return python > 0 and len(texts) - len(others) + python > len(texts) / 2


def _python(text: str) -> dict | list:
    if len(text) > MAX_LITERAL_CHARACTERS:
        raise _invalid(f"the limit is {MAX_LITERAL_CHARACTERS:,} characters")
    if re.search(r"'\s*'", _STRING.sub("'", text)):  # Python would make one string of the two
        raise _invalid("its items have no commas between them, as NumPy prints them")
    try:
        with warnings.catch_warnings(action="ignore"):  # about unknown escapes
            value = ast.literal_eval(text)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        raise _invalid(getattr(error, "msg", "it holds more than plain values")) from None
    if not isinstance(value, dict | list) or not _fits_json(value):
        raise _invalid("it holds a value that JSON lacks, such as a set")
    return value


def _fits_json(value: Any) -> bool:
    if isinstance(value, dict):
        return all(type(key) in (str, int) and _fits_json(x) for key, x in value.items())
    if isinstance(value, list | tuple):
        return all(map(_fits_json, value))
    if isinstance(value, int):
        return value.bit_length() < 10_000  # Python prints no much longer one
    return value is None or isinstance(value, str | float)


def _invalid(cause: str) -> BadRow:
    return BadRow("neither JSON nor a Python literal", cause)
