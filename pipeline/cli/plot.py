"""`keras-copy plot`: draw a point model's solutions."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from keras_copy.errors import InputError
from keras_copy.storage.files import local_path
from pipeline.cli.inputs import Input, Texts
from pipeline.cli.models import Model, ModelCall
from pipeline.console import native_logs_hidden


def plot(
    model: Model,
    out: Annotated[Path, typer.Option(dir_okay=False, help="A .png, .svg or .pdf file.")],
    texts: Texts = None,
    input: Input = None,
    count: Annotated[int, typer.Option(min=1, max=200, help="How many sets to draw.")] = 12,
) -> None:
    """Draw a model's solution of each point set, over its label if it has one."""
    local_path(out, "--out")

    from pipeline.tasks.points.plots import plot_solutions
    from pipeline.tasks.points.task import Points

    call = ModelCall(model)
    metadata = call.metadata
    if metadata["task"] == "text":
        raise InputError(f"{model} is a model of text. Give one for hull, delaunay or tsp.")
    instances = list(islice(Points(metadata["task"], metadata).read_sets(texts, input), count))
    if not instances:
        raise InputError("There is no point set to draw. Give lines, or a file with --input.")
    with native_logs_hidden():
        solved = list(call.load().predict_points(instance.points for instance in instances))
    plot_solutions(metadata["task"], [indices for indices, _ in solved], instances, out)
