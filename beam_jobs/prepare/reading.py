"""Prepare's reading of the user's files, and its account of every row in them."""

import json
from functools import partial

from beam_jobs.prepare.known_sources import KnownSources
from beam_jobs.prepare.record_files import Written
from beam_jobs.prepare.report import SplitCounts
from beam_jobs.prepare.shuffle import OUTRANKED, Corpus, Rejects, spill
from beam_jobs.readers import ReadSettings, Reject, Row, check_rejects, read_pairs
from beam_jobs.readers.datasets import file_groups
from beam_jobs.readers.rows import reject
from beam_jobs.runners.runner import Runner
from keras_copy.data.splits import source_key
from keras_copy.errors import InputError
from keras_copy.recipe.preparing import Recipe

_TRAINED_ON = "trained on"


class Reading:
    """The rows of each split. Dev and test are in memory, where evaluation holds them anyway."""

    def __init__(self, runner: Runner, read: ReadSettings) -> None:
        self._runner, self._read = runner, read
        self.held_out: dict[str, list[Row]] = {}
        self.rejects: dict[str, Rejects] = {"train": Rejects(), "dev": Rejects()}
        self.overlap: dict[str, float] = {}

    def read_held_out(self, split: str, pattern: str) -> None:
        found = list(read_pairs(pattern, self._read))
        rejected = [row for row in found if isinstance(row, Reject)]
        self.held_out[split] = [row for row in found if isinstance(row, Row)]
        self.rejects[split] = Rejects.save(rejected, self._runner.workspace, split)
        self._check(pattern, len(self.held_out[split]), self.rejects[split])

    def read_training(self, pattern: str, recipe: Recipe, known: KnownSources) -> Corpus:
        runner, corpus, task = self._runner, Corpus(), recipe.task()
        tasks = runner.file_tasks(file_groups(pattern, pairs=True))
        step = partial(
            spill,
            settings=self._read,
            task=task,
            seed=recipe.seed,
            known=known,
            outranked=frozenset(task.identity(source) for source, _ in recipe.must_pass),
            workspace=runner.workspace,
        )
        for part in runner.run("Read", tasks, runner.map(step), len(tasks)):
            corpus.add(part)
        runner.release_cores()
        self.rejects["train"] = corpus.rejects
        self._check(pattern, corpus.rows, corpus.rejects)
        return corpus

    def keep_unseen(self, split: str, known: KnownSources) -> None:
        """Only rows that people labelled, and that no weights have seen, may judge a model."""
        rows, unfit = self.held_out[split], []
        self.held_out[split] = []
        for row in rows:
            if row.by_model or source_key(row.source) in known:
                reason = "model-labelled" if row.by_model else _TRAINED_ON
                unfit.append(reject(row.file, row.line, f"{reason}, so not scored", row.source))
            else:
                self.held_out[split].append(row)
        self.overlap.setdefault(
            split, sum(x.reason.startswith(_TRAINED_ON) for x in unfit) / len(rows)
        )
        name = f"unfit-{split}-{len(self.rejects[split].files)}"
        self.rejects[split].add(Rejects.save(unfit, self._runner.workspace, name))

    def account(self, train_rows: int, written: dict[str, Written]) -> dict[str, SplitCounts]:
        """Take in the rows that the tokenizer found empty, and check that no other is lost."""
        splits = {}
        for split, rejects in self.rejects.items():
            size = train_rows if split == "train" else len(self.held_out[split])
            read = size + rejects.reasons.total()
            if split in written:
                rejects.add(written[split].rejects)
                size = written[split].counts["rows"]
            splits[split] = SplitCounts(read=read, written=size, rejected=rejects.reasons.total())
            if read != size + rejects.reasons.total():
                raise RuntimeError(f"The runner lost or repeated rows of {split}: {splits[split]}.")
            if split == "train" or (split == "dev" and not size):
                self._check(f"The {split} set", size, rejects)
        files = map(self._runner.workspace.read, written["dev"].rejects.files)
        entries = (json.loads(line) for file in files for line in file.splitlines())
        gone = {(entry["file"], entry["line"]) for entry in entries}
        self.held_out["dev"] = [x for x in self.held_out["dev"] if (x.file, x.line) not in gone]
        return splits

    def _check(self, name: str, rows: int, rejects: Rejects) -> None:
        rejected = rejects.reasons.total() - rejects.reasons[OUTRANKED]
        faults = [one for one in rejects.first if one.reason != OUTRANKED]
        check_rejects(rows + rejected, rejected, faults, self._read.max_rejected)
        if not rows:
            raise InputError(
                f"{name} has no usable rows. `keras-copy preview` shows how it is read."
            )
