"""New pairs for targets of any text, from the words that both sides have."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from keras_copy.data.shards import Pair
from keras_copy.tasks.text_spans import Span, Tokens, new_digits, replaced

_SPLICED, _RENAMED = 0.5, 0.5  # chances
_MOSTLY_COPIED = 0.75
_RARE_SHARE, _RARE_ROWS = 0.005, 2  # A word of no more sources than either is taken for a name.


class Name(NamedTuple):
    """A run of rare words or a number that both sides have."""

    text: str
    in_source: list[Span]
    in_target: list[Span]

    @property
    def shape(self) -> tuple[bool, ...]:
        text = self.text
        return any(map(str.isdigit, text)), text[0].isupper(), text.lower() == text.upper()


class PhraseSwapper:
    """Splices two pairs at a word that both copy, and gives names and numbers new values."""

    def __init__(self, pairs: Sequence[Pair], draw: random.Random) -> None:
        self._draw = draw
        self._pairs = [(Tokens.of(source), Tokens.of(target)) for source, target in pairs]
        rows = Counter(word for source, _ in self._pairs for word in set(source.words))
        most = max(_RARE_ROWS, _RARE_SHARE * len(pairs))
        self._common = {word for word, count in rows.items() if count > most}
        self._cuts = [_cuts(*pair) for pair in self._pairs]
        self._by_word, self._by_shape = defaultdict(list), defaultdict(list)
        for row, pair in enumerate(self._pairs):
            for word in self._cuts[row]:
                self._by_word[word].append(row)
            for name in self._names(*pair):
                self._by_shape[name.shape].append(name.text)

    def __iter__(self) -> Iterator[Pair]:
        while self._pairs:
            row = self._draw.randrange(len(self._pairs))
            spliced = self._draw.random() < _SPLICED and self._spliced(row)
            yield self._renamed(*(spliced or self._pairs[row]))

    def _spliced(self, row: int) -> tuple[Tokens, Tokens] | None:
        """Both sides of `row` up to a word, and those of another row after the same word."""
        shared = [word for word in self._cuts[row] if len(self._by_word[word]) > 1]
        if not shared:
            return None
        word = self._draw.choice(shared)
        other = self._draw.choice([found for found in self._by_word[word] if found != row])
        source, target = (
            Tokens.of(
                self._pairs[row][side].text[: self._cuts[row][word][side]]
                + self._pairs[other][side].text[self._cuts[other][word][side] :]
            )
            for side in (0, 1)
        )
        return source, target

    def _renamed(self, source: Tokens, target: Tokens) -> Pair:
        ours: dict[Span, str] = {}
        theirs: dict[Span, str] = {}
        for name in self._names(source, target):
            if self._draw.random() > _RENAMED:
                continue
            if any(map(str.isdigit, name.text)):
                new = new_digits(name.text, self._draw)
            else:
                new = self._draw.choice(self._by_shape[name.shape] or [name.text])
            ours |= {x: _cased(new, name.text, source.text[slice(*x)]) for x in name.in_source}
            theirs |= {x: _cased(new, name.text, target.text[slice(*x)]) for x in name.in_target}
        return replaced(source.text, ours), replaced(target.text, theirs)

    def _names(self, source: Tokens, target: Tokens) -> Iterator[Name]:
        """Only those whose words stand nowhere else, so that a change leaves no trace of them."""
        copied = set(source.words)

        def in_name(word: str) -> bool:
            rare = word.isalnum() and word not in self._common
            return word in copied and (rare or word.isdigit())

        runs = [tuple(run) for named, run in groupby(target.words, in_name) if named]
        for run in dict.fromkeys(runs):
            places = source.find(run), target.find(run)
            if all(map(_holds_all, (source, target), places, (run, run))):
                yield Name(source.text[slice(*places[0][0])], *places)


def _holds_all(side: Tokens, places: list[Span], run: Sequence[str]) -> bool:
    apart = all(a[1] <= b[0] for a, b in pairwise(places))
    return apart and 0 < len(places) * len(run) == sum(word in run for word in side.words)


def _cuts(source: Tokens, target: Tokens) -> dict[str, tuple[int, int]]:
    """The words after which the pair falls into two, with where that is on each side.

    Such a word stands once on each side, and no copied word crosses it. A target with much
    wording of its own has none, since that wording may follow from either half of the source.
    """
    cuts, copied = {}, set(source.words) & set(target.words)
    if sum(word in copied for word in target.words) < _MOSTLY_COPIED * len(target.words):
        return {}
    for at, word in enumerate(target.words[:-1]):
        if source.words.count(word) != 1 or target.words.count(word) != 1:
            continue
        there = source.words.index(word)
        before, after = set(source.words[:there]), set(source.words[there + 1 :])
        if (
            copied & set(target.words[:at]) <= before
            and copied & set(target.words[at + 1 :]) <= after
        ):
            cuts[word] = source.spans[there][1], target.spans[at][1]
    return cuts


def _cased(new: str, old: str, written: str) -> str:
    """`new` in the case in which `old` is `written`."""
    if written == old:
        return new
    return new.upper() if written.isupper() else new.lower() if written.islower() else new.title()
