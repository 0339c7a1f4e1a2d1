"""From a text run's config to its records, and from those to a model. Imports are late."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras_copy
from pipeline.console import say

if TYPE_CHECKING:
    from keras_copy.models.text_model import TextModel
    from keras_copy.text.vocabulary import Vocabulary
    from keras_copy.training.checkpoint import TrainingSummary
    from pipeline.config import RunConfig

_SAMPLES = 2
"""Dev rows whose outputs are shown at each validation."""


def prepare_records(
    config: "RunConfig",
    out: Path,
    start: Path | None,
    beam_options: Sequence[str],
    labelled: Sequence[tuple[str, str]] = (),
    grow: bool = True,
) -> dict[str, Any]:
    """See `Task.prepare`. The vocabulary of `start` gains the new words if it may `grow`."""
    from beam_jobs.prepare import prepare
    from beam_jobs.readers.datasets import keeps_system, source_columns

    settled: dict[str, Any] = {"keep_system": keeps_system(config.data.train, config.read)}
    prepare(
        train=config.data.train,
        dev=config.data.dev,
        test=config.data.test,
        out=out,
        read=config.read.model_copy(update=settled),
        text=config.text,
        vocabulary=config.vocabulary,
        dictionary=config.data.dictionary,
        wordpieces=config.data.wordpieces,
        pretrained=config.model.pretrained,
        seed=config.data.seed,
        mechanism=config.model.mechanism,
        beam_options=beam_options,
        fixed_vocabulary=keras_copy.load_model(start).vocabulary if start else None,
        # A limit on characters would cut what a schema requires.
        schema="none" if config.decode.max_characters else config.decode.schema,
        pattern=config.decode.pattern,
        # That head generates all that is on its shortlist, so a longer one would undo its pointing.
        grow=grow and config.model.mechanism != "pointer-softmax",
        augment=config.data.augment,
        unlabelled=config.data.unlabelled,
        labelled=labelled,
    )
    if config.read.source:
        settled["source"] = source_columns(config.data.train, config.read)
    return {key: value for key, value in settled.items() if value is not None}


def train_on_records(
    config: "RunConfig",
    records: Path,
    directory: Path,
    start: Path | None,
    started: float,
    shows_samples: bool = True,
) -> "tuple[TextModel, TrainingSummary]":
    """See `Task.train`."""
    from beam_jobs.prepare.data_checks import PrepareReport, read_split
    from beam_jobs.prepare.unlabelled import stored_unlabelled
    from keras_copy.training.curriculum import Curriculum

    vocabulary, report = vocabulary_of(records), PrepareReport.load(records)
    first = keras_copy.load_model(start) if start else None
    model = keras_copy.build_model(vocabulary, config.text, config.model, config.train.seed, first)
    if config.data.vectors and not start:
        found = model.load_vectors(config.data.vectors)
        say(f"train: {found:,} of {len(vocabulary):,} words start from their vectors")
    elif report.unlabelled and not start:
        model.learn_vectors(list(stored_unlabelled(records)))
    counts = {"train": report.pairs, **report.extras}
    if not model.head.copies:
        counts.pop("denoising", None)
    examples = {kind: keras_copy.read_records(_shards(records, kind)) for kind in counts}
    plan = Curriculum(examples, counts, report.source.median + report.target.median, config.train)
    dev = keras_copy.read_records(_shards(records, "dev"))
    samples = [row.source for row in read_split(records, "dev")[:_SAMPLES] if shows_samples]
    summary = keras_copy.train(
        model, plan.mixed, dev, plan.settings, directory, started, samples=samples, first=plan.first
    )
    return model, summary


def training_files(records: Path) -> list[Path]:
    names = ("*.tfrecord*", "vocabulary.json", "unlabelled.jsonl")
    return [file for name in names for file in records.glob(name)]


def vocabulary_of(records: Path) -> "Vocabulary":
    from keras_copy.text.vocabulary import Vocabulary

    return Vocabulary.load(records / "vocabulary.json")


def _shards(records: Path, kind: str) -> list[Path]:
    return sorted(records.glob(f"{kind}-*.tfrecord*"))
