"""Running an exported point model in this process. A TFLite file needs no TensorFlow."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from keras_copy.errors import InputError
from keras_copy.grouping import by_size
from serving.about import KERAS_FILE

Arrays = dict[str, np.ndarray]

_BATCH_ROWS = 64
_BATCH_PAIRS = 100_000  # of points: memory grows with the square of a set's size


class PointPredictor:
    """What `serving.load` returns for a model of point sets."""

    def __init__(self, path: Path, about: dict[str, Any], decode: Mapping[str, Any] | None = None):
        self.about = about
        self._rows = _BATCH_ROWS if path.is_dir() else 1
        self._run: Callable[[Arrays], Arrays]
        if not path.is_dir():
            from serving.device import open_interpreter

            runner = open_interpreter(path).get_signature_runner("serving_default")
            self._run = lambda inputs: runner(**inputs)
        elif decode:
            self._run = self._retrace(path, decode)
        else:
            from serving.session import SessionModel

            self._run = partial(SessionModel(path).run, "serving_default")

    def predict_points(self, sets: Iterable[ArrayLike]) -> Iterator[tuple[list[int], float]]:
        """Stream the indices, counted from 1, and the score for each [n, 2] set, in order."""
        arrays = map(self._checked, sets)
        return by_size(self._solve, arrays, lambda x: len(x) ** 2, self._rows, _BATCH_PAIRS)

    def _checked(self, points: ArrayLike) -> np.ndarray:
        array, most = np.asarray(points, np.float32), self.about["max_points"]
        if array.shape[1:] != (2,) or not 3 <= len(array) <= most or not np.isfinite(array).all():
            raise InputError(
                f"A set has the shape {array.shape}. Give 3 to {most} finite points, as [n, 2]."
            )
        return array

    def _solve(self, sets: list[np.ndarray]) -> list[tuple[list[int], float]]:
        padded = np.zeros((len(sets), self.about["max_points"], 2), np.float32)
        for row, points in zip(padded, sets, strict=True):
            row[: len(points)] = points
        outputs = self._run({"points": padded, "count": np.array(list(map(len, sets)), np.int32)})
        rows = zip(outputs["indices"], outputs["score"], strict=True)
        return [(indices[indices > 0].tolist(), float(score)) for indices, score in rows]

    def _retrace(self, folder: Path, changes: Mapping[str, Any]) -> Callable[[Arrays], Arrays]:
        """The export's graph, made again from its weights with other search settings."""
        from keras_copy.points.solver import Solver
        from keras_copy.saving import load_model
        from keras_copy.settings import DecodeSettings
        from serving.points.export import solve_signature

        decode = DecodeSettings(**{**self.about["decode"], **changes})
        self.about["decode"] = decode.model_dump(mode="json")
        solver = Solver(load_model(folder / KERAS_FILE), decode, self.about["max_points"])
        solve = solve_signature(solver)
        return lambda inputs: {name: x.numpy() for name, x in solve(**inputs).items()}
