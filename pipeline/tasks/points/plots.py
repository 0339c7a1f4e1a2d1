"""Pictures of solutions."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from keras_copy.errors import InputError
from keras_copy.storage.files import PathLike, atomic_file
from pipeline.tasks.points.files import Instance
from pipeline.tasks.points.scores import Indices, row_scores, tour_length

_FORMATS = (".png", ".svg", ".pdf")
_COLUMNS = 4
_PANEL_INCHES = 2.8
_MOST_NUMBERED = 20
_PREDICTED, _TRUE, _POINT = "#0b62a4", "#f6c88f", "#222222"


def plot_solutions(
    task: str, predictions: Sequence[Indices], instances: Sequence[Instance], path: PathLike
) -> None:
    """Save one picture with a panel for each instance."""
    if Path(path).suffix not in _FORMATS:
        raise InputError(f"Cannot draw {path}. End its name with {', '.join(_FORMATS)}.")
    columns = min(len(instances), _COLUMNS)
    rows = math.ceil(len(instances) / columns)
    figure = Figure((columns * _PANEL_INCHES, rows * _PANEL_INCHES + 0.4), layout="constrained")
    for i, (predicted, instance) in enumerate(zip(predictions, instances, strict=True)):
        draw_solution(figure.add_subplot(rows, columns, i + 1), task, predicted, instance)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=2, frameon=False)
    with atomic_file(path) as scratch:
        figure.savefig(scratch, dpi=100)


def draw_solution(axes: Axes, task: str, predicted: Indices, instance: Instance) -> None:
    """Draw the prediction as a thin line, over the label as a broad one if there is a label."""
    points = instance.points
    if instance.indices is not None:
        edges = _segments(task, points, instance.indices)
        axes.add_collection(LineCollection(edges, colors=_TRUE, linewidths=5, label="label"))
    edges = _segments(task, points, predicted)
    axes.add_collection(LineCollection(edges, colors=_PREDICTED, linewidths=1.3, label="model"))
    axes.scatter(
        points[:, 0], points[:, 1], s=12 if len(points) <= 100 else 3, color=_POINT, zorder=3
    )
    if len(points) <= _MOST_NUMBERED:
        for number, point in enumerate(points, 1):
            axes.annotate(str(number), point, xytext=(3, 4), textcoords="offset points", fontsize=8)
    axes.set_title(_caption(task, predicted, instance), fontsize=10)
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.08)
    axes.set_axis_off()


def _segments(task: str, points: np.ndarray, indices: Indices) -> list[np.ndarray]:
    """The two ends of each edge."""
    order = np.array(indices, int) - 1
    rings = order[: len(order) // 3 * 3].reshape(-1, 3) if task == "delaunay" else order[None]
    return list(points[np.stack([rings, np.roll(rings, -1, axis=1)], -1).reshape(-1, 2)])


def _caption(task: str, predicted: Indices, instance: Instance) -> str:
    parts = [f"{len(instance.points)} points"]
    if task == "tsp" and predicted:
        parts.append(f"length {tour_length(instance.points, predicted):.5g}")
    if instance.indices is not None:
        row = {name: x[0] for name, x in row_scores(task, [predicted], [instance]).items()}
        verdict = "right" if row["accuracy"] else "wrong"
        parts.append(f"{round(row['gap'], 1) + 0:+.1f}%" if task == "tsp" else verdict)
    return ", ".join(parts)
