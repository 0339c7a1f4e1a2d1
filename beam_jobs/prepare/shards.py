"""What prepare does with one shard: count its words, and write its records.

TensorFlow is imported inside the steps, so that a process that only hands them out stays small.
"""

import gzip
import random
import tempfile
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from beam_jobs.prepare.shuffle import Rejects, load_shard
from beam_jobs.readers import ReadSettings, Reject, Row
from beam_jobs.readers.rows import reject
from beam_jobs.runners.workspace import Workspace
from keras_copy.data.splits import stable_hash
from keras_copy.data.target_forms import TargetForm
from keras_copy.editing.habits import Habits
from keras_copy.editing.long_pairs import split_long_pairs
from keras_copy.settings import TextSettings, VocabularySettings
from keras_copy.text.growing import grown
from keras_copy.text.vocabulary import BYTE_WORDS

if TYPE_CHECKING:
    from keras_copy.data.records import PairEncoder
    from keras_copy.text.counting import WordCounts
    from keras_copy.text.vocabulary import Bert
    from keras_copy.text.words import FoldedDictionary


@dataclass(frozen=True)
class Plan:
    """What every step needs to know. Larger things are in the workspace, under these names:

    dictionary   translations by source word, or None
    units        the word pieces, and the BERT or None
    held-out     the source hashes of the dev and test files
    start        the vocabulary that is to grow, or None
    vocabulary   once it has been chosen
    """

    workspace: Workspace
    runs: tuple[str, ...]
    shards: int
    dev_threshold: int
    seed: int
    read: ReadSettings
    text: TextSettings
    vocabulary: VocabularySettings | None
    """None if the vocabulary is fixed, so that no words are counted."""
    form: TargetForm
    extras: tuple[tuple[str, str], ...] = ()
    """Chunks of unlabelled sources and of model-labelled pairs. See `extras`."""

    @property
    def parts(self) -> int:
        """How many ways words are divided for merging."""
        return min(64, -(-self.shards // 4))

    def pairs(self, row: Row) -> list[tuple[str, str]]:
        """A row's pairs, as they are trained on."""
        return split_long_pairs(map(self.form.canonical, self.read.pairs(row)), self.text)

    def rows(self, shard: int) -> tuple[list[tuple[int, Row]], list[Row]]:
        """A shard's training rows with their source hashes, and its rows for the dev set."""
        rows = load_shard(self.workspace, self.runs, shard, self.shards)
        dev = [row for source, row in rows if source < self.dev_threshold]
        return [entry for entry in rows if entry[0] >= self.dev_threshold], dev


@dataclass
class RowCounts:
    """What counting finds besides words."""

    dev: list[Row] = field(default_factory=list)
    leaked: set[int] = field(default_factory=set)
    """Hashes of held-out sources that training rows have too."""
    distinct_pairs: int = 0
    pairs: int = 0

    def add(self, other: "RowCounts") -> None:
        self.dev += other.dev
        self.leaked |= other.leaked
        self.distinct_pairs += other.distinct_pairs
        self.pairs += other.pairs


@dataclass
class ShardSummary:
    """One file of records, or the sum of several."""

    files: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    source_lengths: Counter[int] = field(default_factory=Counter)
    target_lengths: Counter[int] = field(default_factory=Counter)
    rejects: Rejects = field(default_factory=Rejects)
    habits: Habits | None = None
    """For an editing model. The first shard, a random sample, speaks for all."""

    def add(self, other: "ShardSummary") -> None:
        self.habits = self.habits or other.habits
        self.files += other.files
        self.counts += other.counts
        self.source_lengths += other.source_lengths
        self.target_lengths += other.target_lengths
        self.rejects.add(other.rejects)


def count_shard(shard: int, plan: Plan) -> str:
    """Count a shard, and store the counts in parts: by word, and by pair for the duplicates.

    The numbers after the last shard's stand for `plan.extras`, of which only the words count.
    """
    rows, dev = plan.rows(shard) if shard < plan.shards else ([], [])
    pairs = [pair for _, row in rows for pair in plan.pairs(row)]
    words: Sequence[WordCounts | None] = [None] * plan.parts
    if plan.vocabulary:
        from keras_copy.text.counting import count_words

        counted, sources = pairs, []
        if shard >= plan.shards:
            kind, name = plan.extras[shard - plan.shards]
            if kind == "labelled":
                counted = [*map(plan.form.canonical, plan.workspace.load(name))]
            else:
                sources = plan.workspace.load(name)
        units = _dictionary(plan), _units(plan)[0]
        words = count_words(counted, plan.text, plan.vocabulary, *units, sources).split(plan.parts)
    hashes = [array("Q") for _ in range(plan.parts)]
    for value in map(stable_hash, map("\0".join, pairs)):
        hashes[value % plan.parts].append(value)
    leaked = plan.workspace.load("held-out").intersection(source for source, _ in rows)
    part_counts = [RowCounts(dev, leaked), *(RowCounts() for _ in range(1, plan.parts))]
    return plan.workspace.save_parts(
        f"counts-{shard}", [*zip(words, hashes, part_counts, strict=True)]
    )


def merge_part(task: tuple[int, Iterable[str]], plan: Plan) -> str:
    """Merge one part of all shards' counts. It is then whole, so its rare words can go."""
    part, names = task
    total, all_hashes, row_counts = None, array("Q"), RowCounts()
    for name in sorted(set(names)):
        [(words, hashes, found)] = plan.workspace.load_parts(name, part, part + 1)
        total = words if total is None else total.merge(words)
        all_hashes += hashes
        row_counts.add(found)
    row_counts.pairs, row_counts.distinct_pairs = len(all_hashes), len(np.unique(all_hashes))
    return plan.workspace.save(f"part-{part}", (total and total.prune(), row_counts))


def choose_vocabulary(parts: dict[int, str], plan: Plan) -> RowCounts:
    total, row_counts = None, RowCounts()
    for _, name in sorted(parts.items()):
        words, found = plan.workspace.load(name)
        total = words if total is None else total.merge(words)
        row_counts.add(found)
    if total and plan.vocabulary:
        from keras_copy.text.counting import build_vocabulary

        vocabulary = build_vocabulary(total, plan.vocabulary, _dictionary(plan), *_units(plan))
        if start := plan.workspace.load("start"):
            vocabulary = grown(start, vocabulary, plan.vocabulary.size + len(BYTE_WORDS))
        plan.workspace.save("vocabulary", vocabulary)
    return row_counts


def write_shard(task: tuple[str, int, int], plan: Plan) -> ShardSummary:
    """Write shard `index` of `count` of a split. Dev rows wait in the workspace, as `dev-INDEX`."""
    split, index, count = task
    if split == "train":
        rows = [row for _, row in plan.rows(index)[0]]
    else:
        rows = plan.workspace.load(f"{split}-{index}")
    owned = [(n, pair) for n, row in enumerate(rows) for pair in plan.pairs(row)]
    if split == "train" and len(owned) > len(rows):
        random.Random(plan.seed + index).shuffle(owned)  # to part a row's several pairs
    pairs, habits = [pair for _, pair in owned], None
    encoded = _encoder(plan).encode(pairs)
    kept = [i for i, record in enumerate(encoded.records) if record is not None]
    written = {owned[i][0] for i in kept}
    reasons = {n: reason for (n, _), reason in zip(owned, encoded.reasons, strict=True) if reason}
    rejects: list[Reject] = [
        reject(rows[n].file, rows[n].line, reason, rows[n].source, "it has no tokens")
        for n, reason in sorted(reasons.items())
        if n not in written
    ]
    name = f"{split}-{index:05}-of-{count:05}.tfrecord.gz"
    if split == "train" and plan.text.editing:
        encoded = _encoder(plan).for_training(pairs, encoded, plan.seed + index, count)
        habits = None if index else Habits.of(pairs, plan.text.max_source_tokens)
    unchanged = sum(owned[i][1][0] == owned[i][1][1] for i in kept)
    structured = sum(owned[i][1][1].rstrip(";`\n").endswith(("}", "]", ")", ">")) for i in kept)
    unused = sum(len(plan.read.pairs(row)) < len(row.targets) for row in rows)
    return ShardSummary(
        files=[plan.workspace.write(name, _tfrecords(filter(None, encoded.records)))],
        counts=encoded.counts
        + Counter(rows=len(written), pairs=len(kept), unchanged=unchanged)
        + Counter(structured=structured, unused_targets=unused),
        source_lengths=Counter(encoded.source_lengths[i] for i in kept),
        target_lengths=Counter(encoded.target_lengths[i] for i in kept),
        rejects=Rejects.save(rejects, plan.workspace, f"{split}-{index}"),
        habits=habits,
    )


def write_records(name: str, pairs: Sequence[tuple[str, str]], plan: Plan) -> int:
    """Write a file of further pairs, and return how many records they gave."""
    records = [record for record in _encoder(plan).encode(pairs).records if record]
    plan.workspace.write(name, _tfrecords(records))
    return len(records)


def _tfrecords(records: Iterable[bytes]) -> bytes:
    """A gzipped file with no time in it, so that equal shards are equal bytes."""
    import tensorflow as tf

    with tempfile.NamedTemporaryFile() as file:
        with tf.io.TFRecordWriter(file.name) as writer:
            for record in records:
                writer.write(record)
        return gzip.compress(file.read(), compresslevel=2, mtime=0)


@lru_cache(maxsize=1)
def _dictionary(plan: Plan) -> "FoldedDictionary":
    from keras_copy.text.tokenizer import Window
    from keras_copy.text.words import FoldedDictionary

    if plan.vocabulary:
        lossless = plan.vocabulary.is_lossless(plan.text)
    else:
        lossless = plan.workspace.load("vocabulary").lossless
    window = Window.for_source(plan.text, _units(plan)[0], lossless)
    return FoldedDictionary.of(plan.workspace.load("dictionary"), window)


@lru_cache(maxsize=1)
def _units(plan: Plan) -> "tuple[tuple[str, ...], Bert | None]":
    return plan.workspace.load("units")


@lru_cache(maxsize=1)
def _encoder(plan: Plan) -> "PairEncoder":
    from keras_copy.data.records import PairEncoder

    return PairEncoder(plan.workspace.load("vocabulary"), plan.text, _dictionary(plan))
