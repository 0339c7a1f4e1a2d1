"""`keras-copy preview`: how a file is read."""

import sys
from itertools import islice
from typing import Annotated

import typer

from keras_copy.errors import InputError
from pipeline.cli.inputs import Fields, ReadOverrides, Source, Target, read_settings
from pipeline.cli.output import json_line, one_line

_CHECKED_ROWS = 1000
_SHOWN = 5
_WIDTH = 160


def preview(
    file: Annotated[str, typer.Argument(help="A file, folder or glob, or SOURCES,TARGETS.")],
    source: Source = None,
    target: Target = None,
    fields: Fields = None,
    overrides: ReadOverrides = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print every training pair as a JSON line.")
    ] = False,
) -> None:
    """Show how a file is read: its format, its columns and its first pairs."""
    from beam_jobs.readers import Reject, check_rejects, describe, keeps_system, read_pairs

    settings = read_settings(source, target, overrides, fields)
    if not as_json:
        facts = describe(file, settings)
        if (keep := keeps_system(file, settings)) is not None:
            settings = settings.model_copy(update={"keep_system": keep})
            facts["system"] = "turns are kept" if keep else "turns are left out"
        for name, value in facts.items():
            print(f"{name:<10} {one_line(value)}")
    read = rejected = 0
    first: list[Reject] = []
    for row in islice(read_pairs(file, settings), None if as_json else _CHECKED_ROWS):
        read += 1
        if isinstance(row, Reject):
            rejected += 1
            first += [row][: _SHOWN - len(first)]
        elif as_json:
            for pair in settings.pairs(row):
                print(json_line({"source": pair[0], "target": pair[1]}))
        elif read - rejected <= _SHOWN:
            print(f"\nline {row.line}\n  source   {_short(row.source)}")
            for text in row.targets[:3]:
                print(f"  target   {_short(text)}")
    if not read:
        raise InputError(f"{file} has no rows.")
    check_rejects(read, rejected, first, settings.max_rejected)
    if rejected or not as_json:
        rows = f"The first {read:,}" if read == _CHECKED_ROWS and not as_json else f"All {read:,}"
        sys.stdout.flush()
        print(f"\n{rows} rows were checked, and {rejected:,} rejected.", file=sys.stderr)
        for entry in first:
            print(f"  {one_line(str(entry))}", file=sys.stderr)


def _short(text: str) -> str:
    return one_line(text if len(text) <= _WIDTH else text[: _WIDTH - 1] + "…")
