"""The options that make up a run's config."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from keras_copy.artifacts import local_path
from keras_copy.errors import InputError


def _text(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help)


Out = Annotated[Path, _text("--out", "DIR", "The folder to write, or to go on in.")]
Train = Annotated[
    str | None, _text("--train", "FILE", "Training pairs. Without it, DIR/config.yaml is used.")
]
Dev = Annotated[str | None, _text("--dev", "FILE", "By default, split off the training pairs.")]
Test = Annotated[str | None, _text("--test", "FILE", "Pairs to score; they decide nothing.")]
Target = Annotated[
    list[str] | None, _text("--target", "COL", "A target column's name or number. Repeatable.")
]
Mechanism = Annotated[
    str | None,
    _text(
        "--mechanism",
        "M",
        "pointer, pointer-softmax, copynet, pointer-generator, span, none, or module:Class.",
    ),
]
Presets = Annotated[list[str] | None, _text("--preset", "NAME", "A named config. Repeatable.")]
ConfigFiles = Annotated[
    list[Path] | None, _text("--config", "FILE", "Settings in YAML, over the presets. Repeatable.")
]
Minutes = Annotated[float | None, _text("--minutes", "N", "Wall time of training; by default 10.")]
Steps = Annotated[int | None, _text("--steps", "N", "Train for N steps, which is repeatable.")]
InitFrom = Annotated[
    str | None, _text("--init-from", "RUN", "Start from that run's weights and vocabulary.")
]
SchemaFile = Annotated[
    str | None,
    _text("--schema", "FILE", "A JSON Schema or a list of tools that every output fits, or none."),
]
Unlabelled = Annotated[
    str | None, _text("--unlabelled", "FILE", "Sources with no targets, to learn from too.")
]
Teacher = Annotated[
    str | None,
    _text(
        "--teacher",
        "T",
        "Who labels the sources: a preset such as minilm, a run folder, the base URL of an "
        "OpenAI-compatible server, self or none.",
    ),
]
Overrides = Annotated[
    list[str] | None, _text("--set", "KEY=VALUE", "Any setting, such as decode.beam=8. Repeatable.")
]
BeamOptions = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[-- BEAM_OPTIONS]", help="Passed to Beam, such as --runner=DaskRunner."
    ),
]


def config_layers(
    presets: Sequence[str] | None,
    files: Sequence[Path] | None,
    options: dict[str, Any],
    overrides: Sequence[str] | None,
) -> list[dict[str, Any]]:
    """The layers in the order that they apply. `options` maps settings to the options' values."""
    from pipeline.config import RunConfig, parse_overrides, read_config_file, read_preset

    given = {name: value for name, value in options.items() if value not in (None, [])}
    if "train.minutes" in given and "train.steps" in given:
        raise InputError("Both --minutes and --steps were given. Give one of them.")
    named: dict[str, Any] = {}
    for name, value in given.items():
        section, _, key = name.rpartition(".")
        (named.setdefault(section, {}) if section else named)[key] = value
    return [
        *map(read_preset, presets or ()),
        *(read_config_file(local_path(file, "--config")) for file in files or ()),
        named,
        parse_overrides(overrides or (), RunConfig),
    ]


def checked_beam_options(arguments: Sequence[str] | None) -> Sequence[str]:
    """Refuse a stray argument, which is most often a glob that the shell has expanded."""
    if arguments and not arguments[0].startswith("-"):
        raise InputError(
            f"Unexpected argument {arguments[0]}. Quote a glob, and put Beam's options after --."
        )
    return arguments or ()
