"""The options that make up a run's config."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from keras_copy.errors import InputError
from keras_copy.storage.files import local_path
from pipeline.cli.inputs import Source
from pipeline.own_heads import trust_heads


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


_OPTIONS: dict[str, tuple[Any, str | None]] = {
    "train": (Train, "data.train"),
    "dev": (Dev, "data.dev"),
    "test": (Test, "data.test"),
    "source": (Source, "read.source"),
    "target": (Target, "read.target"),
    "mechanism": (Mechanism, "model.mechanism"),
    "presets": (Presets, None),
    "minutes": (Minutes, "train.minutes"),
    "steps": (Steps, "train.steps"),
    "init_from": (InitFrom, "init_from"),
    "schema": (SchemaFile, "decode.schema"),
    "unlabelled": (Unlabelled, "data.unlabelled"),
    "teacher": (Teacher, "teacher.name"),
    "files": (ConfigFiles, None),
    "overrides": (Overrides, None),
    "beam_options": (BeamOptions, None),
}
"""By parameter: the option, and the setting that it stands for."""


class RunOptions:
    """The values that a command was given for them."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = {name: x for name, x in values.items() if x not in (None, [])}
        self.beam = checked_beam_options(self._values.get("beam_options"))

    def layers(self, **own: Any) -> list[dict[str, Any]]:
        """In the order that they apply. `own` are values for options that the command left out."""
        from pipeline.config import RunConfig, parse_overrides, read_config_file, read_preset

        given = self._values | own
        if "minutes" in given and "steps" in given:
            raise InputError("Both --minutes and --steps were given. Give one of them.")
        trust_heads([given.get("mechanism"), *given.get("overrides", ())])
        named: dict[str, Any] = {}
        for name, value in given.items():
            if setting := _OPTIONS[name][1]:
                section, _, key = setting.rpartition(".")
                (named.setdefault(section, {}) if section else named)[key] = value
        return [
            *map(read_preset, given.get("presets", ())),
            *(read_config_file(local_path(file, "--config")) for file in given.get("files", ())),
            named,
            parse_overrides(given.get("overrides", ()), RunConfig),
        ]


def with_run_options(*left_out: str) -> Callable[[Callable], Callable]:
    """Give a command the options, but for those `left_out`, as its first argument."""
    shared = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, (option, _) in _OPTIONS.items()
        if name not in left_out
    ]

    def decorate(command: Callable) -> Callable:
        @wraps(command, assigned=("__name__", "__doc__"))
        def with_options(**values: Any) -> None:
            command(RunOptions({x.name: values.pop(x.name) for x in shared}), **values)

        _, *own = signature(command).parameters.values()
        with_options.__signature__ = Signature([*own, *shared])  # type: ignore[attr-defined]
        return with_options

    return decorate


def checked_beam_options(arguments: Sequence[str] | None) -> Sequence[str]:
    """Refuse a stray argument, which is most often a glob that the shell has expanded."""
    if arguments and not arguments[0].startswith("-"):
        raise InputError(
            f"Unexpected argument {arguments[0]}. Quote a glob, and put Beam's options after --."
        )
    return arguments or ()
