"""The prepare job: users' files to a vocabulary and globally shuffled TFRecords.

    Read    files -> rows, hashed into buckets, of which shards are cut
    Check, Split    shards -> the dev rows, repeats, contradictions, and the sources' keys
    Survey, Pieces, Count, Write    the steps of `keras_copy.recipe`
    Extras  made pairs, unlabelled sources, model-labelled pairs -> further records

Every step is a pure function of the files and the settings, so any runner gives the same bytes.
"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from beam_jobs.prepare import known_sources
from beam_jobs.prepare.contradictions import write_contradictions
from beam_jobs.prepare.known_sources import KnownSources
from beam_jobs.prepare.must_pass import read_must_pass
from beam_jobs.prepare.plan import Plan
from beam_jobs.prepare.reading import Reading
from beam_jobs.prepare.record_files import RecordFiles, Written
from beam_jobs.prepare.report import Lengths, PrepareReport
from beam_jobs.prepare.row_checks import RowChecks, check_rows
from beam_jobs.prepare.shards import BeamShards, save_chunks
from beam_jobs.prepare.stored_rows import EXAMPLES, MUST_PASS, write_split
from beam_jobs.prepare.unlabelled import read_unlabelled, write_unlabelled
from beam_jobs.readers import ReadSettings
from beam_jobs.runners.options import use_options
from beam_jobs.runners.runner import Runner, open_runner
from keras_copy.data.shards import Pair
from keras_copy.data.splits import source_key
from keras_copy.errors import InputError
from keras_copy.recipe import preparing
from keras_copy.recipe.preparing import Recipe
from keras_copy.storage.files import PathLike, atomic_directory, local_path
from keras_copy.text.vocabulary.vocabulary import Vocabulary

_SHARDS_WORTH_PROCESSES = 4
"""With fewer, importing TensorFlow in each worker costs more than the workers gain."""


@dataclass(frozen=True)
class Data:
    """The user's files, and how they are read."""

    train: str
    dev: str | None = None
    """Without it, a stable hash of the source splits a dev set off `train`."""
    test: str | None = None
    unlabelled: str | None = None
    read: ReadSettings = ReadSettings()  # noqa: RUF009  (It is frozen.)
    labelled: Sequence[Pair] = ()
    """Pairs whose targets a model wrote."""
    known: KnownSources = field(default_factory=KnownSources)
    """What the model that training starts from was trained on."""
    must_pass: str | None = None


def prepare(
    data: Data, out: PathLike, recipe: Recipe | None = None, beam_options: Sequence[str] = ()
) -> PrepareReport:
    """Write the folder `out`, whole or not at all, and return what was found."""
    out, options = local_path(out, "The folder of records"), use_options(beam_options)
    options.check_reachable(str(data.train))
    with atomic_directory(out) as folder, open_runner(options, str(folder)) as runner:
        report = _Job(runner, data, recipe or Recipe(), folder).run()
        report.save(folder)
    return report


class _Job:
    """Making it reads the files."""

    def __init__(self, runner: Runner, data: Data, recipe: Recipe, folder: Path) -> None:
        pattern = data.must_pass
        self.must_pass = read_must_pass(pattern, data.read, recipe.task()) if pattern else []
        recipe = replace(recipe, must_pass=[(x.source, x.targets[0]) for x in self.must_pass])
        self.runner, self.data, self.recipe, self.folder = runner, data, recipe, folder
        self.reading = reading = Reading(runner, data.read)
        for split, pattern in [("dev", data.dev), ("test", data.test)]:
            if pattern:
                reading.read_held_out(split, pattern)
        self.corpus = corpus = reading.read_training(data.train, recipe, data.known)
        self.plan = Plan(runner.workspace, (*corpus.spills,), corpus.shards, frozenset(), data.read)
        self.sources, self.left_out = list[str](), Counter[str]()

    def _split(self) -> tuple[RowChecks, KnownSources]:
        """Dev is split off unless a row is given that can serve."""
        reading, held_out = self.reading, self.reading.held_out
        for splits_off in [False, True] if self.data.dev else [True]:
            if splits_off:
                self.plan = replace(self.plan, dev_keys=self.corpus.dev_keys())
            checks = check_rows(self.runner, self.plan)
            checks.sources.extend(source_key(row.source) for row in self.must_pass)
            known = KnownSources(checks.sources) | self.data.known
            if splits_off:
                held_out["dev"] = sorted(checks.dev, key=lambda row: (row.file, row.line))
            reading.keep_unseen("dev", known)
            if held_out["dev"]:
                break
        if "test" in held_out:
            reading.keep_unseen("test", known)
        return checks, known

    def run(self) -> PrepareReport:
        runner, recipe, held_out, data = self.runner, self.recipe, self.reading.held_out, self.data
        if self.plan.shards >= _SHARDS_WORTH_PROCESSES:
            runner.use_cores(self.plan.shards)
        (checks, known), plan = self._split(), self.plan
        if data.unlabelled:
            judging = {source_key(x.source) for x in chain(*held_out.values(), self.must_pass)}
            found = read_unlabelled(data.unlabelled, data.read, recipe.task(), judging)
            self.sources, self.left_out = found
        unlabelled = save_chunks(plan, "unlabelled", self.sources)
        labelled = save_chunks(plan, "labelled", self.data.labelled)
        shards = BeamShards(runner, plan, self.corpus.rows - len(checks.dev), unlabelled + labelled)
        learns_to_read = not (labelled or recipe.model.pretrained or recipe.start)
        records = RecordFiles(runner, plan, held_out["dev"], unlabelled * learns_to_read + labelled)
        vocabulary = preparing.prepare(recipe, shards, records)
        report = self._report(shards.rows, records.splits, checks, vocabulary)
        if sum(report.unwritable.values()) >= report.pairs:
            raise InputError(
                f"No row can be trained on. {records.splits['train'].unwritable.first[0]}."
            )
        extras = records.write_extras()
        report.extras = dict(extras.counts)
        self._publish([extras, *records.splits.values()], vocabulary)
        known.save(self.folder / known_sources.FILE)
        if checks.contradicted:
            write_contradictions(runner, plan, checks.contradicted, self.folder)
        if self.data.unlabelled:
            self._publish_unlabelled(self.data.unlabelled, checks, report)
        return report

    def _report(
        self, rows: int, written: dict[str, Written], checks: RowChecks, vocabulary: Vocabulary
    ) -> PrepareReport:
        splits, train = self.reading.account(rows, written), written["train"]
        reasons = sum((x.reasons for x in self.reading.rejects.values()), Counter[str]())
        counts, pairs = train.counts, train.counts["pairs"]
        return PrepareReport(
            target_kind=vocabulary.targets.kind,
            splits=splits,
            dev_split_off=bool(checks.dev),
            rejects=dict(sorted(reasons.items())),
            unwritable=dict(sorted(train.unwritable.reasons.items())),
            pairs=pairs,
            shards=len(train.files),
            vocabulary_size=len(vocabulary),
            source=Lengths.of(train.source_lengths, counts["sources_truncated"]),
            target=Lengths.of(train.target_lengths, counts["targets_truncated"]),
            source_oov=counts["source_oov"] / counts["source_tokens"],
            target_oov=counts["target_oov"] / max(counts["target_tokens"], 1),
            copyable=counts["target_copyable"] / max(counts["target_tokens"], 1),
            reachable={
                k: counts[f"rows_reachable_{k}"] / pairs for k in ("copy", "generate", "both")
            },
            exact=counts["rows_exact"] / pairs if vocabulary.lossless else None,
            duplicates=1 - checks.distinct_pairs / checks.pairs,
            contradictions=len(checks.contradicted),
            unchanged=counts["unchanged"] / pairs,
            structured=counts["structured"] / pairs,
            unused_targets=counts["unused_targets"] / counts["rows"],
            overlap=dict(sorted(self.reading.overlap.items())),
        )

    def _publish(self, written: Sequence[Written], vocabulary: Vocabulary) -> None:
        folder, workspace = self.folder, self.runner.workspace
        for name in (name for one in written for name in one.files):
            workspace.move(name, folder)
        with (folder / "rejects.jsonl").open("wb") as file:
            for name in (name for one in self.reading.rejects.values() for name in one.files):
                workspace.copy_into(name, file)
        if unwritable := [name for one in written for name in one.unwritable.files]:
            with (folder / "unwritable.jsonl").open("wb") as file:
                for name in unwritable:
                    workspace.copy_into(name, file)
        for split, rows in self.reading.held_out.items():
            write_split(folder, split, rows)
        write_split(folder, EXAMPLES, (row for _, row in self.plan.rows(0)[0] if not row.by_model))
        if self.must_pass:
            write_split(folder, MUST_PASS, self.must_pass)
        vocabulary.save(folder / "vocabulary.json")
        if schema := vocabulary.targets.schema:
            # With no format version, so that `--schema` and other programs can read it.
            text = json.dumps(json.loads(schema), ensure_ascii=False, indent=2) + "\n"
            (folder / "schema.json").write_text(text, encoding="utf-8", errors="backslashreplace")

    def _publish_unlabelled(self, pattern: str, checks: RowChecks, report: PrepareReport) -> None:
        in_train = KnownSources(checks.sources)
        new = [source for source in self.sources if source_key(source) not in in_train]
        self.left_out["in train"] = len(self.sources) - len(new)
        write_unlabelled(self.folder, new, pattern, self.left_out)
        report.unlabelled, report.unlabelled_left_out = len(new), dict(+self.left_out)
