"""Reading what `--schema` and `decode.schema` name: a file of JSON, or the JSON itself."""

import io
import json
import os
import re
from pathlib import Path
from typing import Any

from beam_jobs.readers import open_bytes
from beam_jobs.readers.decoding import DECOMPRESSION_ERRORS, Text, damaged
from beam_jobs.readers.rows import escaped
from keras_copy.errors import InputError
from keras_copy.storage.files import local_path
from keras_copy.tasks.extraction.schema import Schema
from keras_copy.text.json_values import container_in, looks_like_json, parse
from keras_copy.text.tokens.normal_form import composed

MOST_BYTES = 1 << 20
_WANTED = "Give a JSON Schema or a list of tools"
_CAUSES = {
    r"//|/\*|#": "JSON has no comments",
    r"\s*```": "a Markdown fence is no part of JSON",
    r"['“”‘’]": "JSON takes only straight double quotes",
    r"True|False|None": "JSON has true, false and null, in lower case",
    r",?\s*[\]}]": "a value is missing, or a comma is left before a closing bracket",
    r"\s*\Z": "it ends too early",
}
"""By what stands where the parser stopped."""


def schema_setting(value: str, folder: Path) -> tuple[Any, str | None]:
    """`decode.schema` for a text: `none`, JSON, or a file's path from `folder`; and that file."""
    if value == "none":
        return value, None
    if looks_like_json(value) and not os.path.exists(folder / value):
        return _checked(value, "decode.schema"), None
    name = value.removeprefix("@")
    return read_schema(name, folder), os.path.abspath(folder / os.path.expanduser(name))


def read_schema(name: str, folder: Path = Path()) -> Any:
    """The document in a file. Tools may also stand one on each line."""
    if not name:
        raise InputError(f"The schema's file has no name. {_WANTED}, or none.")
    path = str(folder / local_path(os.path.expanduser(name), "The schema"))
    with open_bytes(path) as file:
        try:
            content = file.read(MOST_BYTES + 1)
        except DECOMPRESSION_ERRORS as error:
            raise damaged(path, error) from None
    if len(content) > MOST_BYTES:
        raise InputError(
            f"{path} is larger than {MOST_BYTES >> 20} MiB, the limit of a schema. {_WANTED}, "
            "with only what the model is to write."
        )
    lines = composed(*Text(path, io.BytesIO(content), None).lines())  # as training rows are
    filled = [line for line in lines if line.strip()]
    if len(filled) > 1 and all(isinstance(container_in(line), dict) for line in filled):
        return _checked(f"[{','.join(filled)}]", path)
    return _checked("\n".join(lines), path)


def _checked(text: str, name: str) -> Any:
    if not looks_like_json(text) and not text.lstrip().startswith(("//", "/*", "```")):
        found = "is no JSON object or array" if text.strip() else "is empty"
        raise InputError(f"{name} {found}. {_WANTED}, in JSON.")
    if "\uffff" in text:
        raise InputError(f"{name} has bytes that are not text. Save it as UTF-8.")
    try:
        document = parse(text)
        Schema.of(document)
    except json.JSONDecodeError as error:
        causes = (why for at, why in _CAUSES.items() if re.match(at, text[error.pos :]))
        raise InputError(
            f"{name}, line {error.lineno}, column {error.colno}: {next(causes, error.msg)}. "
            "Mend the JSON there."
        ) from None
    except ValueError as error:
        raise InputError(escaped(f"{name}: {str(error).removesuffix('.')}.")) from None
    return document
