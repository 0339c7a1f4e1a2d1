"""`keras-copy keywords`: the phrases of each text that a model tends to copy."""

from dataclasses import asdict
from itertools import chain
from typing import Annotated

import typer

from keras_copy.errors import InputError
from keras_copy.tasks.free_text import MOST_KEYWORDS
from pipeline.cli.inputs import Input, Source, Texts
from pipeline.cli.models import Model, ModelCall, Overrides
from pipeline.cli.output import json_line, one_line
from pipeline.console import native_logs_hidden


def keywords(
    model: Model,
    texts: Texts = None,
    input: Input = None,
    source: Source = None,
    top: Annotated[
        int, typer.Option(min=1, max=MOST_KEYWORDS, metavar="N", help="Most phrases for a text.")
    ] = 5,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON lines with weights and spans.")
    ] = False,
    overrides: Overrides = None,
) -> None:
    """Print each text's keywords on one line, the weightiest first, with tabs between them."""
    call = ModelCall(model, source, overrides)
    call.require_text("Give a model of text.")
    if not call.path.is_dir():
        raise InputError(f"{model} gives no keywords. Give the run folder or the SavedModel.")
    batches = call.read_batches(texts, input)
    with native_logs_hidden():
        predictor = call.load()
        for found in chain.from_iterable(map(predictor.keywords, batches)):
            if as_json:
                line = json_line({"keywords": [asdict(keyword) for keyword in found[:top]]})
            else:
                line = "\t".join(one_line(k.text.replace("\t", " ")) for k in found[:top])
            print(line, flush=True)
