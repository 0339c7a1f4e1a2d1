"""A tag for each token, in the schemes BIO, BMES, BIOES, BILOU and IO."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from beam_jobs.readers.labels.literals import value_in
from beam_jobs.readers.labels.records import Span, trimmed
from beam_jobs.readers.tables.cells import BadRow, Cells, text_of

TOKEN_NAMES = ("tokens", "words")
NAMES = ("ner_tags", "ner", "tags", "labels", "slots", "slot_labels", "bio", "label", "tag")

_TAG = re.compile(r"O|([BIMESLU])(?:[-_](\S.*))?|(\S+)-([BIMES])")
_UNSPACED = re.compile(
    "[\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\ufe30-\ufe4f\U00020000-\U0003ffff"
    "\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff9f]"
)
"""Han, kana and their punctuation."""


def is_tag(text: str) -> bool:
    return _TAG.fullmatch(text) is not None


def are_tags(tags: Sequence[str]) -> bool:
    """Whether nearly all are of a scheme with prefixes, and not just grades or sizes."""
    sound = list(filter(is_tag, tags))
    letters = {_parts(tag)[0] for tag in set(sound)}
    is_scheme = "O" in letters or ("B" in letters and bool(letters & {"I", "E", "L"}))
    return is_scheme and len(sound) > 0.8 * len(tags)


def items_of(value: Any) -> list[str]:
    """The tokens or tags of a list, or of a text that has spaces between them."""
    return list(map(text_of, value)) if isinstance(value, list) else text_of(value).split()


def are_characters(sentences: Iterable[Any]) -> bool:
    """Whether these are Chinese, cut into characters. Its numbers and Latin words are then cut
    up too, so it gets no spaces at all."""
    tokens = [token for sentence in sentences for token in items_of(sentence)]
    return all(len(token) <= 1 for token in tokens) and any(map(_UNSPACED.match, tokens))


def joined(tokens: Sequence[str], among_characters: bool) -> tuple[str, list[int]]:
    """The text, and where each token begins in it. The flag is for the file's other rows."""
    by_character = all(len(token) <= 1 for token in tokens) and (
        among_characters or any(map(_UNSPACED.match, tokens))
    )
    pieces, begins, length, last = [], [], 0, " "
    for token in tokens:
        edges = last + (token[:1] or " ")
        is_tight = by_character or _UNSPACED.search(edges) or any(map(str.isspace, edges))
        pieces.append(piece := token if is_tight else f" {token}")
        length += len(piece)
        begins.append(length - len(token))
        last = token[-1:] or last
    return "".join(pieces), begins


class TagReader:
    """Reads the tags in `column` of the tokens in `source`.

    `names` are what the tags 0, 1 and so on stand for. Unless tags are `prefixed`, a run of one
    label is a span. `characters` is whether the file's tokens `are_characters`.
    """

    def __init__(
        self, source: str, column: str, names: Sequence[str], prefixed: bool, characters: bool
    ) -> None:
        self._characters = characters
        self._source, self._column, self._prefixed = source, column, prefixed
        self._names = {str(number): name for number, name in enumerate(names)}

    def __call__(self, cells: Cells) -> tuple[str, list[Span]]:
        tags = [self._names.get(x, x.strip()) for x in items_of(value_in(cells.get(self._column)))]
        tokens = tokens_of(cells.get(self._source), len(tags))
        if len(tokens) != len(tags):
            raise BadRow("tags miss the tokens", f"{len(tags)} tags for {len(tokens)} tokens")
        text, begins = joined(tokens, self._characters)
        spans: list[Span] = []
        open_label = None
        for token, begin, tag in zip(tokens, begins, tags, strict=True):
            if not is_tag(tag) and (self._prefixed or not tag or tag.isdigit()):
                raise BadRow("invalid tag", f"{tag[:40]!r} is not O, B-LABEL, I-LABEL or the like")
            letter, label = _parts(tag) if self._prefixed or tag == "O" else ("I", tag)
            if letter in "IMEL" and label == open_label:
                spans[-1] = spans[-1]._replace(end=begin + len(token))
            elif letter != "O":  # As in IOB1, any tag may open a span.
                spans.append(Span(begin, begin + len(token), label))
            open_label = label if letter in "BIM" else None
        return text, [x for x in (trimmed(text, span) for span in spans) if x.begin < x.end]


def tokens_of(cell: Any, tags: int = 0) -> list[str]:
    """A Chinese text may have as many `tags` as characters."""
    if isinstance(cell, str) and cell.startswith(("['", '["')):
        cell = value_in(cell)
    if isinstance(cell, str) and len(cell) == tags and _UNSPACED.search(cell):
        return list(cell)
    return items_of(cell)


def _parts(tag: str) -> tuple[str, str]:
    """The letter and the label."""
    letter, label, label_first, letter_last = _TAG.fullmatch(tag).groups()  # type: ignore[union-attr]
    return letter or letter_last or "O", label or label_first or "span"
