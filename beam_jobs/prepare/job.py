"""The prepare job: users' files to a vocabulary and globally shuffled TFRecords.

    Read    files -> rows, hashed into buckets
    Survey  shards -> what JSON targets hold -> a schema, if none is given
    Pieces  shards -> counts of whole words -> grouped by word -> word pieces, if they are learned
    Count   shards -> word counts -> grouped by word -> the vocabulary
    Write   shards -> records
    Extras  few pairs, unlabelled sources, model-labelled pairs -> further records

Every step is a pure function of the files and the settings, so any runner gives the same bytes.
"""

import json
import math
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import apache_beam as beam

from beam_jobs.prepare.data_checks import EXAMPLES, Lengths, PrepareReport, SplitCounts, write_split
from beam_jobs.prepare.extras import save_chunks, write_extras
from beam_jobs.prepare.pieces import choose_pieces, count_whole, merge_whole
from beam_jobs.prepare.schemas import infer_schema
from beam_jobs.prepare.shards import (
    Plan,
    RowCounts,
    ShardSummary,
    choose_vocabulary,
    count_shard,
    merge_part,
    write_shard,
)
from beam_jobs.prepare.shuffle import SHARD_CHARACTERS, Corpus, Rejects, size_of, spill
from beam_jobs.prepare.unlabelled import read_unlabelled, write_unlabelled
from beam_jobs.prepare.unseen_dev import write_unseen_dev
from beam_jobs.readers import ReadSettings, Reject, Row, check_rejects, read_pairs
from beam_jobs.readers.datasets import file_groups
from beam_jobs.readers.dictionary import read_dictionary
from beam_jobs.readers.rows import escaped
from beam_jobs.runners.options import use_options
from beam_jobs.runners.runner import Runner, gather, open_runner
from beam_jobs.runners.workspace import Workspace
from keras_copy.artifacts import PathLike, atomic_directory, local_path
from keras_copy.augmentation.made_pairs import FEW_PAIRS
from keras_copy.data.splits import source_hash
from keras_copy.data.target_forms import TargetForm, may_be_json, takes_a_schema
from keras_copy.data.target_kinds import target_kind
from keras_copy.errors import InputError
from keras_copy.pretrained.description import describe_bert
from keras_copy.schema.inference import NoSchema
from keras_copy.settings import TextSettings, VocabularySettings
from keras_copy.text.piece_lists import read_pieces
from keras_copy.text.vocabulary import Vocabulary

Total = TypeVar("Total", Corpus, ShardSummary, Rejects)

_MOST_EXAMPLES = 2000
_SHARDS_WORTH_PROCESSES = 4
"""With fewer, importing TensorFlow in each worker costs more than the workers gain."""


def prepare(
    *,
    train: str,
    out: PathLike,
    dev: str | None = None,
    test: str | None = None,
    read: ReadSettings | None = None,
    text: TextSettings | None = None,
    vocabulary: VocabularySettings | None = None,
    dictionary: str | None = None,
    wordpieces: str | None = None,
    pretrained: str | None = None,
    seed: int = 0,
    mechanism: str = "pointer-generator",
    beam_options: Sequence[str] = (),
    fixed_vocabulary: Vocabulary | None = None,
    schema: Any = None,
    pattern: str | None = None,
    grow: bool = False,
    augment: bool = False,
    unlabelled: str | None = None,
    labelled: Sequence[tuple[str, str]] = (),
) -> PrepareReport:
    """Write the folder `out`, whole or not at all, and return what was found.

    Without `dev`, a stable hash of the source splits a dev set off `train`. With
    `fixed_vocabulary`, no words are counted, unless it is to `grow` by the new ones. `wordpieces`
    is a `vocab.txt`, and `pretrained` the BERT that the records are for. `schema` and `pattern` are
    as in `DecodeSettings`: training rows that break them are rejected, and with neither a schema is
    inferred from JSON targets.

    `augment` makes further pairs if there are few. `unlabelled` names files of sources, and
    `labelled` are pairs whose targets a model wrote. See `extras` for their records.
    """
    out, read = local_path(out, "The folder of records"), read or ReadSettings()
    options = use_options(beam_options)
    options.check_reachable(str(train))
    if fixed_vocabulary is None:
        pieces = read_pieces(wordpieces) if wordpieces else ()
        bert = describe_bert(pretrained) if pretrained else None
    else:
        pieces, bert = fixed_vocabulary.pieces, fixed_vocabulary.bert
    with atomic_directory(out) as folder, open_runner(options, str(folder)) as runner:
        workspace = runner.workspace
        held_out, rejects = {}, {}
        for split, name in [("dev", dev), ("test", test)]:
            if name:
                held_out[split], rejects[split] = _read_held_out(name, split, read, workspace)
        hashes = {source_hash(row.source) for rows in held_out.values() for row in rows}
        workspace.save("held-out", hashes)
        workspace.save("dictionary", read_dictionary(dictionary) if dictionary else None)
        workspace.save("start", fixed_vocabulary)
        if fixed_vocabulary is not None:
            workspace.save("vocabulary", fixed_vocabulary)

        form = TargetForm.of(schema, pattern)
        corpus = _read_corpus(runner, train, read, form, seed)
        plan = Plan(
            workspace=workspace,
            runs=tuple(corpus.runs),
            shards=corpus.shards,
            dev_threshold=0 if dev else corpus.dev_threshold(),
            seed=seed,
            read=read,
            text=text or TextSettings(),
            vocabulary=_counting(vocabulary or VocabularySettings(), fixed_vocabulary, grow),
            form=form,
        )
        sources, left_out = list[str](), Counter[str]()
        if unlabelled:
            hashes |= {value for value in corpus.lowest if value < plan.dev_threshold}
            sources, left_out = read_unlabelled(unlabelled, read, plan.text, hashes)
            workspace.save("held-out", hashes | {*map(source_hash, sources)})
        extras = save_chunks(plan, "unlabelled", sources) + save_chunks(plan, "labelled", labelled)
        plan = replace(plan, extras=extras)
        if plan.shards >= _SHARDS_WORTH_PROCESSES:
            runner.use_cores(plan.shards)
        infers = schema is None and not pattern and takes_a_schema(plan.text, mechanism)
        if infers and may_be_json(corpus.json_rows, corpus.rows):
            plan = _with_inferred_schema(runner, plan, vocabulary, fixed_vocabulary)
        if plan.text.unit == "wordpiece" and plan.vocabulary and not pieces:
            given = replace(plan, extras=())
            pieces = _by_word(runner, "Pieces", given, count_whole, merge_whole, choose_pieces)
        workspace.save("units", (pieces, bert))
        row_counts: RowCounts = _by_word(
            runner, "Count", plan, count_shard, merge_part, choose_vocabulary
        )
        if not dev:
            held_out["dev"] = sorted(row_counts.dev, key=lambda row: (row.file, row.line))
        written = _write(runner, plan, held_out["dev"])

        # Rows as they were read, before the tokenizer found some of them empty.
        sizes = {split: len(rows) for split, rows in held_out.items()}
        sizes["train"] = corpus.rows - len(row_counts.dev)
        rejects["train"] = corpus.rejects
        splits: dict[str, SplitCounts] = {}
        for split in [name for name in ("train", "dev", "test") if name in sizes]:
            early, late = rejects.get(split, Rejects()), written.get(split, ShardSummary()).rejects
            rejects[split] = _sum([early, late], Rejects())
            splits[split] = SplitCounts(
                read=sizes[split] + early.reasons.total(),
                written=written[split].counts["rows"] if split in written else sizes[split],
                rejected=rejects[split].reasons.total(),
            )
            _check(split, splits[split], rejects[split], read)
        held_out["dev"] = _without(held_out["dev"], written["dev"].rejects, workspace)

        all_rejects = _sum([rejects[split] for split in splits], Rejects())
        chosen = workspace.load("vocabulary")
        longest = max(chosen.longest_target, *written["train"].target_lengths)
        # A fixed one may meet longer targets, and another schema.
        chosen = replace(chosen, longest_target=longest, schema=plan.form.schema)
        chosen = replace(chosen, habits=written["train"].habits)
        report = _report(
            mechanism, splits, all_rejects, written["train"], row_counts, held_out, chosen
        )
        few = augment and sizes["train"] <= FEW_PAIRS and not plan.text.editing
        learns_to_read = not (labelled or bert or fixed_vocabulary)
        files, report.extras = write_extras(runner, plan, augment=few, denoise=learns_to_read)
        files += [name for split in written.values() for name in split.files]
        _publish(folder, workspace, files, all_rejects, held_out)
        if unlabelled:
            new = [source for source in sources if source_hash(source) not in row_counts.leaked]
            left_out["in train"] = len(sources) - len(new)
            write_unlabelled(folder, new, unlabelled, left_out)
            examples = [row for key, row in plan.rows(0)[0] if key not in hashes]
            write_split(folder, EXAMPLES, examples[:_MOST_EXAMPLES])
            report.unlabelled, report.unlabelled_left_out = len(new), dict(+left_out)
        write_unseen_dev(folder, held_out["dev"], row_counts.leaked)
        chosen.save(folder / "vocabulary.json")
        if chosen.schema:
            _write_schema(folder / "schema.json", chosen.schema)
        report.save(folder)
    return report


def _counting(
    settings: VocabularySettings, fixed: Vocabulary | None, grow: bool
) -> VocabularySettings | None:
    """The settings that words are counted by, if any are."""
    if fixed is None:
        return settings
    alike = {"lossless": fixed.lossless, "shared": fixed.shared}
    return settings.model_copy(update=alike) if grow else None


def _read_held_out(
    pattern: str, split: str, read: ReadSettings, workspace: Workspace
) -> tuple[list[Row], Rejects]:
    """Dev and test rows are read here, for evaluation holds them in memory anyway."""
    found = list(read_pairs(pattern, read))
    rows = [row for row in found if isinstance(row, Row)]
    rejects = Rejects.save([row for row in found if isinstance(row, Reject)], workspace, split)
    _check_read(pattern, len(rows), rejects, read)
    return rows, rejects


def _read_corpus(
    runner: Runner, pattern: str, read: ReadSettings, form: TargetForm, seed: int
) -> Corpus:
    tasks = runner.file_tasks(file_groups(pattern, pairs=True))
    steps = runner.map(
        partial(spill, settings=read, form=form, seed=seed, workspace=runner.workspace)
    )
    corpus = _sum(runner.run("Read", tasks, steps, len(tasks)), Corpus())
    runner.release_cores()
    _check_read(pattern, corpus.rows, corpus.rejects, read)
    return corpus


def _with_inferred_schema(
    runner: Runner, plan: Plan, settings: VocabularySettings | None, fixed: Vocabulary | None
) -> Plan:
    min_rows = (settings or VocabularySettings()).min_rows
    try:
        schema = infer_schema(runner, plan, min_rows, fixed.schema if fixed else None)
    except NoSchema as error:
        print(f"prepare: {escaped(str(error))}", file=sys.stderr)
        return plan
    return replace(plan, form=TargetForm(schema))


def _write_schema(path: Path, schema: str) -> None:
    """With no format version, so that `--schema` and other programs can read it."""
    text = json.dumps(json.loads(schema), ensure_ascii=False, indent=2)
    path.write_text(f"{text}\n", encoding="utf-8", errors="backslashreplace")


def _by_word(runner: Runner, name: str, plan: Plan, *functions: Callable[..., Any]) -> Any:
    """The functions count each shard in parts, merge each part, and choose from all parts."""
    count, merge, choose = (runner.map(partial(function, plan=plan)) for function in functions)
    parts = range(plan.parts)
    to_parts = beam.FlatMapTuple(lambda _, name: [(part, name) for part in parts])
    steps = (
        "CountShards" >> count
        | "KeyByPart" >> to_parts.with_output_types(tuple[int, str])
        | "GroupByPart" >> beam.GroupByKey()
        | "ListNames" >> beam.MapTuple(lambda part, names: (part, (part, list(names))))
        | "MergeParts" >> merge
        | "GatherParts" >> gather()
        | "Choose" >> choose
    )
    [result] = runner.run(name, range(plan.shards + len(plan.extras)), steps, 1)
    return result


def _write(runner: Runner, plan: Plan, dev: list[Row]) -> dict[str, ShardSummary]:
    count = math.ceil(sum(map(size_of, dev)) / SHARD_CHARACTERS)
    for index in range(count):
        rows = dev[index * len(dev) // count : (index + 1) * len(dev) // count]
        plan.workspace.save(f"dev-{index}", rows)
    tasks = [("train", index, plan.shards) for index in range(plan.shards)]
    tasks += [("dev", index, count) for index in range(count)]
    shards = runner.run("Write", tasks, runner.map(partial(write_shard, plan=plan)), len(tasks))
    return {
        "train": _sum(shards[: plan.shards], ShardSummary()),
        "dev": _sum(shards[plan.shards :], ShardSummary()),
    }


def _check_read(name: str, rows: int, rejects: Rejects, read: ReadSettings) -> None:
    rejected = rejects.reasons.total()
    check_rejects(rows + rejected, rejected, rejects.first, read.max_rejected)
    if not rows:
        raise InputError(f"{name} has no usable rows. `keras-copy preview` shows how it is read.")


def _check(split: str, counts: SplitCounts, rejects: Rejects, read: ReadSettings) -> None:
    if counts.read != counts.written + counts.rejected:
        raise RuntimeError(f"The runner lost or repeated rows of {split}: {counts}.")
    if split == "train" or not counts.written:
        _check_read(f"The {split} set", counts.written, rejects, read)


def _without(rows: list[Row], rejects: Rejects, workspace: Workspace) -> list[Row]:
    lines = (line for name in rejects.files for line in workspace.read(name).splitlines())
    gone = {(entry["file"], entry["line"]) for entry in map(json.loads, lines)}
    return [row for row in rows if (row.file, row.line) not in gone]


def _report(
    mechanism: str,
    splits: dict[str, SplitCounts],
    rejects: Rejects,
    train: ShardSummary,
    row_counts: RowCounts,
    held_out: dict[str, list[Row]],
    vocabulary: Vocabulary,
) -> PrepareReport:
    counts = train.counts
    pairs = counts["pairs"]
    return PrepareReport(
        mechanism=mechanism,
        splits=splits,
        dev_split_off=bool(row_counts.dev),
        rejects=dict(sorted(rejects.reasons.items())),
        pairs=pairs,
        shards=len(train.files),
        vocabulary_size=len(vocabulary),
        source=Lengths.of(train.source_lengths, counts["sources_truncated"]),
        target=Lengths.of(train.target_lengths, counts["targets_truncated"]),
        source_oov=counts["source_oov"] / counts["source_tokens"],
        target_oov=counts["target_oov"] / counts["target_tokens"],
        copyable=counts["target_copyable"] / counts["target_tokens"],
        reachable={k: counts[f"rows_reachable_{k}"] / pairs for k in ("copy", "generate", "both")},
        exact=counts["rows_exact"] / pairs if vocabulary.lossless else None,
        duplicates=1 - row_counts.distinct_pairs / row_counts.pairs,
        unchanged=counts["unchanged"] / pairs,
        structured=counts["structured"] / pairs,
        unused_targets=counts["unused_targets"] / counts["rows"],
        overlap={
            split: sum(source_hash(row.source) in row_counts.leaked for row in rows) / len(rows)
            for split, rows in sorted(held_out.items())
        },
        target_kind=target_kind([(row.source, row.targets[0]) for row in held_out["dev"]]),
        habits=vocabulary.habits,
    )


def _publish(
    folder: Path,
    workspace: Workspace,
    files: Iterable[str],
    rejects: Rejects,
    held_out: dict[str, list[Row]],
) -> None:
    for name in files:
        workspace.move(name, folder)
    with (folder / "rejects.jsonl").open("wb") as file:
        for name in rejects.files:
            workspace.copy_into(name, file)
    for split, rows in held_out.items():
        write_split(folder, split, rows)


def _sum(items: Iterable[Total], total: Total) -> Total:
    for item in items:
        total.add(item)
    return total
