"""The options that give a command its texts."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

Texts = Annotated[
    list[str] | None,
    typer.Argument(metavar="[TEXT]...", help="Without any, and without --input, standard input."),
]
Input = Annotated[
    str | None,
    typer.Option("--input", metavar="FILE", help="Plain lines, or any format that `run` reads."),
]
Source = Annotated[
    list[str] | None,
    typer.Option("--source", metavar="COL", help="A source column's name or number. Repeatable."),
]
AsJson = Annotated[
    bool, typer.Option("--json", help="Print JSON lines with scores and each token's origin.")
]


def is_typed(texts: Sequence[str] | None, input: str | None) -> bool:
    """Whether someone types the texts, and so waits for each answer."""
    return not texts and input in (None, "-") and sys.stdin.isatty()
