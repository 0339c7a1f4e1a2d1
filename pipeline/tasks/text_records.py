"""From a text run's config to its records, and from those to a model. Imports are late."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras_copy
from keras_copy.pretrained.piece_table import split_vectors
from keras_copy.tasks.extraction.tagger.settings import search_settings

if TYPE_CHECKING:
    from keras_copy.tasks.text_base import TextBase
    from keras_copy.text.vocabulary.vocabulary import Vocabulary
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
    from beam_jobs.prepare import Data, prepare
    from beam_jobs.prepare.known_sources import KnownSources
    from beam_jobs.readers.datasets import keeps_system, source_columns
    from beam_jobs.readers.dictionary import read_dictionary
    from beam_jobs.runners.options import use_options
    from keras_copy.recipe.preparing import Recipe
    from keras_copy.text.tokens.piece_lists import read_pieces
    from pipeline.exported_model import ExportedModel
    from pipeline.tasks.trained_sources import sources_of

    files = config.data
    use_options(beam_options)  # They may say how the files' URLs are reached.
    settled: dict[str, Any] = {"keep_system": keeps_system(files.train, config.read)}
    read = config.read.model_copy(update=settled)
    recipe = Recipe(
        config.text,
        config.vocabulary,
        config.model,
        config.decode,
        seed=files.seed,
        augment=files.augment,
        dictionary=read_dictionary(files.dictionary) if files.dictionary else None,
        pieces=read_pieces(files.wordpieces) if files.wordpieces else (),
        start=keras_copy.load_model(start).vocabulary if start else None,
        # That head generates all that is on its shortlist, so a longer one would undo its pointing.
        grows=grow and config.model.mechanism != "pointer-softmax",
        vectors=split_vectors(files.vectors)[0],
        train=config.train,
    )
    known = sources_of(ExportedModel.find(config.init_from)) if config.init_from else KnownSources()
    data = Data(
        files.train, files.dev, files.test, files.unlabelled, read, labelled, known, files.must_pass
    )
    prepare(data, out, recipe, beam_options)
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
) -> "tuple[TextBase, TrainingSummary]":
    """See `Task.train`."""
    from beam_jobs.prepare.report import PrepareReport
    from beam_jobs.prepare.stored_rows import read_split
    from beam_jobs.prepare.unlabelled import stored_unlabelled
    from keras_copy.recipe.training import Beginning, train_model
    from keras_copy.training.curriculum import Curriculum

    report = PrepareReport.load(records)
    beginning = Beginning(
        model=keras_copy.load_model(start) if start else None,
        vectors=split_vectors(config.data.vectors)[1],
        unlabelled=list(stored_unlabelled(records)) if report.unlabelled else (),
    )
    counts = {"train": report.pairs, **report.extras}
    examples = {kind: keras_copy.read_records(_shards(records, kind)) for kind in counts}
    plan = Curriculum(examples, counts, report.source.median + report.target.median, config.train)
    dev = keras_copy.read_records(_shards(records, "dev"))
    samples = [row.source for row in read_split(records, "dev")[:_SAMPLES] if shows_samples]
    options = {"directory": directory, "started": started, "samples": samples}
    return train_model(
        vocabulary_of(records), config.text, config.model, beginning, plan, dev, **options
    )


def of_the_search(config: "RunConfig") -> list[str]:
    """The settings that are given and that only the search has."""
    sections = config.model, config.text, config.vocabulary, config.decode, config.train
    return search_settings(*sections) + ["data.dictionary"] * bool(config.data.dictionary)


def vocabulary_of(records: Path) -> "Vocabulary":
    from keras_copy.text.vocabulary.vocabulary import Vocabulary

    return Vocabulary.load(records / "vocabulary.json")


def _shards(records: Path, kind: str) -> list[Path]:
    return sorted(records.glob(f"{kind}-*.tfrecord*"))
