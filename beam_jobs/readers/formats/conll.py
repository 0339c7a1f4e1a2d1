"""CoNLL: a line for each token with its tag, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from beam_jobs.readers.decoding import Text
from beam_jobs.readers.labels.tags import are_tags, is_tag
from beam_jobs.readers.rows import MAX_ROW_CHARACTERS, Reject, reject, too_long
from beam_jobs.readers.tables.table import Record, Table
from keras_copy.errors import InputError

EXTENSIONS = ("conll", "bio", "iob", "iob2", "bmes", "bioes")
MAX_SENTENCE_TOKENS = 10_000

_INTENT = re.compile(r"#\s*intent\s*[:=](.*)")
_HEADER = re.compile(r"(?i)\b(words?|tokens?|text)\b.*\b(\w*tags?|labels?|ner|bio)\b")


class _Columns(NamedTuple):
    width: int
    token: int
    tag: int


def is_conll(text: Text) -> bool:
    return _find_columns(text.head_lines, named=False) is not None


def conll_table(text: Text) -> Table:
    """Its columns are `tokens`, `tags` and, if comments give one, `intent`."""
    columns = _find_columns(text.head_lines, named=True)
    if columns is None and text.head.strip():
        raise InputError(
            f"{text.file} has no column of tags such as O, B-LABEL and I-LABEL beside its tokens. "
            "If it is not CoNLL, name its format with --set read.format=NAME."
        )
    return Table(text.file, None, _records(text, columns or _Columns(2, 0, 1)), {"format": "conll"})


def _fields(line: str) -> list[str]:
    if "\t" in line.strip(" \t"):
        return [field.strip(" ") for field in re.split("\t+", line.strip(" \t"))]
    return re.split(" +", line.strip(" \t"))


def _find_columns(lines: Sequence[str], named: bool) -> _Columns | None:
    """Tags are in the last column that has any, and tokens in the first that is no count. In a
    file that is `named` as CoNLL, they need no prefixes."""
    rows = [_fields(x) for x in lines[:2000] if x.strip() and not x.startswith(("#", "-DOCSTART-"))]
    count = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    columns = list(zip(*(row for row in rows if len(row) == count), strict=True))
    if count < 2 or len(columns[0]) <= 0.8 * len(rows):
        return None
    has_sentences = not all(map(str.strip, lines[1:-1]))
    tagged = [
        index
        for index, column in enumerate(columns)
        if (are_tags(column) and (named or has_sentences or max(map(len, column)) > 1))
        or ((named or has_sentences) and column.count("O") > len(column) / 3)
    ]
    if named and not tagged and all(map(str.isdigit, columns[-1][1:])):
        tagged = [count - 1]
    if not tagged:
        return None
    others = [index for index in range(count) if index != tagged[-1]]
    token = next((i for i in others if not all(map(str.isdigit, columns[i][1:]))), others[0])
    are_texts = sum(" " in cell for cell in columns[token]) > len(columns[token]) / 2
    return None if are_texts else _Columns(count, token, tagged[-1])


def _records(text: Text, columns: _Columns) -> Iterator[Record | Reject]:
    for start, lines in _sentences(text):
        cells: dict = {"tokens": [], "tags": []}
        for number, line in enumerate(lines, start):
            fields = _fields(line)
            if len(fields) == 1 and columns.width == 2 and line[0].isspace():
                fields = [" ", *fields]  # The token is a space.
            tag = fields[columns.tag] if len(fields) == columns.width else ""
            if line.startswith("#") and not cells["tokens"] and not _is_tag(tag, fields):
                if intent := _INTENT.match(line):
                    cells["intent"] = intent[1]
            elif line.startswith("-DOCSTART-") or (
                number == start and not is_tag(tag) and _HEADER.search(line[:200])
            ):
                continue
            elif tag:
                cells["tokens"].append(fields[columns.token])
                cells["tags"].append(tag)
            else:
                detail = f"{len(fields)} fields where the others have {columns.width}"
                yield reject(text.file, number, "invalid CoNLL", line, detail)
                break
        else:
            yield from [Record(start, cells)] * bool(cells["tokens"])


def _is_tag(tag: str, fields: list[str]) -> bool:
    """Of a line that begins with #, and may be a comment."""
    return is_tag(tag) or (tag.isdigit() and len(fields) == 2)


def _sentences(text: Text) -> Iterator[tuple[int, list[str]]]:
    lines: list[str] = []
    size = number = 0
    for number, line in enumerate(text.lines(), 1):
        if line.strip():
            lines.append(line)
            size += len(line)
        elif lines:
            yield number - len(lines), lines
            lines, size = [], 0
        if size > MAX_ROW_CHARACTERS:
            raise too_long(text.file, number)
        if len(lines) > MAX_SENTENCE_TOKENS:
            raise InputError(
                f"{text.file}, line {number}: a sentence has more than {MAX_SENTENCE_TOKENS:,} "
                "tokens. Put a blank line after each sentence."
            )
    if lines:
        yield number + 1 - len(lines), lines
