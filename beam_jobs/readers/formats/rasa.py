"""Rasa's YAML: the examples of each intent, with entities written as `[text](label)`."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from beam_jobs.readers.decoding import UNDECODED, Text
from beam_jobs.readers.limited_yaml import MOST_BYTES, compose_yaml
from beam_jobs.readers.rows import Reject, reject
from beam_jobs.readers.tables.table import Record, Table
from keras_copy.errors import InputError
from keras_copy.text.json_values import container_in

_ENTITY = re.compile(r"\[([^\[\]]+)\](\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\[\]]+\])")
_BROKEN_ENTITY = re.compile(r"\][({]")
_OTHER_FILES = {"stories", "rules", "responses", "intents", "pipeline", "policies"}
"""Keys of the files that lie beside the examples in a Rasa project."""


def rasa_table(text: Text) -> Table:
    rows = (_record(text.file, *example) for example in _examples(text.file, _document(text)))
    return Table(text.file, ["text", "intent", "entities"], rows, {"format": "rasa"})


def _document(text: Text) -> dict[str, yaml.Node]:
    content = ""
    for chunk in text.chunks():
        if len(content := content + chunk) > MOST_BYTES:
            raise InputError(f"{text.file} has over {MOST_BYTES:,} characters. Split it.")
    if bad := UNDECODED.search(content):
        line = content.count("\n", 0, bad.start()) + 1
        raise InputError(f"{text.file}, line {line}: invalid characters. Check read.encoding.")
    try:
        return _members(text.file, compose_yaml(content.rstrip("\x1a")))
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        line_of = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{text.file}{line_of}: invalid YAML ({problem}). Mend it.") from None


def _members(file: str, node: yaml.Node | None) -> dict[str, yaml.Node]:
    members: dict[str, yaml.Node] = {}
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if members.setdefault(str(key.value), value) is not value and key.value != "version":
            raise InputError(f"{file}, line {_line(key)}: {key.value!r} is repeated. Keep one.")
    return members


def _line(node: yaml.Node) -> int:
    return node.start_mark.line + 1


def _examples(file: str, document: dict[str, yaml.Node]) -> Iterator[tuple[int, str, str | None]]:
    """Each with its line and its intent. The text is None where the line is no example."""
    if not isinstance(nlu := document.get("nlu"), yaml.SequenceNode):
        if document.keys() & _OTHER_FILES:
            return
        raise InputError(
            f"{file} has no list `nlu`, and Rasa's is the only YAML that is read. Save other "
            "data as JSON or CSV."
        )
    for entry in nlu.value:
        members = _members(file, entry)
        if members.keys() & {"synonym", "regex", "lookup"}:
            continue
        intent, examples = members.get("intent"), members.get("examples")
        if not isinstance(intent, yaml.ScalarNode) or examples is None:
            yield _line(entry), "", None
        elif isinstance(examples, yaml.ScalarNode):
            for number, line in enumerate(examples.value.split("\n"), _line(examples) + 1):
                if (line := line.strip()) and not line.startswith("#"):
                    is_sound = line.startswith("-") and examples.style == "|"
                    yield number, intent.value, line[1:] if is_sound else None
        else:
            for item in examples.value if isinstance(examples, yaml.SequenceNode) else [examples]:
                node = _members(file, item).get("text", item)
                text = node.value if isinstance(node, yaml.ScalarNode) else None
                yield _line(item), intent.value, text


def _record(file: str, line: int, intent: str, example: str | None) -> Record | Reject:
    if example is None:
        detail = "an intent needs `examples: |`, and each example a line that begins with -"
        return reject(file, line, "invalid example", intent, detail)
    text, *rest = _ENTITY.split(example)
    entities: list[dict[str, Any]] = []
    for words, label, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        given = (
            {"entity": label[1:-1].partition(":")[0]} if label[0] == "(" else container_in(label)
        )
        place = {"start": len(text), "end": len(text) + len(words), "text": words}
        for one in given if isinstance(given, list) else [given]:
            entities.append((one if isinstance(one, dict) else {}) | place)
        text += words + after
    if _BROKEN_ENTITY.search(text):
        return reject(file, line, "invalid example", example, "an entity's brackets do not match")
    return Record(line, {"text": text, "intent": intent, "entities": entities})
