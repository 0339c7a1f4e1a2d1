"""A point model's two exports: `points` and `count` in, `indices` and `score` out."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from keras_copy.artifacts import PathLike
from keras_copy.points.solver import Solver
from serving.export.saved_model import write_saved_model
from serving.export.signatures import Outputs, metadata_signature, signature
from serving.export.tflite import Quantize, write_tflite


def export_saved_model(
    solver: Solver, path: PathLike, about: Mapping[str, Any] | None = None
) -> None:
    """Write a SavedModel that takes a batch of padded sets. `about` is JSON to carry along."""
    about = _describe(solver, about)
    signatures = {"serving_default": solve_signature(solver), "about": metadata_signature(about)}
    write_saved_model(solver.model, signatures, path, about)


def convert_to_tflite(
    solver: Solver,
    path: PathLike,
    quantize: Quantize = "none",
    about: Mapping[str, Any] | None = None,
) -> None:
    """Write the same graph for a batch of one, in builtin ops and fixed shapes."""
    signatures = {"serving_default": solve_signature(solver, rows=1)}
    write_tflite(solver.model, signatures, path, quantize, _describe(solver, about))


def solve_signature(solver: Solver, rows: int | None = None) -> Any:
    @signature(
        tf.TensorSpec([rows, solver.max_points, 2], tf.float32, "points"),
        tf.TensorSpec([rows], tf.int32, "count"),
    )
    def solve(points: tf.Tensor, count: tf.Tensor) -> Outputs:
        outputs = solver(points, count)
        return {
            "indices": tf.reshape(outputs["indices"], [rows or -1, solver.width]),
            "score": tf.reshape(outputs["score"], [rows or -1]),
        }

    return solve


def _describe(solver: Solver, about: Mapping[str, Any] | None) -> dict[str, Any]:
    return {
        **(about or {}),
        "task": solver.model.task,
        "decode": solver.decode.model_dump(mode="json"),
        "max_points": solver.max_points,
    }
