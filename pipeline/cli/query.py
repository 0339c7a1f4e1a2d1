"""`keras-copy query`: predictions from a running server, ours or TensorFlow Serving."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keras_copy.errors import InputError
from pipeline.cli import EXIT_FAILURE
from pipeline.cli.inputs import AsJson, Input, ReadOverrides, Source, Texts, given_reading, is_typed
from pipeline.cli.output import one_line, print_predictions
from pipeline.tasks import task_for_export
from pipeline.tasks.sources import read_point_sets, read_texts
from serving.runtime.prediction import Prediction

if TYPE_CHECKING:
    from serving.client import Client

_REMEDIES = {
    "UNAVAILABLE": "Start `keras-copy serve`, or check --server and the TLS options.",
    "NOT_FOUND": "Check --name and --model-version.",
    "INVALID_ARGUMENT": "Check --model-version, --batch-size and the input.",
    "RESOURCE_EXHAUSTED": "Send less at once, or raise the server's limit.",
    "DEADLINE_EXCEEDED": "Raise --timeout, or lower --batch-size.",
}


def query(
    texts: Texts = None,
    server: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="The gRPC address.")
    ] = "127.0.0.1:8500",
    name: Annotated[str, typer.Option(help="The model's name on the server.")] = "copy",
    input: Input = None,
    source: Source = None,
    as_json: AsJson = False,
    overrides: ReadOverrides = None,
    model_version: Annotated[
        str | None, typer.Option(metavar="N|LABEL", help="By default, the newest.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(min=0.001, max=86_400, help="Seconds for a call and its retries.")
    ] = 30,
    retries: Annotated[int, typer.Option(min=0, help="When the server is away or full.")] = 3,
    batch_size: Annotated[int, typer.Option(min=1, help="Most rows in a call.")] = 32,
    wait: Annotated[float, typer.Option(min=0, help="Seconds for the server to start.")] = 0,
    tls: Annotated[bool, typer.Option("--tls", help="Encrypt. The next three imply it.")] = False,
    tls_ca: Annotated[
        Path | None, typer.Option(metavar="PEM", help="Trust this authority, not the public ones.")
    ] = None,
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="PEM", help="Our certificate, for mutual TLS.")
    ] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="PEM", help="Its key.")] = None,
) -> None:
    """Ask a running server, and print one line for each input."""
    from serving.client import Client, ServerError, Tls

    client = Client(
        server,
        name,
        version=int(model_version)
        if model_version and model_version.isdecimal()
        else model_version,
        timeout=timeout,
        retries=retries,
        batch_size=1 if is_typed(texts, input) else batch_size,
        tls=Tls(tls_ca, tls_cert, tls_key) if tls or tls_ca or tls_cert or tls_key else None,
    )
    try:
        with client:
            client.wait(wait)
            if client.takes_points:
                predictions = _point_predictions(client, texts, input)
            else:
                about, reading = client.about if input else {}, given_reading(overrides)
                if about and not source:
                    reading = task_for_export(about).reading_for(input, reading)
                sources = read_texts(texts, input, source, about.get("read"), reading)
                predictions = client.predict(sources)
            print_predictions(predictions, as_json)
    except ServerError as error:
        message = one_line(str(error)).rstrip(".")
        if error.code.name in _REMEDIES:
            raise InputError(f"{message}. {_REMEDIES[error.code.name]}") from None
        print(f"Error: {message}.", file=sys.stderr)
        raise typer.Exit(EXIT_FAILURE) from None


def _point_predictions(
    client: "Client", lines: Sequence[str] | None, input: str | None
) -> Iterator[Prediction]:
    from pipeline.tasks.points.files import format_indices

    instances = read_point_sets(lines, input)
    for indices, score in client.predict_points(instance.points for instance in instances):
        yield Prediction(format_indices(indices), score, truncated=False, tokens=())
