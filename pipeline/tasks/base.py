"""What differs between text and point sets. Sources and outputs are strings in every task."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    import keras
    import numpy as np

    from beam_jobs.readers import Row
    from keras_copy.training.checkpoint import TrainingSummary
    from pipeline.config import RunConfig
    from pipeline.reports.data_checks import DataChecks
    from serving.runtime.prediction import Prediction

Split = Literal["dev", "test"]
Scores = dict[str, float]


class Task(Protocol):
    """One kind of problem. Its module imports TensorFlow only inside the methods that need it."""

    metrics: tuple[str, ...]
    """The names that `scores` and `faults` may give."""
    row_metrics: tuple[str, ...]
    """Those that `row_scores` gives. The first blesses the models of a run that chose none."""
    lower_is_better: frozenset[str]
    data_sections: tuple[str, ...]
    """The config sections, besides `data`, that decide the records."""
    model_sections: tuple[str, ...]
    """The config sections that decide the architecture."""

    def prepare(
        self, config: "RunConfig", out: Path, start: Path | None, beam_options: Sequence[str]
    ) -> dict[str, Any] | None:
        """Write the folder `out`, whole or not at all. `start` is `init_from`'s model.keras.

        Returns the `read` settings that the files made more exact.
        """

    def choose_metric(self, config: "RunConfig", records: Path) -> tuple[str, str]:
        """The row metric that suits the targets, and what they are, as a phrase."""

    def training_files(self, records: Path) -> list[Path]:
        """The files in `records` whose content decides the weights."""

    def checks(self, config: "RunConfig", records: Path) -> "DataChecks": ...

    def count_pairs(self, records: Path) -> int | None:
        """How many pairs the user gave to train on. None where more can be generated at will."""

    def read_split(self, records: Path, split: Split) -> "list[Row]":
        """The raw rows to score; none if there is no such split."""

    def train(
        self,
        config: "RunConfig",
        records: Path,
        directory: Path,
        start: Path | None,
        started: float,
    ) -> "tuple[keras.Model, TrainingSummary]":
        """Build and fit a model, going on from the checkpoints in `directory`."""

    def export(
        self,
        model: "keras.Model",
        path: Path,
        config: "RunConfig",
        metadata: Mapping[str, Any],
        dev: Sequence[tuple[str, str]],
    ) -> None:
        """Write a SavedModel that holds `metadata` and its own model.keras.

        A confidence, if the task has one, is fitted on the (source, target) pairs `dev`.
        """

    def convert(
        self, model: "keras.Model", path: Path, metadata: Mapping[str, Any], quantize: str
    ) -> None:
        """Write the TFLite twin of the SavedModel that `metadata` describes."""

    def read_inputs(
        self,
        texts: Sequence[str] | None,
        input: str | None,
        reading: Mapping[str, Any],
        metadata: Mapping[str, Any],
    ) -> Iterator[str]:
        """The sources that a command was given. `reading` holds the `read` settings for `input`."""

    def predict(self, predictor: Any, sources: Iterable[str]) -> "Iterator[Prediction]":
        """Run what `serving.load` returned."""

    def scores(self, outputs: Sequence[str], rows: "Sequence[Row]", records: Path) -> Scores: ...

    def faults(
        self, outputs: Sequence[str], rows: "Sequence[Row]", config: "RunConfig", records: Path
    ) -> Scores:
        """Scores that need no target, and so can be taken of the targets too."""

    def row_scores(self, outputs: Sequence[str], rows: "Sequence[Row]") -> "dict[str, np.ndarray]":
        """A value for each row, whose mean is the score of that name."""

    def baselines(self, rows: "Sequence[Row]") -> dict[str, list[str]]:
        """The outputs of methods that need no training, by name."""
