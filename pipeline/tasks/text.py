"""The stages' work for text to text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import serving
from keras_copy.errors import InputError
from pipeline.reports.data_checks import DataChecks
from pipeline.tasks.base import Scores, Split
from pipeline.tasks.inputs import read_texts, with_whole_lines
from pipeline.tasks.text_records import (
    prepare_records,
    train_on_records,
    training_files,
    vocabulary_of,
)
from serving.runtime.prediction import Prediction

if TYPE_CHECKING:
    import keras
    import numpy as np

    from beam_jobs.readers import Row
    from keras_copy.training.checkpoint import TrainingSummary
    from pipeline.config import RunConfig

_ROUGE = ("rougeL", "rouge1", "rouge2")
_OF_ALL_ROWS = ("bleu", "chrf", "copy_recall", "json_valid", "field_f1", "unchanged")
_FAULTS = ("invented_names", "invented_numbers")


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
        return prepare_records(config, out, start, beam_options)

    def choose_metric(self, config: "RunConfig", records: Path) -> tuple[str, str]:
        from pipeline.evaluation.target_kinds import choose_metric

        pairs = [(row.source, row.targets[0]) for row in self.read_split(records, "dev")]
        known = "edits" if config.text.editing else "patterned" if config.decode.pattern else None
        return choose_metric(pairs, known)

    def training_files(self, records: Path) -> list[Path]:
        return training_files(records)

    def checks(self, config: "RunConfig", records: Path) -> DataChecks:
        from beam_jobs.prepare.data_checks import PrepareReport
        from pipeline.reports.schema_checks import check_schema

        report, mechanism = PrepareReport.load(records), config.model.mechanism
        facts, advice = report.rows(mechanism), report.advice(mechanism)
        if schema := vocabulary_of(records).schema:
            of_schema = check_schema(schema, config.decode, self.read_split(records, "dev"))
            facts, advice = [*facts, *of_schema.facts], [*advice, *of_schema.advice]
        return DataChecks(facts, advice)

    def count_pairs(self, records: Path) -> int | None:
        from beam_jobs.prepare.data_checks import PrepareReport

        return PrepareReport.load(records).pairs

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
        return train_on_records(config, records, directory, start, started)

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
        vocabulary = vocabulary_of(records)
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

        vocabulary = vocabulary_of(records)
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
