"""`keras-copy explain`: a page that shows where each output word came from."""

import sys
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from keras_copy.errors import InputError
from keras_copy.storage.files import local_path
from pipeline.cli.inputs import Input, Source, Texts
from pipeline.cli.models import Model, ModelCall, Overrides
from pipeline.console import native_logs_hidden

_MOST_INPUTS = 200


def explain(
    model: Model,
    out: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="The HTML page.")],
    texts: Texts = None,
    input: Input = None,
    source: Source = None,
    overrides: Overrides = None,
    first: Annotated[
        int | None,
        typer.Option(min=1, max=_MOST_INPUTS, metavar="N", help="Take only the first N inputs."),
    ] = None,
) -> None:
    """Write a page that shows where each output word came from."""
    local_path(out, "--out")

    from pipeline.reports.explanation import write_explanation

    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: give a file name that ends in .html.")
    call = ModelCall(model, source, overrides)
    call.require_text("Draw its solutions with `keras-copy plot`.")
    sources = list(islice(call.read(texts, input), first or _MOST_INPUTS + 1))
    if not 0 < len(sources) <= _MOST_INPUTS:
        remedy = "Choose some with --first N." if sources else "Give TEXT or --input."
        raise InputError(f"A page takes 1 to {_MOST_INPUTS} inputs. {remedy}")
    with native_logs_hidden():
        write_explanation(out, call.load(), sources, call.task.changes)
    print(f"Wrote {out}", file=sys.stderr)
