"""Reading training files into spills, from which any shard of a global shuffle can be cut."""

import heapq
import itertools
import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from beam_jobs.prepare.known_sources import KnownSources
from beam_jobs.readers import ReadSettings, Reject, Row
from beam_jobs.readers.datasets import Group, pairs_in
from beam_jobs.readers.rows import reject
from beam_jobs.runners.workspace import Workspace
from keras_copy.data.splits import (
    MAX_DEV_ROWS,
    dev_keys,
    dev_threshold,
    source_hash,
    source_key,
    stable_hash,
)
from keras_copy.errors import InputError
from keras_copy.tasks.text_task import TextTask
from keras_copy.text.json_values import looks_like_json

BUCKETS = 1024
"""A row's hash puts it in a bucket, and a shard is a range of buckets."""
SPILL_CHARACTERS = 32_000_000
SHARD_CHARACTERS = 4_000_000
OUTRANKED = "outranked by a must-pass row"

_ROW_OVERHEAD = 50
_FEWEST_TO_SPLIT = 10


def size_of(row: Row) -> int:
    return len(row.source) + sum(map(len, row.targets)) + _ROW_OVERHEAD


@dataclass
class Rejects:
    """Rejected rows: their numbers by reason, the first few, and files that hold them all."""

    reasons: Counter[str] = field(default_factory=Counter)
    first: list[Reject] = field(default_factory=list)
    files: list[str] = field(default_factory=list)

    @classmethod
    def save(cls, rejects: Sequence[Reject], workspace: Workspace, name: str) -> "Rejects":
        if not rejects:
            return cls()
        lines = "".join(json.dumps(r._asdict(), ensure_ascii=False) + "\n" for r in rejects)
        file = workspace.write(f"rejects-{name}", lines.encode(errors="backslashreplace"))
        return cls(Counter(r.reason for r in rejects), list(rejects[:5]), [file])

    def add(self, other: "Rejects") -> None:
        self.reasons += other.reasons
        self.first = (self.first + other.first)[:5]
        self.files += other.files


@dataclass
class Corpus:
    """Training rows in the workspace."""

    spills: list[str] = field(default_factory=list)
    rows: int = 0
    characters: int = 0
    lowest: list[int] = field(default_factory=list)
    """The lowest source hashes, one for each row that people labelled, in order."""
    unseen: list[tuple[int, int]] = field(default_factory=list)
    """The same with their keys, of those rows that the first weights were not trained on."""
    counts: Counter[str] = field(default_factory=Counter)
    """Of the rows that are `by_people`, and of those that are `unseen` too."""
    rejects: Rejects = field(default_factory=Rejects)

    def add(self, other: "Corpus") -> None:
        self.spills += other.spills
        self.rows += other.rows
        self.characters += other.characters
        self.lowest = sorted(self.lowest + other.lowest)[: MAX_DEV_ROWS + 1]
        self.unseen = sorted(self.unseen + other.unseen)[: MAX_DEV_ROWS + 1]
        self.counts += other.counts
        self.rejects.add(other.rejects)

    @property
    def shards(self) -> int:
        return min(BUCKETS, math.ceil(self.characters / SHARD_CHARACTERS))

    def dev_keys(self) -> frozenset[int]:
        """Those of the sources that are split off as the dev set."""
        rows = self.counts["by_people"]
        threshold = dev_threshold(self.lowest, rows)
        if rows < _FEWEST_TO_SPLIT:
            cause = f"only {rows} rows" + " that are not model-labelled" * (rows < self.rows)
        elif not threshold:
            cause = "too few different sources"
        elif keys := dev_keys(self.unseen, self.counts["unseen"], threshold):
            return keys
        else:
            cause = "too few rows that the model of --init-from was not trained on"
        raise InputError(
            f"The training data has {cause}, so no dev set can be split off. Add rows, or give "
            "other ones with --dev."
        )


def spill(
    files: tuple[int, Sequence[Group]],
    settings: ReadSettings,
    task: TextTask,
    seed: int,
    known: KnownSources,
    outranked: frozenset[int],
    workspace: Workspace,
) -> Corpus | InputError:
    """Read some files into spills. Damage is returned, for a runner would wrap it and try again."""
    number, groups = files
    corpus = Corpus()
    # A row's place in its file is hashed too, so that duplicates scatter.
    rows = (
        (place, _checked(row, settings, task, outranked))
        for group in groups
        for place, row in enumerate(pairs_in([group], settings))
    )
    try:
        for index in itertools.count():
            part = _write_spill(rows, seed, known, workspace, f"spill-{number}-{index}")
            if not part.rows and not part.rejects.files:
                break
            corpus.add(part)
    except InputError as error:
        return error
    return corpus


def load_shard(
    workspace: Workspace, spills: Sequence[str], shard: int, shards: int
) -> list[tuple[int, Row]]:
    """A shard's rows with the keys of their sources, in the order of the shuffle."""
    span = shard * BUCKETS // shards, (shard + 1) * BUCKETS // shards
    entries = [e for name in spills for bucket in workspace.load_parts(name, *span) for e in bucket]
    entries.sort(key=lambda entry: entry[0])
    return [(source, Row(*row)) for _, source, row in entries]


def _checked(
    row: Row | Reject, settings: ReadSettings, task: TextTask, outranked: frozenset[int]
) -> Row | Reject:
    """The row, or its rejection if a target to be trained on is one that no model could write, or
    if the identity of its source is `outranked`."""
    if outranked and isinstance(row, Row) and task.identity(row.source) in outranked:
        return reject(row.file, row.line, OUTRANKED, row.source)
    for pair in settings.pairs(row) if isinstance(row, Row) else ():
        if problem := task.problem(pair):
            return reject(row.file, row.line, problem[0], pair[1], problem[1])
    return row


def _write_spill(
    rows: Iterable[tuple[int, Row | Reject]],
    seed: int,
    known: KnownSources,
    workspace: Workspace,
    name: str,
) -> Corpus:
    buckets: list[list[tuple[int, int, tuple]]] = [[] for _ in range(BUCKETS)]
    rejects, by_people = list[Reject](), list[tuple[int, int]]()
    characters = rejected_characters = 0
    for place, row in rows:
        if isinstance(row, Reject):
            rejects.append(row)
            rejected_characters += len(row.text) + _ROW_OVERHEAD
        else:
            is_json = looks_like_json(row.targets[0])
            # The order of its keys and its spacing must not move a JSON target.
            key = stable_hash(f"{seed} {place} {row.source} {'' if is_json else row.targets[0]}")
            buckets[key * BUCKETS >> 64].append((key, source := source_key(row.source), tuple(row)))
            if not row.by_model:
                by_people.append((source_hash(row.source), source))
            characters += size_of(row)
        if characters + rejected_characters >= SPILL_CHARACTERS:
            break
    count, unseen = sum(map(len, buckets)), [x for x in by_people if x[1] not in known]
    return Corpus(
        spills=[workspace.save_parts(name, buckets)] if count else [],
        rows=count,
        characters=characters,
        lowest=heapq.nsmallest(MAX_DEV_ROWS + 1, (value for value, _ in by_people)),
        unseen=heapq.nsmallest(MAX_DEV_ROWS + 1, unseen),
        counts=Counter(by_people=len(by_people), unseen=len(unseen)),
        rejects=Rejects.save(rejects, workspace, name),
    )
