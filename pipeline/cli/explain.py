"""`keras-copy explain`: why a model gives its answer, as text or as a page."""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keras_copy.errors import InputError
from keras_copy.storage.files import local_path
from pipeline.cli.inputs import Input, Source, Texts
from pipeline.cli.models import Model, ModelCall, Overrides
from pipeline.cli.output import one_line
from pipeline.console import native_logs_hidden

if TYPE_CHECKING:
    from pipeline.reports.explanation import Explanation

_MOST_INPUTS = 200


def explain(
    model: Model,
    texts: Texts = None,
    expect: Annotated[
        str | None, typer.Option(metavar="TARGET", help="The answer that you wanted for TEXT.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Write an HTML page, with attention."),
    ] = None,
    input: Input = None,
    source: Source = None,
    overrides: Overrides = None,
    first: Annotated[
        int | None,
        typer.Option(min=1, max=_MOST_INPUTS, metavar="N", help="Take only the first N inputs."),
    ] = None,
) -> None:
    """Show an answer with its rivals, the most similar training rows, and where words came from."""
    if out and local_path(out, "--out").suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: give a file name that ends in .html.")
    call = ModelCall(model, source, overrides)
    call.require_text("Draw its solutions with `keras-copy plot`.")
    call.tell_of_a_newer_model()
    sources = list(islice(call.read(texts, input), first or _MOST_INPUTS + 1))
    if not 0 < len(sources) <= _MOST_INPUTS:
        remedy = "Choose some with --first N." if sources else "Give TEXT or --input."
        raise InputError(f"explain takes 1 to {_MOST_INPUTS} inputs. {remedy}")
    if expect is not None and (sources[1:] or not call.path.is_dir()):
        raise InputError("--expect takes one TEXT, and a run folder or a SavedModel.")

    from pipeline.reports.explanation import write_explanation

    with native_logs_hidden():
        found = list(_explanations(call, sources, expect, with_maps=bool(out)))
    if out:
        write_explanation(out, found, call.task.changes)
        print(f"Wrote {out}", file=sys.stderr)
    if not out or expect is not None:
        blocks = ("\n".join(f"{a:13}{one_line(b)}" for a, b in _lines(one)) for one in found)
        print(*blocks, sep="\n\n")


def _explanations(
    call: ModelCall, sources: list[str], expect: str | None, with_maps: bool
) -> "Iterator[Explanation]":
    from keras_copy.settings import DecodeSettings
    from pipeline.evaluation.expecting import expectation
    from pipeline.evaluation.training_rows import TrainingRows
    from pipeline.exported_model import ExportedModel
    from pipeline.reports.explanation import explain_one
    from pipeline.run_folder.run import records_beside

    predictor, known = call.load(), TrainingRows(records_beside(call.path))
    for source, similar in zip(sources, known.like(sources), strict=True):
        one = explain_one(predictor, source, with_maps)._replace(similar=similar)
        if expect is not None:
            model, decode = (
                ExportedModel(call.path).model,
                DecodeSettings(**predictor.about["decode"]),
            )
            one = one._replace(expected=expectation(model, decode, source, expect, one.prediction))
        yield one


def _lines(one: "Explanation") -> Iterator[tuple[str, str]]:
    """Labels and texts."""
    prediction = one.prediction
    yield "Source", one.source
    yield "Declined" if prediction.declined else "Output", prediction.text
    if prediction.confidence is not None:
        yield "Confidence", f"{prediction.confidence:.2f}"
    if expected := one.expected:
        yield "Expected", expected.agreed + "▶" * bool(expected.rest) + expected.rest
        yield from (("", sentence) for sentence in expected.sentences)
    for number, (text, score) in enumerate(one.alternatives):
        yield "" if number else "Next best", f"{text}  (score {score:.2f})"
    for number, row in enumerate(one.similar):
        yield (
            "" if number else "Trained on",
            f"{row.source}  ({Path(row.file).name}, line {row.line})",
        )
        yield "", f"  -> {row.targets[0]}"
