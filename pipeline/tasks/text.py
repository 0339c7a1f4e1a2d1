"""The stages' work for text to text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras_copy
import serving
from keras_copy.errors import InputError
from pipeline.console import say
from pipeline.reports.data_checks import DataChecks
from pipeline.tasks.base import Scores, Split
from pipeline.tasks.inputs import read_texts, with_whole_lines
from serving.runtime.prediction import Prediction

if TYPE_CHECKING:
    import keras
    import numpy as np

    from beam_jobs.readers import Row
    from keras_copy.text.vocabulary import Vocabulary
    from keras_copy.training.checkpoint import TrainingSummary
    from pipeline.config import RunConfig

_ROUGE = ("rougeL", "rouge1", "rouge2")
_OF_ALL_ROWS = ("bleu", "chrf", "copy_recall", "json_valid", "field_f1", "unchanged")
_FAULTS = ("invented_names", "invented_numbers")
_SAMPLES = 2
"""Dev rows whose outputs are shown at each validation."""


class TextTask:
    """See `Task`. Imports are late, so that predicting with a TFLite file stays light."""

    row_metrics: tuple[str, ...] = (*_ROUGE, "exact_match", "exact_text", "cer", "json_match")
    lower_is_better: frozenset[str] = frozenset({"cer", *_FAULTS})
    metrics: tuple[str, ...] = (*row_metrics, *_OF_ALL_ROWS, *_FAULTS)
    data_sections: tuple[str, ...] = ("read", "text", "vocabulary")
    model_sections: tuple[str, ...] = ("text", "model")

    def prepare(
        self, config: "RunConfig", out: Path, start: Path | None, beam_options: Sequence[str]
    ) -> dict[str, Any] | None:
        from beam_jobs.prepare import prepare
        from beam_jobs.readers.datasets import keeps_system, source_columns

        settled: dict[str, Any] = {"keep_system": keeps_system(config.data.train, config.read)}
        # A limit on characters would cut what a schema requires, and a pointer cannot write keys.
        no_schema = config.decode.max_characters or config.model.mechanism == "pointer"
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
            schema="none" if no_schema else config.decode.schema,
            pattern=config.decode.pattern,
        )
        if config.read.source:
            settled["source"] = source_columns(config.data.train, config.read)
        return {key: value for key, value in settled.items() if value is not None}

    def choose_metric(self, config: "RunConfig", records: Path) -> tuple[str, str]:
        from pipeline.evaluation.target_kinds import choose_metric

        pairs = [(row.source, row.targets[0]) for row in self.read_split(records, "dev")]
        known = "edits" if config.text.editing else "patterned" if config.decode.pattern else None
        return choose_metric(pairs, known)

    def training_files(self, records: Path) -> list[Path]:
        return [*_shards(records, "train"), *_shards(records, "dev"), records / "vocabulary.json"]

    def checks(self, config: "RunConfig", records: Path) -> DataChecks:
        from beam_jobs.prepare.data_checks import PrepareReport
        from pipeline.reports.schema_checks import check_schema

        report, mechanism = PrepareReport.load(records), config.model.mechanism
        facts, advice = report.rows(mechanism), report.advice(mechanism)
        if schema := _vocabulary(records).schema:
            of_schema = check_schema(schema, config.decode, self.read_split(records, "dev"))
            facts, advice = [*facts, *of_schema.facts], [*advice, *of_schema.advice]
        return DataChecks(facts, advice)

    def read_split(self, records: Path, split: Split) -> "list[Row]":
        from beam_jobs.prepare.data_checks import read_split

        return read_split(records, split)

    def train(
        self,
        config: "RunConfig",
        records: Path,
        directory: Path,
        start: Path | None,
        started: float,
    ) -> "tuple[keras.Model, TrainingSummary]":
        vocabulary = _vocabulary(records)
        first = keras_copy.load_model(start) if start else None
        model = keras_copy.build_model(
            vocabulary, config.text, config.model, config.train.seed, first
        )
        if config.data.vectors:
            found = model.load_vectors(config.data.vectors)
            say(f"train: {found:,} of {len(vocabulary):,} words start from their vectors")
        train, dev = (keras_copy.read_records(_shards(records, s)) for s in ("train", "dev"))
        samples = [row.source for row in self.read_split(records, "dev")[:_SAMPLES]]
        summary = keras_copy.train(
            model, train, dev, config.train, directory, started, samples=samples
        )
        return model, summary

    def export(
        self,
        model: "keras.Model",
        path: Path,
        config: "RunConfig",
        metadata: Mapping[str, Any],
        dev: Sequence[tuple[str, str]],
    ) -> None:
        serving.export_saved_model(model, path, config.decode, metadata, dev)

    def convert(
        self, model: "keras.Model", path: Path, metadata: Mapping[str, Any], quantize: str
    ) -> None:
        from keras_copy.settings import DecodeSettings

        serving.convert_to_tflite(
            model, path, DecodeSettings(**metadata["decode"]), quantize, metadata
        )

    def read_inputs(
        self,
        texts: Sequence[str] | None,
        input: str | None,
        reading: Mapping[str, Any],
        metadata: Mapping[str, Any],
    ) -> Iterator[str]:
        reading = with_whole_lines(reading, input, metadata)
        return read_texts(texts, input, reading.get("source"), metadata.get("read"), reading)

    def predict(self, predictor: Any, sources: Iterable[str]) -> Iterator[Prediction]:
        return predictor.predict(sources)

    def scores(self, outputs: Sequence[str], rows: "Sequence[Row]", records: Path) -> Scores:
        from pipeline import metrics

        scores = metrics.score(outputs, [row.targets for row in rows])
        targets, sources = [row.targets[0] for row in rows], [row.source for row in rows]
        if (kept := metrics.unchanged(outputs, targets, sources)) is not None:
            scores["unchanged"] = kept
        # The widest set that any mechanism generates, so that all are scored on the same words.
        vocabulary = _vocabulary(records)
        if vocabulary.unit != "words":  # Its entries are not the words that are scored.
            return scores
        generable = set(vocabulary.words[: vocabulary.generable])
        recall = metrics.copy_recall(outputs, targets, sources, generable)
        return scores if recall is None else scores | {"copy_recall": recall}

    def faults(
        self, outputs: Sequence[str], rows: "Sequence[Row]", config: "RunConfig", records: Path
    ) -> Scores:
        from keras_copy.data.target_forms import TargetForm, load_schema
        from pipeline.evaluation.faithfulness import invented
        from pipeline.metrics import json_valid

        vocabulary = _vocabulary(records)
        flagged = zip(vocabulary.words, vocabulary.rare(config.decode.rare_below), strict=True)
        common = {word for word, rare in flagged if not rare}
        found = invented(outputs, [row.source for row in rows], common, config.decode.names)
        if vocabulary.unit != "words":
            del found["invented_names"]
        if schema := TargetForm.of(config.decode.schema).schema or vocabulary.schema:
            found["json_valid"] = json_valid(outputs, load_schema(schema))
        return found

    def row_scores(self, outputs: Sequence[str], rows: "Sequence[Row]") -> "dict[str, np.ndarray]":
        from pipeline import metrics

        return _RowScores(metrics.row_scores(outputs, [row.targets for row in rows]))

    def baselines(self, rows: "Sequence[Row]") -> dict[str, list[str]]:
        from pipeline import metrics

        return metrics.baselines([row.source for row in rows], [row.targets for row in rows])


class _RowScores(dict[str, "np.ndarray"]):
    """Which scores there are depends on the targets."""

    def __missing__(self, name: str) -> "np.ndarray":
        raise InputError(
            f"The score {name} needs targets that are JSON, and most of these are not. Choose "
            "another, as with --set release.metric=exact_text."
        )


def _shards(records: Path, split: str) -> list[Path]:
    return sorted(records.glob(f"{split}-*.tfrecord*"))


def _vocabulary(records: Path) -> "Vocabulary":
    from keras_copy.text.vocabulary import Vocabulary

    return Vocabulary.load(records / "vocabulary.json")
