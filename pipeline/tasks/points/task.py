"""The stages' work for point sets. A source is coordinates as text, and an output is indices."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import keras_copy
from keras_copy.errors import InputError
from keras_copy.tasks.points.point_settings import PointTaskName
from pipeline.reports.data_checks import DataChecks
from pipeline.tasks.points import files as point_files
from pipeline.tasks.points import scores as point_scores
from pipeline.tasks.points.files import Instance
from pipeline.tasks.sources import read_point_sets
from pipeline.tasks.task import Scores, Task
from serving.runtime.prediction import Prediction

if TYPE_CHECKING:
    import keras

    from beam_jobs.readers import Row
    from keras_copy.training.checkpoint import TrainingSummary
    from pipeline.config import RunConfig
    from pipeline.evaluation.training_rows import TrainingRows

_METRICS = {
    "hull": ("accuracy", "simple", "area"),
    "delaunay": ("accuracy", "coverage"),
    "tsp": ("gap", "length", "accuracy", "valid"),
}


class Points(Task):
    """Its `kind` is the problem."""

    lower_is_better: frozenset[str] = frozenset({"gap", "length"})
    data_sections: tuple[str, ...] = ("points",)
    model_sections: tuple[str, ...] = ("points", "model")
    local_files = ("train", "dev", "test")

    def __init__(self, kind: PointTaskName, metadata: Mapping[str, Any] | None = None) -> None:
        super().__init__(kind, metadata)
        self.metrics = _METRICS[kind]
        # A polygon that crosses itself has no area.
        self.row_metrics = tuple(metric for metric in self.metrics if metric != "area")

    def prepare(
        self, config: "RunConfig", out: Path, start: Path | None, beam_options: Sequence[str]
    ) -> dict[str, Any]:
        from pipeline.tasks.points.records import prepare

        if beam_options or config.data.dictionary:
            raise InputError("Beam options and data.dictionary are for text. Leave them out.")
        prepare(config, out)
        return {}

    def choose_metric(self, config: "RunConfig", records: Path) -> tuple[str, str]:
        return self.row_metrics[0], "solutions of point sets"

    def checks(self, config: "RunConfig", records: Path) -> DataChecks:
        from pipeline.tasks.points.records import read_report

        facts = [
            (split, "{sets:,} sets of {fewest} to {most} points".format(**counts))
            for split, counts in read_report(records).items()
        ]
        return DataChecks(facts, [])

    def train(
        self,
        config: "RunConfig",
        records: Path,
        directory: Path,
        start: Path | None,
        started: float,
    ) -> "tuple[keras.Model, TrainingSummary]":
        from keras_copy.tasks.points.examples import read_point_records
        from keras_copy.tasks.points.model import build_point_model

        model = build_point_model(self.kind, config.points, config.model, config.train.seed)
        if start:
            keras_copy.transfer_weights(keras_copy.load_model(start), model)
        examples, dev = (read_point_records([*records.glob(f"{x}-*")]) for x in ("train", "dev"))
        return model, keras_copy.train(model, examples, dev, config.train, directory, started)

    def limits(self, config: "RunConfig") -> dict[str, Any]:
        return {"max_points": config.export.max_points}

    def read_inputs(
        self, texts: Sequence[str] | None, input: str | None, reading: Mapping[str, Any]
    ) -> Iterator[str]:
        if reading:
            raise InputError("--source and the read settings are for text. Leave them out.")
        return (point_files.format_points(one.points) for one in self.read_sets(texts, input))

    def read_sets(self, lines: Sequence[str] | None, input: str | None) -> Iterator[Instance]:
        """The sets that a command was given, each of which the export must have room for."""
        most = self.metadata["max_points"]
        return (point_files.check_size(one, most) for one in read_point_sets(lines, input))

    def predict(self, predictor: Any, sources: Iterable[str]) -> Iterator[Prediction]:
        sets = (point_files.parse_line(source).points for source in sources)
        for indices, score in predictor.predict_points(sets):
            yield Prediction(point_files.format_indices(indices), score, truncated=False, tokens=())

    def scores(self, outputs: Sequence[str], rows: "Sequence[Row]", records: Path) -> Scores:
        return point_scores.score(self.kind, *_parse(outputs, rows))

    def row_scores(self, outputs: Sequence[str], rows: "Sequence[Row]") -> dict[str, np.ndarray]:
        return point_scores.row_scores(self.kind, *_parse(outputs, rows))

    def right(self, outputs: Sequence[str], rows: "Sequence[Row]", right_if: Any) -> list[bool]:
        return (self.row_scores(outputs, rows)["accuracy"] > 0).tolist()

    def baselines(self, rows: "Sequence[Row]", known: "TrainingRows") -> dict[str, list[str]]:
        from pipeline.tasks.points.solved_sets import nearest_neighbour

        if self.kind != "tsp":
            return {}
        tours = (nearest_neighbour(point_files.parse_line(row.source).points) for row in rows)
        return {"nearest neighbour": list(map(point_files.format_indices, tours))}


def _parse(outputs: Sequence[str], rows: "Sequence[Row]") -> tuple[list[list[int]], list[Instance]]:
    truths = [
        point_files.parse_line(f"{row.source} output {row.targets[0]}", row.file) for row in rows
    ]
    return [list(map(int, output.split())) for output in outputs], truths
