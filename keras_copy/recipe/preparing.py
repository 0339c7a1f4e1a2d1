"""From pairs to a task, a vocabulary and records.

TensorFlow is imported inside the steps, so that a process that only hands them out stays small.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import methodcaller
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Protocol

from keras_copy.data.shards import Counting, Pair, Shards
from keras_copy.errors import InputError
from keras_copy.pretrained.description import describe_bert
from keras_copy.pretrained.piece_table import vectors_for
from keras_copy.recipe.must_pass import WithMustPass
from keras_copy.settings import (
    LONGEST_TARGET,
    DecodeSettings,
    ModelSettings,
    TextSettings,
    TrainSettings,
    VocabularySettings,
)
from keras_copy.tasks.extraction.tagger.settings import search_settings
from keras_copy.tasks.text_task import Asked, TextTask, task_of
from keras_copy.text.tokens.patterns import PRIVATE
from keras_copy.text.tokens.piece_lists import commonest, learn_pieces
from keras_copy.text.vocabulary.bert_description import Bert
from keras_copy.text.vocabulary.growing import grown
from keras_copy.text.vocabulary.ids import BYTE_WORDS
from keras_copy.text.vocabulary.number_style import number_style
from keras_copy.text.vocabulary.targets import Targets, target_kind
from keras_copy.text.vocabulary.vectors import Vectors
from keras_copy.text.vocabulary.vocabulary import Vocabulary

if TYPE_CHECKING:
    from keras_copy.data.records import EncodedPairs, PairEncoder
    from keras_copy.text.tokens.words import Dictionary, FoldedDictionary
    from keras_copy.text.vocabulary.counting import WordCounts

_JUDGED_PAIRS = 2000
_OFTEN = 0.02


@dataclass(frozen=True)
class Recipe:
    """All that decides the records, besides the pairs."""

    text: TextSettings = field(default_factory=TextSettings)
    vocabulary: VocabularySettings = field(default_factory=VocabularySettings)
    model: ModelSettings = field(default_factory=ModelSettings)
    decode: DecodeSettings = field(default_factory=DecodeSettings)
    """Its schema or pattern decides which pairs train, and in what form."""
    seed: int = 0
    augment: bool = True
    dictionary: "Dictionary | None" = None
    pieces: tuple[str, ...] = ()
    """For the unit `wordpiece`. By default they are learned."""
    start: Vocabulary | None = None
    """That of the model that training starts from."""
    grows: bool = True
    """Whether `start` gains the new words."""
    vectors: str | None = None
    """`auto`, or the BERT whose table of word pieces the model reads."""
    train: TrainSettings = field(default_factory=TrainSettings)
    must_pass: Sequence[Pair] = ()
    """No other pair may have one of their sources."""

    @property
    def asked(self) -> Asked:
        sections = self.model, self.text, self.vocabulary, self.decode, self.train
        named = search_settings(*sections) + ["data.dictionary"] * bool(self.dictionary)
        start = self.start.targets if self.start else None
        return Asked(self.model, self.vocabulary.min_rows, start, named)

    def task(self, targets: Targets | None = None) -> TextTask:
        """With no `targets`, as far as the settings alone tell."""
        return task_of(self.text, targets or Targets(), self.decode)


class Records(Protocol):
    """Where the records go."""

    def write(self, steps: "Steps") -> tuple[int, float]:
        """Those of every shard and of the dev rows. Returns the steps of the longest target, and
        the share of the sources that are truncated."""

    def add(self, kind: str, pairs: Sequence[Pair], steps: "Steps") -> None:
        """Those of further pairs, under their name in the curriculum."""


def prepare(recipe: Recipe, shards: Shards, records: Records) -> Vocabulary:
    """Decide what the targets are, choose the words, and write the records.

    The pairs must have no `problem` for `recipe.task()`.
    """
    start, sample = recipe.start, shards.sample()
    if recipe.pieces and recipe.text.unit != "wordpiece":
        raise InputError(
            f"wordpieces has no use with the unit {recipe.text.unit}. Set it to wordpiece."
        )
    if recipe.must_pass:
        shards = WithMustPass(shards, recipe.must_pass, recipe.vocabulary.min_rows)
    task = recipe.task(_first_look(recipe, sample[:_JUDGED_PAIRS]))
    task.check(recipe.model)
    task = recipe.task(task.survey(shards, recipe.asked))
    recipe = replace(recipe, text=_with_room(task, sample[:_JUDGED_PAIRS]))
    if start:
        steps = Steps(recipe, task, start.pieces, start.bert, start)
    else:
        bert = describe_bert(recipe.model.pretrained) if recipe.model.pretrained else None
        steps = Steps(recipe, task, recipe.pieces, bert)
    if recipe.text.unit == "wordpiece" and not steps.pieces:
        steps = replace(steps, pieces=shards.count("Pieces", steps.piece_counting, False))
    if not start or recipe.grows:
        steps = replace(steps, vocabulary=shards.count("Count", steps.word_counting, True))
    assert steps.vocabulary
    vectors = start.vectors if start else _vectors(recipe, sample, shards.tell)
    targets = replace(task.targets, longest=steps.vocabulary.targets.longest)
    vocabulary = replace(steps.vocabulary, targets=targets, vectors=vectors)
    steps = replace(steps, vocabulary=vocabulary)
    longest, cut_sources = records.write(steps)
    longest = max(longest, targets.longest)  # Words that are spelled out take more steps.
    if recipe.augment and not (vectors and task.vectors_replace_made_pairs):
        records.add("made", task.made_pairs(sample, shards.rows, recipe.seed), steps)
    if recipe.must_pass:
        longest = max(longest, _add_must_pass(steps, sample, records, shards.tell))
    targets = replace(targets, longest=longest, of_cut_sources=cut_sources >= _OFTEN)
    return replace(vocabulary, targets=targets)


def _add_must_pass(
    steps: "Steps", sample: Sequence[Pair], records: Records, tell: Callable[[str], None]
) -> int:
    """With pairs like them, so that a model learns more than the rows. Returns the most steps."""
    recipe, task, pairs = steps.recipe, steps.task, steps.task.as_trained(steps.recipe.must_pass)
    encoded = steps.encoder.encode(pairs)
    reasons = {index: reason for index, (reason, _) in encoded.unwritable.items()}
    for index, (source, target) in enumerate(pairs):
        if any(found[0] not in source for found in PRIVATE.finditer(target)):
            reasons[index] = "has an e-mail address or a long number that its source lacks"
    for index, reason in reasons.items():
        tell(f"The model cannot learn the must-pass row {pairs[index][0][:80]!r}: it {reason}.")
    records.add("must_pass", recipe.must_pass, steps)
    if recipe.augment:
        records.add("varied", task.varied(pairs, sample[:_JUDGED_PAIRS], recipe.seed), steps)
    return max(encoded.target_lengths)


def _first_look(recipe: Recipe, sample: Sequence[Pair]) -> Targets:
    if not sample:
        return Targets()
    start = recipe.start
    is_lossless = start.lossless if start else recipe.vocabulary.is_lossless(recipe.text)
    numbers = (start and start.targets.numbers) or number_style(sample)
    return Targets(target_kind(sample), numbers=numbers if is_lossless else None)


def _with_room(task: TextTask, sample: Sequence[Pair]) -> TextSettings:
    """Unless the user has set a limit, nearly all targets that must be exact fit within it."""
    text, limit = task.text, TextSettings().max_target_tokens
    if text.max_target_tokens != limit or not task.targets.are_exact:
        return text
    sizes = sorted(len(target.encode(errors="replace")) for _, target in sample)
    most = sizes[len(sizes) * 99 // 100] * 5 // 4  # No target has more steps than bytes.
    return text.model_copy(update={"max_target_tokens": min(max(most, limit), LONGEST_TARGET)})


def _vectors(recipe: Recipe, sample: Sequence[Pair], tell: Callable[[str], None]) -> Vectors | None:
    if not recipe.vectors or (recipe.vectors == "auto" and recipe.model.pretrained):
        return None
    return vectors_for(recipe.vectors, [source for source, _ in sample[:_JUDGED_PAIRS]], tell)


@dataclass(frozen=True)
class Steps:
    """What is done to each shard, with all that has been decided so far."""

    recipe: Recipe
    task: TextTask
    pieces: tuple[str, ...] = ()
    bert: Bert | None = None
    vocabulary: Vocabulary | None = None

    @property
    def piece_counting(self) -> Counting:
        return Counting(self._count_whole_words, _for_pieces, self._learn_pieces)

    @property
    def word_counting(self) -> Counting:
        return Counting(self._count_words, methodcaller("prune"), self._choose_words)

    @cached_property
    def encoder(self) -> "PairEncoder":
        translating = [self._dictionary] if self.recipe.dictionary else []
        return resolve_name(self.task.encoder)(self.vocabulary, self.recipe.text, *translating)

    def training_records(
        self, pairs: Sequence[Pair], encoded: "EncodedPairs", shard: int = 0, shards: int = 1
    ) -> list[bytes]:
        """The records of a shard's `encoded` pairs, with what the task mixes in."""
        seed, kept = self.recipe.seed + shard, encoded.taught
        if not (self.recipe.augment or self.task.needs_mix):
            return kept
        usable = [pair for pair, record in zip(pairs, encoded.records, strict=True) if record]
        repeats, made = self.task.mix(usable, len(pairs) * shards, seed)
        if (repeats, made) != (1, []):
            kept = kept * repeats + self.encoder.encode(made).taught
            random.Random(seed).shuffle(kept)
        return kept

    @property
    def _settings(self) -> VocabularySettings:
        start, settings = self.recipe.start, self.recipe.vocabulary
        alike = {"lossless": start.lossless, "shared": start.shared} if start else {}
        return settings.model_copy(update=alike)

    @cached_property
    def _dictionary(self) -> "FoldedDictionary":
        from keras_copy.text.tokens.tokenizer import Tokenizer
        from keras_copy.text.tokens.words import FoldedDictionary

        text = self.recipe.text
        tokenizer = Tokenizer.for_source(text, self.pieces, self._settings.is_lossless(text))
        return FoldedDictionary.of(self.recipe.dictionary, tokenizer)

    def _count_whole_words(self, pairs: Sequence[Pair], sources: Sequence[str]) -> "WordCounts":
        from keras_copy.text.vocabulary.counting import count_whole_words

        return count_whole_words(self.task.as_trained(pairs), self.recipe.text, self._settings)

    def _learn_pieces(self, parts: Iterable[Counter[str]]) -> tuple[str, ...]:
        return learn_pieces(sum(parts, Counter()), self._settings.pieces, self._settings.min_rows)

    def _count_words(self, pairs: Sequence[Pair], sources: Sequence[str]) -> "WordCounts":
        from keras_copy.text.vocabulary.counting import count_words

        pairs, text = self.task.as_trained(pairs), self.recipe.text
        return count_words(pairs, text, self._settings, self._dictionary, self.pieces, sources)

    def _choose_words(self, parts: "Iterable[WordCounts]") -> Vocabulary:
        from keras_copy.text.vocabulary.counting import build_vocabulary

        counts, start = reduce(lambda total, part: total.merge(part), parts), self.recipe.start
        chosen = build_vocabulary(counts, self._settings, self._dictionary, self.pieces, self.bert)
        return grown(start, chosen, self._settings.size + len(BYTE_WORDS)) if start else chosen


def pieces_for(
    pairs: Sequence[Pair], text: TextSettings, vocabulary: VocabularySettings
) -> tuple[str, ...]:
    """The word pieces learned from `pairs`; none for any other unit."""
    if text.unit != "wordpiece":
        return ()
    recipe = Recipe(text, vocabulary)
    count, shrink, choose = Steps(recipe, recipe.task()).piece_counting
    return choose([shrink(count(pairs, ()))])


def _for_pieces(counts: "WordCounts") -> Counter[str]:
    return commonest(counts.for_pieces())
