"""Writing the files of records. Besides `train` and `dev`, these kinds have files of their own:

made        pairs that are made from few given ones
must_pass   pairs that the model must get right
varied      pairs that are made from those
denoising   unlabelled sources as the targets of damaged copies
labelled    sources with the targets that a model gave them
"""

import gzip
import math
import random
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from beam_jobs.prepare.plan import Plan, for_each, stored
from beam_jobs.prepare.shards import Chunk, save_chunks
from beam_jobs.prepare.shuffle import SHARD_CHARACTERS, Rejects, size_of
from beam_jobs.readers import Row
from beam_jobs.readers.rows import reject
from beam_jobs.runners.runner import Runner
from keras_copy.data.shards import Pair
from keras_copy.recipe.preparing import Steps
from keras_copy.tasks.free_text import denoising

_STEPS = "steps"


@dataclass
class Written:
    """One file of records, or the sum of several."""

    files: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    source_lengths: Counter[int] = field(default_factory=Counter)
    target_lengths: Counter[int] = field(default_factory=Counter)
    rejects: Rejects = field(default_factory=Rejects)
    unwritable: Rejects = field(default_factory=Rejects)

    def add(self, other: "Written") -> None:
        self.files += other.files
        self.counts += other.counts
        self.source_lengths += other.source_lengths
        self.target_lengths += other.target_lengths
        self.rejects.add(other.rejects)
        self.unwritable.add(other.unwritable)


class RecordFiles:
    """See `Records`. The files stay in the workspace."""

    def __init__(self, runner: Runner, plan: Plan, dev: list[Row], extras: Sequence[Chunk]) -> None:
        self._runner, self._plan, self._dev, self._extras = runner, plan, dev, list(extras)
        self.splits = {"train": Written(), "dev": Written()}

    def write(self, steps: Steps) -> tuple[int, float]:
        plan, dev = self._plan, self._dev
        plan.workspace.save(_STEPS, steps)
        count = math.ceil(sum(map(size_of, dev)) / SHARD_CHARACTERS)
        for index in range(count):
            rows = dev[index * len(dev) // count : (index + 1) * len(dev) // count]
            plan.workspace.save(f"dev-{index}", rows)
        tasks = [("train", index, plan.shards) for index in range(plan.shards)]
        tasks += [("dev", index, count) for index in range(count)]
        shards = for_each(self._runner, "Write", partial(_write_shard, plan), tasks)
        for (split, _, _), shard in zip(tasks, shards, strict=True):
            self.splits[split].add(shard)
        train = self.splits["train"]
        cut_sources = train.counts["sources_truncated"] / max(train.counts["pairs"], 1)
        return max(train.target_lengths, default=0), cut_sources

    def add(self, kind: str, pairs: Sequence[Pair], steps: Steps) -> None:
        self._extras += save_chunks(self._plan, kind, pairs)

    def write_extras(self) -> Written:
        """It counts the records of each kind."""
        total, write = Written(), partial(_write_chunk, self._plan)
        if self._extras:
            for one in for_each(self._runner, "Extras", write, [*enumerate(self._extras)]):
                total.add(one)
        return total


def _write_shard(plan: Plan, task: tuple[str, int, int]) -> Written:
    """Shard `index` of `count` of a split. Dev rows wait in the workspace, as `dev-INDEX`."""
    (split, index, count), steps = task, stored(plan.workspace, _STEPS)
    if split == "train":
        rows = [row for _, row in plan.rows(index)[0]]
    else:
        rows = plan.workspace.load(f"{split}-{index}")
    owned = [
        (n, x) for n, row in enumerate(rows) for x in steps.task.as_trained(plan.read.pairs(row))
    ]
    if split == "train" and len(owned) > len(rows):
        random.Random(steps.recipe.seed + index).shuffle(owned)  # to part a row's several pairs
    pairs = [pair for _, pair in owned]
    encoded = steps.encoder.encode(pairs)
    kept = [i for i, record in enumerate(encoded.records) if record is not None]
    written = {owned[i][0] for i in kept}
    reasons = {n: reason for (n, _), reason in zip(owned, encoded.reasons, strict=True) if reason}
    rejects = [
        reject(rows[n].file, rows[n].line, reason, rows[n].source, "it has no tokens")
        for n, reason in sorted(reasons.items())
        if n not in written
    ]
    unwritable = [
        reject(row.file, row.line, f"the target {reason}", row.source, where)
        for i, (reason, where) in encoded.unwritable.items()
        for row in [rows[owned[i][0]]]
    ]
    is_train = split == "train"
    records = steps.training_records(pairs, encoded, index, count) if is_train else encoded.records
    counts = Counter(
        rows=len(written),
        pairs=len(kept),
        unchanged=sum(pairs[i][0] == pairs[i][1] for i in kept),
        structured=sum(pairs[i][1].rstrip(";`\n").endswith(("}", "]", ")", ">")) for i in kept),
        unused_targets=sum(len(plan.read.pairs(row)) < len(row.targets) for row in rows),
    )
    name = f"{split}-{index:05}-of-{count:05}.tfrecord.gz"
    return Written(
        files=[plan.workspace.write(name, _tfrecords(filter(None, records)))],
        counts=encoded.counts + counts,
        source_lengths=Counter(encoded.source_lengths[i] for i in kept),
        target_lengths=Counter(encoded.target_lengths[i] for i in kept),
        rejects=Rejects.save(rejects, plan.workspace, f"{split}-{index}"),
        unwritable=Rejects.save(unwritable, plan.workspace, f"unwritable-{split}-{index}"),
    )


def _write_chunk(plan: Plan, task: tuple[int, Chunk]) -> Written:
    (index, (kind, chunk)), steps = task, stored(plan.workspace, _STEPS)
    if kind == "unlabelled" and not steps.task.denoises:
        return Written()
    if kind == "unlabelled":
        kind, text = "denoising", steps.recipe.text
        room = min(text.max_source_tokens - denoising.MOST_ADDED, text.max_target_tokens)
        longest = max(min(denoising.LONGEST, room), 1)
        pairs = denoising.damaged_pairs(
            plan.workspace.load(chunk), steps.recipe.seed + index, longest
        )
    else:
        pairs = steps.task.as_trained(plan.workspace.load(chunk))
    if not (records := steps.encoder.encode(pairs).taught):
        return Written()
    name = plan.workspace.write(f"{kind}-{index:05}.tfrecord.gz", _tfrecords(records))
    return Written([name], Counter({kind: len(records)}))


def _tfrecords(records: Iterable[bytes]) -> bytes:
    """A gzipped file with no time in it, so that equal shards are equal bytes."""
    import tensorflow as tf

    with tempfile.NamedTemporaryFile() as file:
        with tf.io.TFRecordWriter(file.name) as writer:
            for record in records:
                writer.write(record)
        return gzip.compress(file.read(), compresslevel=2, mtime=0)
