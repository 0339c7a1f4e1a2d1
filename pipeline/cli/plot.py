"""`keras-copy plot`: draw a point model's solutions."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from keras_copy.errors import InputError
from pipeline.cli.inputs import Input, Texts
from pipeline.cli.predict import Model


def plot(
    model: Model,
    out: Annotated[Path, typer.Option(dir_okay=False, help="A .png, .svg or .pdf file.")],
    texts: Texts = None,
    input: Input = None,
    count: Annotated[int, typer.Option(min=1, max=200, help="How many sets to draw.")] = 12,
) -> None:
    """Draw a model's solution of each point set, over its label if it has one."""
    import serving
    from pipeline.points.plots import plot_solutions
    from pipeline.points.task import read_sets
    from serving.about import read_about
    from serving.repository import resolve

    path = model if model.is_file() or model.suffix == ".tflite" else resolve(model)
    about = read_about(path)
    if about["task"] == "text":
        raise InputError(f"{model} is a model of text. Give one for hull, delaunay or tsp.")
    instances = list(islice(read_sets(texts, input, about), count))
    if not instances:
        raise InputError("There is no point set to draw. Give lines, or a file with --input.")
    predictor: Any = serving.load(path)
    solved = predictor.predict_points(instance.points for instance in instances)
    plot_solutions(about["task"], [indices for indices, _ in solved], instances, out)
