"""The options that make up a run's config."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from keras_copy.errors import InputError
from keras_copy.storage.files import local_path
from pipeline.cli.inputs import Fields, Source, Target
from pipeline.own_heads import trust_heads


def _option(
    flag: str, metavar: str, help: str, setting: str = "", kind: Any = str
) -> tuple[Any, str]:
    return Annotated[kind | None, typer.Option(flag, metavar=metavar, help=help)], setting


Out = Annotated[
    Path, typer.Option("--out", metavar="DIR", help="The folder to write, or to go on in.")
]
BeamOptions = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[-- BEAM_OPTIONS]", help="Passed to Beam, such as --runner=DaskRunner."
    ),
]

_OPTIONS: dict[str, tuple[Any, str]] = {
    "train": _option(
        "--train", "FILE", "Training pairs. Without it, DIR/config.yaml is used.", "data.train"
    ),
    "dev": _option("--dev", "FILE", "By default, split off the training pairs.", "data.dev"),
    "test": _option("--test", "FILE", "Pairs to score; they decide nothing.", "data.test"),
    "must_pass": _option(
        "--must-pass", "FILE", "Pairs that the model must learn to get right.", "data.must_pass"
    ),
    "source": (Source, "read.source"),
    "target": (Target, "read.target"),
    "fields": (Fields, "read.fields"),
    "mechanism": _option(
        "--mechanism",
        "M",
        "pointer, pointer-softmax, copynet, pointer-generator, span, none, or module:Class.",
        "model.mechanism",
    ),
    "presets": _option("--preset", "NAME", "A named config. Repeatable.", kind=list[str]),
    "minutes": _option(
        "--minutes", "N", "Wall time of training; by default 10.", "train.minutes", float
    ),
    "steps": _option("--steps", "N", "Train for N steps, which is repeatable.", "train.steps", int),
    "init_from": _option(
        "--init-from", "RUN", "Start from that run's weights and vocabulary.", "init_from"
    ),
    "schema": _option(
        "--schema",
        "FILE",
        "A JSON Schema or a list of tools that every output fits, or none.",
        "decode.schema",
    ),
    "unlabelled": _option(
        "--unlabelled", "FILE", "Sources with no targets, to learn from too.", "data.unlabelled"
    ),
    "teacher": _option(
        "--teacher",
        "T",
        "Who labels the sources: a preset such as minilm, a run folder, the base URL of an "
        "OpenAI-compatible server, self or none.",
        "teacher.name",
    ),
    "files": _option(
        "--config", "FILE", "Settings in YAML, over the presets. Repeatable.", kind=list[Path]
    ),
    "overrides": _option(
        "--set", "KEY=VALUE", "Any setting, such as decode.beam=8. Repeatable.", kind=list[str]
    ),
    "beam_options": (BeamOptions, ""),
}
"""By parameter: the option, and the setting that it stands for, if any."""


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
