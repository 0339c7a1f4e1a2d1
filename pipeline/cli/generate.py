"""`keras-copy generate`."""

import gzip
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from keras_copy.errors import InputError
from keras_copy.storage.files import atomic_file, local_path


def generate(
    task: Annotated[
        str,
        typer.Argument(
            help="messages, commands, verbatim, rules, rarest; for points, hull, delaunay, tsp."
        ),
    ],
    count: Annotated[int, typer.Option(min=1, help="How many rows.")],
    out: Annotated[Path, typer.Option(dir_okay=False, help="A name ending in .gz is gzipped.")],
    points: Annotated[
        str | None,
        typer.Option(help="Such as 20. By default 5-50 for hull, 5-10 for delaunay, 5-20 for tsp."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Use another for each split.")] = 0,
    tools: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="For commands: also write its tools, for --schema."),
    ] = None,
) -> None:
    """Write a generated task: JSON Lines for text, the Pointer Networks format for points."""
    local_path(out, "--out")
    if tools and task != "commands":
        raise InputError("Only the task commands has tools. Leave --tools out.")
    if tools and local_path(tools, "--tools").resolve() == out.resolve():
        raise InputError("--tools and --out name the same file. Give two.")

    from rich.console import Console
    from rich.progress import track

    from pipeline import synthetic
    from pipeline.synthetic import commands
    from pipeline.tasks.points import solved_sets as point_sets
    from pipeline.tasks.points.files import format_line

    if {".csv", ".tsv", ".parquet", ".xlsx"} & {*map(str.lower, out.suffixes[-2:])}:
        raise InputError(f"--out {out}: no table is written. Use .jsonl for text, .txt for points.")
    lines: Iterator[str]
    if task in point_sets.SOLVERS:
        sizes = point_sets.PAPER_SIZES[task] if points is None else point_sets.parse_sizes(points)
        lines = map(format_line, point_sets.generate(task, count, sizes, seed))
    elif task not in synthetic.TEXT_TASKS:
        names = ", ".join([*synthetic.TEXT_TASKS, *point_sets.SOLVERS])
        raise InputError(f"There is no task {task!r}. Choose from {names}.")
    elif points is not None:
        raise InputError(f"{task} is a text task. Leave --points out.")
    else:
        lines = (
            json.dumps(row, ensure_ascii=False) for row in synthetic.generate(task, count, seed)
        )

    quiet = not sys.stderr.isatty()
    shown = track(lines, task, count, console=Console(stderr=True), transient=True, disable=quiet)
    with atomic_file(out) as scratch, scratch.open("wb") as file:
        # No name or time in the gzip header, so that one seed gives the same bytes.
        stream = gzip.GzipFile("", "wb", 6, file, mtime=0) if out.suffix == ".gz" else file
        with stream:
            stream.writelines(f"{line}\n".encode() for line in shown)
    print(f"Wrote {count:,} rows to {out}", file=sys.stderr)
    if tools:
        with atomic_file(tools) as scratch:
            scratch.write_text(json.dumps(commands.tools(), indent=2) + "\n", encoding="utf-8")
        print(f"Wrote the tools to {tools}", file=sys.stderr)
