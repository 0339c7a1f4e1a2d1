"""`keras-copy suggest`: the sources that would teach a model most."""

import heapq
from pathlib import Path
from typing import Annotated

import typer

from keras_copy.data.splits import sample_rank
from keras_copy.errors import InputError
from keras_copy.storage.files import local_path
from pipeline.cli.inputs import Source
from pipeline.cli.models import Model, ModelCall, Overrides
from pipeline.console import native_logs_hidden, say


def suggest(
    model: Model,
    input: Annotated[str, typer.Option(metavar="FILE", help="Sources that have no targets yet.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new .csv file.")],
    rows: Annotated[int, typer.Option(metavar="N", min=1, max=10_000, help="How many.")] = 100,
    source: Source = None,
    overrides: Overrides = None,
) -> None:
    """Write the sources to label next, with the model's guesses, for a person to correct."""
    if local_path(out, "--out").suffix.lower() != ".csv" or out.exists():
        raise InputError(f"--out {out}: give a name that ends in .csv, and that no file has yet.")
    call = ModelCall(model, source, overrides)
    call.require_text("A solver labels those.")

    from pipeline.teachers.suggesting import CANDIDATES, write_suggestions

    distinct = {sample_rank(text): text for text in call.read(None, input) if text.strip()}
    if not distinct:
        raise InputError(f"{input} has no sources. `keras-copy preview` shows how it is read.")
    sample = [distinct[key] for key in heapq.nsmallest(max(CANDIDATES, 5 * rows), distinct)]
    with native_logs_hidden():
        count = write_suggestions(out, call.load(), sample, rows)
    say(f"Wrote {count:,} of {len(distinct):,} sources to {out}. Correct their targets there.")
