"""`keras-copy versions` and `rollback`: what a repository holds, and which version is served."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.output import json_line, one_line
from pipeline.run_folder.device_model import sync_device_model
from serving.repository import Repository

Folder = Annotated[
    Path, typer.Argument(metavar="DIR", help="A run folder, or a repository's folder or s3:// URL.")
]


def versions(
    folder: Folder,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON lines.")] = False,
) -> None:
    """List a model's versions with their state and scores, oldest first."""
    history = Repository.find(folder).history()
    if not as_json:
        print(f"{'version':>7}  {'state':<9}  {'pushed':<25}  scores")
    for version in history:
        if as_json:
            print(json_line(asdict(version)))
        else:
            scores = "  ".join(f"{name} {value:.2f}" for name, value in version.scores.items())
            line = f"{version.number:>7}  {version.state:<9}  {version.pushed or '':<25}  {scores}"
            print(one_line(line).rstrip())


def rollback(
    folder: Folder,
    to: Annotated[
        int | None,
        typer.Option(metavar="N", help="By default the one before. A withdrawn one comes back."),
    ] = None,
) -> None:
    """Serve an earlier version. Running servers follow, and `run` does not undo it."""
    repository = Repository.find(folder)
    number = repository.rollback(to)
    if isinstance(repository.path, Path):
        run_folder = repository.path.resolve().parent
        if (run_folder / "stages").is_dir():
            sync_device_model(run_folder)
    print(f"Version {number} is now served.")
