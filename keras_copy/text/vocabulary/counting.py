"""Counting the words of training pairs, and choosing the vocabulary from the counts."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from keras_copy.settings import LONGEST_TOKEN, TextSettings, Unit, VocabularySettings
from keras_copy.text.tokens.characters import fold
from keras_copy.text.tokens.tokenizer import Tokenizer
from keras_copy.text.tokens.words import (
    PLAIN_GAPS,
    Dictionary,
    FoldedDictionary,
    Pair,
    Words,
    in_batches,
    size,
    split_all,
    split_words,
)
from keras_copy.text.vocabulary.bert_description import Bert
from keras_copy.text.vocabulary.ids import BYTE_WORDS, SPECIAL_WORDS
from keras_copy.text.vocabulary.targets import Targets
from keras_copy.text.vocabulary.vocabulary import Vocabulary

_MIN_NEEDED_ROWS = 2


@dataclass
class WordCounts:
    """Counts by folded word. Merging them in any order gives the same vocabulary."""

    min_rows: int
    unit: Unit = "words"
    longest_target: int = 0
    rows: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """Hashes of up to `min_rows` distinct rows that hold the word."""
    source: Counter[str] = field(default_factory=Counter)
    target: Counter[str] = field(default_factory=Counter)
    needed: Counter[str] = field(default_factory=Counter)
    """Rows whose target has the word and whose source does not."""
    spellings: Counter[tuple[str, str]] = field(default_factory=Counter)
    translations: Counter[tuple[str, str]] = field(default_factory=Counter)
    lossless: bool = False

    def merge(self, other: "WordCounts") -> "WordCounts":
        """Add `other` to these counts, and return them."""
        self.longest_target = max(self.longest_target, other.longest_target)
        for word, rows in other.rows.items():
            self._saw(word, rows)
        for mine, theirs in zip(self._counters(), other._counters(), strict=True):
            mine.update(theirs)
        return self

    def split(self, parts: int) -> list["WordCounts"]:
        """Divide the counts by a stable hash of the word."""
        shares = [
            WordCounts(self.min_rows, self.unit, self.longest_target, lossless=self.lossless)
            for _ in range(parts)
        ]
        owner = {word: zlib.crc32(word.encode(errors="replace")) % parts for word in self.rows}
        for word, rows in self.rows.items():
            shares[owner[word]].rows[word] = rows
        for index, counter in enumerate(self._counters()):
            theirs = [share._counters()[index] for share in shares]
            for key, count in counter.items():
                theirs[owner[_word_of(key)]][key] = count
        return shares

    def prune(self) -> "WordCounts":
        """Forget words in too few rows. Right only once all counts of those words are merged."""
        self.rows = {word: rows for word, rows in self.rows.items() if len(rows) >= self.min_rows}
        for counter in self._counters():
            for key in [key for key in counter if _word_of(key) not in self.rows]:
                del counter[key]
        return self

    def for_pieces(self) -> Counter[str]:
        """How often `learn_pieces` is to count each word. A rare word counts once for each source,
        so that a name does not become a piece because its row has several targets."""
        return Counter(
            {
                word: len(rows)
                if len(rows) < self.min_rows
                else self.source[word] + self.target[word]
                for word, rows in self.rows.items()
            }
        )

    def add(self, pairs: Iterable[tuple[Words, Words]], dictionary: Dictionary) -> None:
        """Count some pairs."""
        sources: list[str] = []
        targets: list[str] = []
        needed: list[str] = []
        spellings: list[tuple[str, str]] = []
        common = {word for word, rows in self.rows.items() if len(rows) >= self.min_rows}
        for source, target in pairs:
            if not source.begin or not target.begin:
                continue
            source_words, target_words = source.folded(), target.folded()
            in_source = set(_public(source_words, source))
            spelled = _public(list(zip(target_words, target.spelled(), strict=True)), target)
            if self.lossless:  # An indent that targets need is a word too.
                gaps = zip(target.gaps(), target.gaps_copied_from(source), strict=False)
                spelled += [(gap, gap) for gap, copied in gaps if not copied and _is_word(gap)]
            in_target = {word for word, _ in spelled}
            row = _row(source_words)
            for word in (in_source | in_target) - common:
                self._saw(word, row)
            self.longest_target = max(self.longest_target, len(target_words))
            sources += in_source
            targets += in_target
            needed += in_target.difference(source_words)
            spellings += spelled
            for word in filter(dictionary.__contains__, in_source if dictionary else ()):
                options = {word, *dictionary[word]}
                self.translations.update((word, o) for o in options if fold(o) in in_target)
        self.source.update(sources)
        self.target.update(targets)
        self.needed.update(needed)
        self.spellings.update(spellings)

    def add_sources(self, sources: Iterable[Words]) -> None:
        """Count some sources that have no targets."""
        for source in sources:
            words = source.folded()
            row, public = _row(words), set(_public(words, source))
            self.source.update(public)
            for word in public:
                self._saw(word, row)

    def _saw(self, word: str, rows: tuple[int, ...]) -> None:
        known = self.rows.get(word)
        if known is None:
            self.rows[word] = rows
        elif len(known) < self.min_rows:
            self.rows[word] = tuple({*known, *rows})[: self.min_rows]

    def _counters(self) -> tuple[Counter, ...]:
        return self.source, self.target, self.needed, self.spellings, self.translations


def count_words(
    pairs: Sequence[Pair],
    text: TextSettings,
    vocabulary: VocabularySettings,
    dictionary: Dictionary | None = None,
    pieces: tuple[str, ...] = (),
    sources: Sequence[str] = (),
) -> WordCounts:
    """Count the tokens of (source, target) pairs, and of further `sources`, after truncation.
    `pieces` are for `wordpiece`.

    Pass a `FoldedDictionary` when calling this many times, so that it is folded only once.
    """
    lossless = vocabulary.is_lossless(text)
    tokenizers = (
        Tokenizer.for_source(text, pieces, lossless),
        Tokenizer.for_target(text, pieces, lossless),
    )
    folded = FoldedDictionary.of(dictionary, tokenizers[0])
    counts = WordCounts(vocabulary.min_rows, text.unit, lossless=lossless)
    for batch in in_batches(sorted(pairs, key=size)):
        sides = map(split_words, zip(*batch, strict=True), tokenizers)
        counts.add(zip(*sides, strict=True), folded)
    counts.add_sources(split_all(sources, tokenizers[0]))
    return counts


def count_whole_words(
    pairs: Sequence[Pair], text: TextSettings, vocabulary: VocabularySettings
) -> WordCounts:
    """The counts that pieces are learned from."""
    text = text.model_copy(update={"unit": "words"})
    return count_words(pairs, text, vocabulary.model_copy(update={"lossless": False}))


def build_vocabulary(
    counts: WordCounts,
    settings: VocabularySettings,
    dictionary: Dictionary | None = None,
    pieces: tuple[str, ...] = (),
    bert: Bert | None = None,
) -> Vocabulary:
    """Choose the words in the most rows. Ties go to the first in code point order."""
    counts.prune()
    room = settings.size - len(SPECIAL_WORDS)
    if settings.shared:
        known = _commonest(counts.source + counts.target, room)
        in_targets = Counter({word: counts.target[word] for word in known})
        targets = _commonest(
            +in_targets if settings.targets_only else in_targets, settings.target_size
        )
        first = [word for word in targets if counts.needed[word] >= _MIN_NEEDED_ROWS]
    else:
        known = _commonest(counts.source, room)
        targets = _commonest(counts.target, min(settings.target_size, room))
        first = _without(targets, known)
    if counts.lossless:
        first, targets = [*BYTE_WORDS, *first], [*BYTE_WORDS, *targets]
    words = first + _without(targets, first) + _without(known, targets)
    usual = _usual(counts.spellings)
    boundary, generable = len(SPECIAL_WORDS) + len(first), len(SPECIAL_WORDS) + len(targets)
    return Vocabulary(
        spellings=SPECIAL_WORDS + tuple(usual.get(word, word) for word in words),
        needed=boundary if settings.shared else generable,
        generable=generable,
        source_start=len(SPECIAL_WORDS) if settings.shared else boundary,
        shared=settings.shared,
        targets=Targets(longest=counts.longest_target),
        translations=_translations(counts, dictionary),
        frequencies=tuple(
            max(counts.source[w], counts.target[w]) for w in (*SPECIAL_WORDS, *words)
        ),
        unit=counts.unit,
        pieces=pieces,
        bert=bert,
        lossless=counts.lossless,
    )


def _row(source_words: list[str]) -> tuple[int]:
    """One source with several targets is one row."""
    identity = " ".join(source_words).encode(errors="replace")
    return (int.from_bytes(hashlib.blake2b(identity, digest_size=7).digest()),)


def _translations(counts: WordCounts, dictionary: Dictionary | None) -> dict[str, str]:
    """Each word's translation that training pairs used most, or else its first."""
    folded = FoldedDictionary.of(dictionary, Tokenizer.for_source(TextSettings()))
    chosen = {word: options[0] for word, options in folded.items()} | _usual(counts.translations)
    return {word: option for word, option in sorted(chosen.items()) if fold(option) != word}


def _usual(counts: Counter[tuple[str, str]]) -> dict[str, str]:
    ranked = sorted(counts, key=lambda key: (counts[key], key))
    return dict(ranked)  # the last, and so the commonest, form of each word


def _commonest(counts: Counter[str], limit: int) -> list[str]:
    return sorted(counts, key=lambda word: (-counts[word], word))[:limit]


def _without(words: list[str], others: Iterable[str]) -> list[str]:
    excluded = set(others)
    return [word for word in words if word not in excluded]


def _is_word(gap: str) -> bool:
    return gap not in PLAIN_GAPS and len(gap) <= LONGEST_TOKEN and "\0" not in gap


def _public(items: list, words: Words) -> list:
    private = words.private()
    return [item for index, item in enumerate(items) if index not in private] if private else items


def _word_of(key: str | tuple[str, str]) -> str:
    return key if isinstance(key, str) else key[0]
