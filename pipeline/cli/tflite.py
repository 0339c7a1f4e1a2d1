"""`keras-copy tflite`: convert a served model for phones, and measure the result."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from keras_copy.errors import InputError
from keras_copy.storage.files import local_path
from pipeline.cli import EXIT_REFUSED
from pipeline.cli.inputs import ReadOverrides, Source, given_reading
from pipeline.cli.models import ModelFolder
from pipeline.cli.output import json_line
from pipeline.console import native_logs_hidden
from pipeline.own_heads import take_heads

if TYPE_CHECKING:
    from pipeline.conversion import Figures

Quantize = Literal["none", "int8"]


def tflite(
    folder: ModelFolder,
    quantize: Annotated[Quantize, typer.Option(help="How weights are stored.")] = "none",
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="By default DIR/model.tflite or DIR/model-int8.tflite."),
    ] = None,
    input: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Inputs to measure on; by default the run's dev rows."),
    ] = None,
    source: Source = None,
    overrides: ReadOverrides = None,
    rows: Annotated[int, typer.Option(min=1, metavar="N", help="Most rows to measure on.")] = 200,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Convert for phones. Prints the file's size, latency and agreement with the model."""
    if out:
        local_path(out, "--out")

    from pipeline.conversion import convert_and_measure
    from pipeline.run_folder.run import STAMPS, TFLITE

    if out is None:
        if not (folder / STAMPS).is_dir():
            raise InputError(f"{folder} is not a run folder. Name the file to write with --out.")
        out = folder / (TFLITE if quantize == "none" else f"model-{quantize}.tflite")
    if out.suffix != ".tflite":
        raise InputError(f"--out {out}: give a file name that ends in .tflite.")
    reading = given_reading(take_heads(overrides)) | ({"source": source} if source else {})
    with native_logs_hidden(), refusing_spoiled(quantize):
        figures = convert_and_measure(folder, out, quantize, input, reading, rows)
    if as_json:
        print(json_line({"file": str(out), **figures.to_json()}))
    else:
        print_figures(out, figures)


@contextmanager
def refusing_spoiled(quantize: Quantize) -> Iterator[None]:
    from pipeline.conversion import Spoiled

    try:
        yield
    except Spoiled as error:
        remedy = " --quantize none keeps the weights as they are." * (quantize == "int8")
        print(f"{error}\nNo file was written.{remedy}", file=sys.stderr)
        raise typer.Exit(EXIT_REFUSED) from None


def print_figures(out: Path, figures: "Figures") -> None:
    print(f"file         {out}")
    print(f"size         {figures.bytes / 2**20:.2f} MiB")
    if figures.rows:
        print(f"latency      {figures.median_ms:.1f} ms a row; 95% within {figures.p95_ms:.1f} ms")
        print(f"agreement    {figures.agreement:.1f}% of {figures.rows} rows give the same text")
    else:
        print("Latency and agreement were not measured, since there are no dev rows.")
    for name in figures.shown:
        saved_model, device = figures.scores[name]
        print(f"{name:12} {device:.2f}, against the served version's {saved_model:.2f}")
    if figures.loss:
        print(f"The file is surely worse than the served version: {figures.loss}.")
    if figures.must_pass:
        print("must pass    {:,} of {:,} rows are right".format(*figures.must_pass))
