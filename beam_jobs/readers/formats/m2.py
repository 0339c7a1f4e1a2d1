"""M2, the format of grammar correction: a line `S sentence`, then a line `A ...` for each edit."""

import re
from collections.abc import Iterator

from beam_jobs.readers.decoding import Text
from beam_jobs.readers.rows import MAX_ROW_CHARACTERS, Reject, reject, too_long
from beam_jobs.readers.tables.table import Record, Table

SENTENCE_WITH_EDIT = re.compile(r"^S .*\n(T\d.*\n)?A -?\d+ -?\d+\|\|\|", re.MULTILINE)

_EDIT = re.compile(r"A (-?\d{1,9}) (-?\d{1,9})\|\|\|([^|]*)\|\|\|(.*)")
_NO_CORRECTION = ("noop", "UNK", "Um")
"""The kinds of edit that say that all is well, or mark a fault without mending it."""

_Edit = tuple[int, int, list[str]]
"""The first token to replace, the one after the last, and their replacement."""


def m2_table(text: Text) -> Table:
    """The target is a list, with the sentence as each annotator corrected it."""
    records = (_record(text.file, number, lines) for number, lines in _blocks(text))
    return Table(text.file, ["source", "target"], records, {"format": "m2"})


def _blocks(text: Text) -> Iterator[tuple[int, list[str]]]:
    block: list[str] = []
    start = size = 0
    for number, line in enumerate(map(str.strip, text.lines()), 1):
        if block and line[:2] in ("S", "S "):
            yield start, block
            block, size = [], 0
        if line:
            start = start if block else number
            block.append(line)
            size += len(line)
            if size > MAX_ROW_CHARACTERS:
                raise too_long(text.file, start)
    if block:
        yield start, block


def _record(file: str, number: int, lines: list[str]) -> Record | Reject:
    def invalid(cause: str) -> Reject:
        return reject(file, number, "invalid M2", "\n".join(lines), cause)

    mark, *tokens = lines[0].split()
    if mark != "S":
        return invalid("a sentence must begin with 'S '")
    annotators: dict[str, list[_Edit]] = {}
    for line in lines[1:]:
        if re.match(r"T\d", line):  # Chinese sets spell out the result of the edits too
            continue
        edit = _EDIT.fullmatch(line)
        fields = edit[4].rsplit("|||", 3) if edit else []
        if not edit or len(fields) < 4:
            return invalid("an edit must be 'A' and six fields")
        edits = annotators.setdefault(fields[3].strip(), [])
        if edit[3] not in _NO_CORRECTION and edit[1] != "-1":
            words = fields[0].split("||")[0].split()  # the first of several corrections
            edits.append((int(edit[1]), int(edit[2]), [] if words == ["-NONE-"] else words))
    ordered = sorted(annotators, key=lambda name: (len(name), name))
    if len(ordered) * len(lines[0]) > MAX_ROW_CHARACTERS:
        raise too_long(file, number)
    targets = [_corrected(tokens, annotators[name]) for name in ordered]
    if None in targets:
        return invalid("edits overlap, or lie outside the sentence")
    source = " ".join(tokens)
    return Record(number, {"source": source, "target": targets or [source]})


def _corrected(tokens: list[str], edits: list[_Edit]) -> str | None:
    words, done = [], 0
    for begin, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        if not done <= begin <= end <= len(tokens):
            return None
        words += tokens[done:begin] + replacement
        done = end
    return " ".join(words + tokens[done:])
