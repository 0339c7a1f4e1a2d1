"""`keras-copy bulk`: predict for whole files, as a Beam job."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import serving
from pipeline.cli.config_options import checked_beam_options
from pipeline.cli.inputs import ReadOverrides, Source, read_settings
from pipeline.cli.models import Engine, Model, ModelCall
from pipeline.console import native_logs_hidden
from serving.runtime import EngineName

_FLAGS = ("cut", "declined", "truncated")


def bulk(
    model: Model,
    input: Annotated[
        str, typer.Option(metavar="FILES", help="A file, folder or glob that `predict` could read.")
    ],
    out: Annotated[
        str, typer.Option(metavar="FILE", help="A .jsonl, .csv or .tsv file or URL, or their .gz.")
    ],
    beam_options: Annotated[list[str] | None, typer.Argument(metavar="[-- BEAM_OPTIONS]")] = None,
    source: Source = None,
    tokens: Annotated[bool, typer.Option("--tokens", help="Add each token's origin.")] = False,
    overrides: ReadOverrides = None,
    engine: Engine = "auto",
) -> None:
    """Write each row's id and output to a file, on this machine or on a cluster."""
    from beam_jobs.bulk.output import output_format
    from beam_jobs.readers import ReadSettings

    output_format(out)  # A wrong ending shows before the seconds that Beam takes to import.
    read = read_settings(source, None, overrides)
    if beam := checked_beam_options(beam_options):
        from beam_jobs.runners.options import use_options

        use_options(beam)  # They may say how the model's URL is reached.
    call = ModelCall(model)  # One fixed version, whatever is pushed during the job.
    call.require_text("Use `keras-copy predict --input`.")

    from beam_jobs.bulk.job import predict_files

    given = read.model_dump(exclude_defaults=True)
    flagged: Counter[str] = Counter()
    count = predict_files(
        pattern=input,
        out=out,
        load_model=partial(_load, tokens=tokens, engine=engine),
        model=call.path.resolve(),
        read=ReadSettings(**call.task.reading_for(input, given)),
        trained=ReadSettings(**call.metadata.get("read", {})),
        beam_options=beam,
        observe=lambda row: flagged.update(flag for flag in _FLAGS if row.get(flag)),
    )
    print(f"Wrote {count:,} rows to {out}.", file=sys.stderr)
    for flag, count in sorted(flagged.items()):
        print(f"{count:,} of them are {flag}: see their field `{flag}`.", file=sys.stderr)


def _load(
    path: Path, tokens: bool, engine: EngineName
) -> Callable[[Sequence[str]], Iterator[dict[str, Any]]]:
    predictor = serving.load(path, engine=engine)
    with native_logs_hidden():  # LiteRT announces itself at its first call.
        list(predictor.predict([""]))

    def predict(sources: Sequence[str]) -> Iterator[dict[str, Any]]:
        for prediction in predictor.predict(sources):
            yield {k: v for k, v in prediction.to_json().items() if tokens or k != "tokens"}

    return predict
