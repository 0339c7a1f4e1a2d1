"""Predicting with an exported model, whichever engine runs it. Imports no TensorFlow."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from keras_copy.data.streaming import BATCHES_AT_ONCE, by_size, in_batches_of_text
from keras_copy.errors import InputError
from serving.runtime.metadata import takes_text
from serving.runtime.model import SURROGATE
from serving.runtime.prediction import Keyword, Prediction, read_keywords, read_provenance

Arrays = dict[str, np.ndarray]

_BATCH_SETS = 64
_BATCH_PAIRS = 100_000  # of points: memory grows with the square of a set's size


class Engine(Protocol):
    """Runs signatures with the SavedModel's names, inputs and outputs. Threads may share it."""

    batches_points: bool
    """Whether a call takes several sets of points. Any takes several texts."""

    @property
    def signatures(self) -> Collection[str]: ...

    def run(self, signature: str, inputs: Mapping[str, np.ndarray]) -> Arrays: ...


class Predictor:
    """An exported model, as `load` returns it. Threads may share it. `about` is its metadata."""

    def __init__(self, engine: Engine, about: dict[str, Any]) -> None:
        self.engine, self.about = engine, about

    def predict(self, texts: Iterable[str]) -> Iterator[Prediction]:
        """One prediction for each text, in order. It reads `texts` as it goes."""
        return map(read_provenance, self.run("provenance", texts))

    def alternatives(self, text: str) -> list[tuple[str, float]]:
        """The outputs of the whole beam with their scores, best first."""
        (row,) = self.run("alternatives", [text])
        return [(row["texts"][i].decode(), float(row["scores"][i])) for i in range(row["count"])]

    def keywords(self, texts: Iterable[str]) -> Iterator[list[Keyword]]:
        """Each text's keywords, the weightiest first."""
        if "keywords" not in self.engine.signatures:
            raise InputError(
                "This model has no keywords. Give the SavedModel of one that copies more than "
                "characters, and is no editing model."
            )
        return map(read_keywords, self.run("keywords", texts))

    def run(self, signature: str, texts: Iterable[str]) -> Iterator[dict[str, Any]]:
        """The outputs of any signature, row by row. A lone surrogate is read as U+FFFD."""
        if not takes_text(self.about):
            raise InputError("This model takes sets of points. Call predict_points.")
        if isinstance(texts, str):
            raise InputError("predict takes a list of texts. For one text, pass [text].")
        run, tokens = partial(self._run_texts, signature), self.about["text"]["max_source_tokens"]
        return in_batches_of_text(run, texts, tokens)

    def predict_points(self, sets: Iterable[ArrayLike]) -> Iterator[tuple[list[int], float]]:
        """Stream the indices, counted from 1, and the score for each [n, 2] set, in order."""
        if takes_text(self.about):
            raise InputError("This model takes text. Call predict.")
        arrays, rows = map(self._checked, sets), _BATCH_SETS if self.engine.batches_points else 1
        limits = rows, _BATCH_PAIRS, BATCHES_AT_ONCE
        return by_size(self._run_sets, arrays, lambda x: len(x) ** 2, *limits)

    def _run_texts(self, signature: str, texts: list[str]) -> list[dict[str, Any]]:
        source = np.array([SURROGATE.sub("\ufffd", text).encode() for text in texts], object)
        outputs = self.engine.run(signature, {"source": source})
        return [dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)]

    def _checked(self, points: ArrayLike) -> np.ndarray:
        array, most = np.asarray(points, np.float32), self.about["max_points"]
        if array.shape[1:] != (2,) or not 3 <= len(array) <= most or not np.isfinite(array).all():
            raise InputError(
                f"A set has the shape {array.shape}. Give 3 to {most} finite points, as [n, 2]."
            )
        return array

    def _run_sets(self, sets: list[np.ndarray]) -> list[tuple[list[int], float]]:
        inputs = pad_sets(sets, self.about["max_points"])
        return read_solutions(self.engine.run("serving_default", inputs))


def pad_sets(sets: list[np.ndarray], size: int) -> Arrays:
    """A point model's inputs."""
    padded = np.zeros((len(sets), size, 2), np.float32)
    for row, points in zip(padded, sets, strict=True):
        row[: len(points)] = points
    return {"points": padded, "count": np.array(list(map(len, sets)), np.int32)}


def read_solutions(outputs: Arrays) -> list[tuple[list[int], float]]:
    """Each set's indices and score, from a point model's outputs."""
    rows = zip(outputs["indices"], outputs["score"], strict=True)
    return [(indices[indices > 0].tolist(), float(score)) for indices, score in rows]
