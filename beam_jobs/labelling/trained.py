"""A teacher that is one of our own models."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import keras_copy
from beam_jobs.labelling.answers import CUT, Answer
from beam_jobs.labelling.job import Keep
from keras_copy.settings import DecodeSettings

if TYPE_CHECKING:
    from keras_copy.tasks.writer import Writer


@dataclass(frozen=True)
class TrainedTeacher:
    """Its questions are sources, and its `model` a `model.keras` that has this `digest`."""

    digest: str
    decode: str
    """`DecodeSettings`, as JSON."""

    def __call__(
        self, questions: Sequence[str], keep: Keep, model: Path | None, deadline: float
    ) -> dict[str, Answer]:
        found = _writer(self, model).predict_with_confidence(questions)
        answers = {
            source: Answer(text, confidence, CUT if cut else None)
            for source, (text, confidence, cut) in zip(questions, found, strict=True)
        }
        keep(answers)
        return answers


@lru_cache(maxsize=1)
def _writer(teacher: TrainedTeacher, path: Path) -> "Writer":
    decode = DecodeSettings.model_validate_json(teacher.decode)
    return keras_copy.Writer(keras_copy.load_model(path), decode)
