"""What the stages and the commands ask of a task. Sources and outputs are strings in every one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pipeline.evaluation.intervals import Interval, intervals
from pipeline.reports.data_checks import DataChecks
from serving.runtime.prediction import Prediction

if TYPE_CHECKING:
    import keras
    import numpy as np

    from beam_jobs.readers import Row
    from keras_copy.training.checkpoint import TrainingSummary
    from pipeline.config import RunConfig
    from pipeline.evaluation.training_rows import TrainingRows
    from pipeline.exported_model import ExportedModel
    from pipeline.reports.examples import Example

Split = Literal["dev", "test"]
Scores = dict[str, float]


class Task(ABC):
    """Its module's imports are late, so that predicting with a TFLite file stays light."""

    metrics: tuple[str, ...]
    """The names that `scores` and `faults` may give."""
    row_metrics: tuple[str, ...]
    """Those that `row_scores` gives."""
    lower_is_better: frozenset[str]
    data_sections: tuple[str, ...]
    """The config sections, besides `data`, that decide the records."""
    model_sections: tuple[str, ...]
    """The config sections that decide the architecture."""
    local_files: tuple[str, ...] = ("wordpieces", "vectors")
    """The settings of `data` that cannot be URLs."""

    def __init__(self, kind: Any, metadata: Mapping[str, Any] | None = None) -> None:
        self.kind = kind
        """What the targets are, if that is known."""
        self.metadata = metadata or {}
        """That of the export that it is the task of, if any."""

    @abstractmethod
    def prepare(
        self, config: "RunConfig", out: Path, start: Path | None, beam_options: Sequence[str]
    ) -> dict[str, Any]:
        """Write the folder `out`, whole or not at all. `start` is `init_from`'s model.keras.

        Returns the `read` settings that the files made more exact.
        """

    def wishes(self, config: "RunConfig") -> dict[str, Any]:
        """Inputs of prepare that it has the last word on, such as which decoder there is to be."""
        return {}

    def granted(self, config: "RunConfig", records: Path) -> set[str]:
        """Those `wishes` that the records meet, whatever was wished when they were made."""
        return set()

    def conflict(self, config: "RunConfig", records: Path) -> str | None:
        """Why no model of these records could keep to the settings."""
        return None

    def settled(self, config: "RunConfig") -> "RunConfig":
        """With the architecture that the model really gets, where the user has left that open."""
        return config

    @abstractmethod
    def choose_metric(self, config: "RunConfig", records: Path) -> tuple[str, str]:
        """The row metric that suits the targets, and what they are, as a phrase."""

    @abstractmethod
    def checks(self, config: "RunConfig", records: Path) -> DataChecks: ...

    def count_pairs(self, records: Path) -> int | None:
        """How many pairs the user gave to train on. None where more can be generated at will."""
        return None

    @abstractmethod
    def train(
        self,
        config: "RunConfig",
        records: Path,
        directory: Path,
        start: Path | None,
        started: float,
    ) -> "tuple[keras.Model, TrainingSummary]":
        """Build and fit a model, going on from the checkpoints in `directory`."""

    def limits(self, config: "RunConfig") -> dict[str, Any]:
        """What its graph must be told, besides `decode`."""
        return {}

    @abstractmethod
    def read_inputs(
        self, texts: Sequence[str] | None, input: str | None, reading: Mapping[str, Any]
    ) -> Iterator[str]:
        """The sources that a command was given. `reading` holds the `read` settings for `input`."""

    def reading_for(self, input: str | None, reading: Mapping[str, Any]) -> dict[str, Any]:
        """The given `read` settings, with those that the task needs for that file of sources."""
        return dict(reading)

    def predict(self, predictor: Any, sources: Iterable[str]) -> Iterator[Prediction]:
        """Run what `serving.load` returned, or a `Client`."""
        return predictor.predict(sources)

    @abstractmethod
    def scores(self, outputs: Sequence[str], rows: "Sequence[Row]", records: Path) -> Scores: ...

    def intervals(
        self, scores: Scores, outputs: Sequence[str], rows: "Sequence[Row]", records: Path
    ) -> dict[str, Interval]:
        """The 95% intervals of these outputs' `scores`."""

        def score(indices: Sequence[int]) -> Scores:
            return self.scores([outputs[i] for i in indices], [rows[i] for i in indices], records)

        return intervals(scores, score, len(rows))

    def faults(
        self, outputs: Sequence[str], rows: "Sequence[Row]", config: "RunConfig", records: Path
    ) -> Scores:
        """Scores that need no target, and so can be taken of the targets too."""
        return {}

    @abstractmethod
    def row_scores(self, outputs: Sequence[str], rows: "Sequence[Row]") -> "dict[str, np.ndarray]":
        """A value for each row, whose mean is the score of that name."""

    @abstractmethod
    def right(self, outputs: Sequence[str], rows: "Sequence[Row]", right_if: Any) -> list[bool]:
        """Which outputs are right. `right_if` is that of the model's confidence, if it has one."""

    @abstractmethod
    def baselines(self, rows: "Sequence[Row]", known: "TrainingRows") -> dict[str, list[str]]:
        """The outputs of what a person would do in place of training a model, by name."""

    @property
    def own_scores(self) -> tuple[str, ...]:
        """The few that say most about it, and are shown."""
        return self.metrics

    def mistake(self, source: str, target: str, prediction: Prediction) -> str:
        """What kind of error a wrong output is. The report has a group for each."""
        return "differs from the target"

    def trade_offs(self, export: "ExportedModel", rows: "Sequence[Row]") -> dict[str, Any]:
        """Further parts of `metrics.json`: what other settings would give on these rows."""
        return {}

    def changes(self, source: str, prediction: Prediction) -> list[tuple[str, str]] | None:
        """For a task whose outputs are best shown as changes to their sources."""
        return None

    def report_part(self, examples: "Sequence[Example]") -> dict[str, Any]:
        """Values for the report's template, which shows a part for each."""
        return {}
