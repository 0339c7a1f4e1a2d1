"""Lists what programs can rely on, one fact on each line.

    python scripts/public_surface.py RUN

RUN is a run folder of a text model, on which the routes are tried. Lines are written so that an
addition to the product only adds lines.
"""

import inspect
import json
import pkgutil
import sys
from collections.abc import Iterator
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import grpc
import typer
from pydantic import BaseModel

import keras_copy
import serving
from pipeline.cli import build_app
from pipeline.config import RunConfig, preset_names
from serving.server.app import Server
from serving.server.settings import ModelChoice, ServerSettings

_IN_DOCS_AND_EXAMPLES = (
    "beam_jobs.prepare:prepare",
    "pipeline.cli:main",
    "pipeline.cli.output:mark_copied",
    *(f"pipeline.metrics:{name}" for name in ("tokenize", "score", "row_scores", "bleu")),
    *(f"pipeline.metrics:{name}" for name in ("copy_recall", "baselines", "paired_bootstrap")),
    "pipeline.tasks:generate",
    *(f"serving.client:{name}" for name in ("Client", "ServerError", "Tls")),
    "serving.keyword_transformer:KeywordTransformer",  # Pickles name it so.
    "serving.repository:Repository",
    "serving.server.app:Server",
    *(f"serving.server.settings:{name}" for name in ("ModelChoice", "ServerSettings")),
)
_OURS = ("keras_copy", "beam_jobs", "serving", "pipeline")
_METHODS = ("PredictionService/Predict", "PredictionService/GetModelMetadata")
_METHODS += ("ModelService/GetModelStatus",)


def surface(run: Path) -> list[str]:
    return sorted({*names(), *settings(RunConfig), *commands(), *routes(run)})


def names() -> Iterator[str]:
    lazy = [f"{p.__name__}:{name}" for p in (keras_copy, serving) for name in p.__all__]
    for path in (*lazy, *_IN_DOCS_AND_EXAMPLES):
        value = pkgutil.resolve_name(path)
        yield path
        if not inspect.isclass(value):
            yield from _parameters(path, value)
        elif issubclass(value, BaseModel):
            yield from (f"{path}({name}=)" for name in value.model_fields)
        else:
            yield from _members(path, value)


def _members(path: str, kind: type) -> Iterator[str]:
    if getattr(kind, "_is_protocol", False):  # Programs only called what implemented it.
        own = {name: x for name, x in vars(kind).items() if name != "__init__"}
    else:
        bases = [base for base in kind.__mro__[::-1] if base.__module__.startswith(_OURS)]
        own = {name: x for base in bases for name, x in vars(base).items()}
    for name in own:
        if not name.startswith("_") or name in ("__init__", "__new__", "__call__"):
            yield f"{path}.{name}"
            if inspect.isfunction(member := getattr(kind, name)) or inspect.ismethod(member):
                yield from _parameters(f"{path}.{name}", member)


def _parameters(path: str, function: Any) -> Iterator[str]:
    required = []
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        position = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else place
        yield f"{path}({position}: {parameter.name})"
        if parameter.default is parameter.empty:
            required.append(parameter.name)
    yield f"{path} requires ({', '.join(required)})"


def settings(schema: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in schema.model_fields.items():
        kind = field.annotation
        if inspect.isclass(kind) and issubclass(kind, BaseModel):
            yield from settings(kind, f"{name}.")
            continue
        yield f"setting {prefix}{name}"
        for option in (kind, *get_args(kind)):
            if get_origin(option) is Literal:
                yield from (f"setting {prefix}{name}={choice}" for choice in get_args(option))


def commands() -> Iterator[str]:
    yield from (f"preset {name}" for name in preset_names())
    app: Any = typer.main.get_command(build_app())
    for name, command in {"keras-copy": app, **app.commands}.items():
        yield f"command {name} requires ({', '.join(p.name for p in command.params if p.required)})"
        yield from (f"command {name} {flag}" for p in command.params for flag in p.opts)


def routes(run: Path) -> Iterator[str]:
    """Those that a running server answers."""
    choice = ModelChoice("copy", 1, (1,), {"stable": 1})
    with Server(run, ServerSettings(port=0, rest_port=0), choice) as server:
        for version in ("", "/versions/1", "/labels/stable"):
            for method, verb, body in [
                ("GET", "", None),
                ("GET", "/metadata", None),
                ("POST", ":predict", '{"instances": ["a"]}'),
                ("POST", ":predict", '{"inputs": ["a"]}'),
            ]:
                connection = HTTPConnection(server.rest_address)
                connection.request(method, path := f"/v1/models/copy{version}{verb}", body)
                if (response := connection.getresponse()).status == 200:
                    yield from (f"route {method} {path} gives {key}" for key in json.load(response))
                connection.close()
        with grpc.insecure_channel(server.grpc_address) as channel:
            for method in _METHODS:
                # An empty request fails, but not as a method that is not there.
                call = channel.unary_unary(f"/tensorflow.serving.{method}").future(b"")
                if call.code() != grpc.StatusCode.UNIMPLEMENTED:
                    yield f"route gRPC {method}"


if __name__ == "__main__":
    print(*surface(Path(sys.argv[1])), sep="\n")
