"""Lists what the user docs and the examples promise to programs, one fact on each line.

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

SHOWN = """
keras_copy:fit(pairs)
keras_copy:fit(pairs, dev=, text=, vocabulary=, model=, train=, schema=, augment=)
keras_copy:calibrate(model, dev, decode)
keras_copy:build_model(vocabulary)
keras_copy:read_records(files)
keras_copy:check_contract(mechanism)
keras_copy:Vocabulary.load(path)
keras_copy:Writer(model)
keras_copy:Writer(model, decode)
keras_copy:Writer.predict(self, texts)
keras_copy:Writer.predict_with_confidence(self, texts)
keras_copy:Source(states=, words=, mask=)
keras_copy:Readout(output=)
keras_copy:Scores(generate, copy)
keras_copy:Pointer(vocabulary_size, hidden_size=, scorer_size=)
keras_copy:PointerSoftmax(vocabulary_size, hidden_size=, scorer_size=)
keras_copy:CopyNet(vocabulary_size, hidden_size=, scorer_size=)
keras_copy:PointerGenerator(vocabulary_size)
keras_copy:PointerGenerator(vocabulary_size, hidden_size=, scorer_size=)
keras_copy:CopyHead.call(self, readout, source, keys=, training=)
keras_copy:CopyHead.hidden(self, readout, training)
keras_copy:CopyHead.position_logits(self, hidden, readout, source, keys)
keras_copy:CopyHead.log_prob(self, scores, source, targets)
keras_copy:CopyHead.candidates(self, scores, source)
serving:export_saved_model(model, path)
serving:export_saved_model(model, path, decode, dev=)
serving:convert_to_tflite(model, path)
serving:convert_to_tflite(model, path, decode)
serving:load(path)
serving:load(path, decode, engine=)
serving:Predictor.predict(self, texts)
serving:Predictor.alternatives(self, text)
serving:Predictor.keywords(self, texts)
serving:Predictor.predict_points(self, sets)
serving:Predictor.run(self, signature, texts)
serving:Prediction.text
serving:Prediction.score
serving:Prediction.confidence
serving:Prediction.truncated
serving:Prediction.tokens
serving:Prediction.cut
serving:Prediction.edits
serving:Prediction.declined
serving:Prediction.value
serving:Prediction.fields
serving:Token.text
serving:Token.copied
serving:Token.span
serving:KeywordTransformer(run, top=)
serving.keyword_transformer:KeywordTransformer
serving.client:Client(server)
serving.client:Client(server, name=, timeout=, retries=, batch_size=, version=, tls=)
serving.client:Client.predict(self, texts)
serving.client:Client.alternatives(self, text)
serving.client:Client.keywords(self, texts)
serving.client:Client.predict_points(self, sets)
serving.client:Client.run(self, signature, inputs)
serving.client:Client.wait(self, seconds)
serving.client:ServerError
serving.client:Tls(authority, certificate, key)
serving.repository:Repository(path)
serving.repository:Repository.push(self, export, keep=)
serving.repository:Repository.rollback(self)
serving.repository:Repository.history(self)
serving.repository:Repository.current(self)
serving.server.app:Server
pipeline.metrics:paired_bootstrap
pipeline.cli.output:mark_copied(prediction, before, after)
pipeline.console:native_logs_hidden()
pipeline.synthetic:generate(task, count, seed=)
"""
"""What the pages and the examples show besides the packages' `__all__`: names, fields, and calls,
in which `name=` is passed by keyword. Pickles name `KeywordTransformer` by its module."""
_METHODS = ("PredictionService/Predict", "PredictionService/GetModelMetadata")
_METHODS += ("ModelService/GetModelStatus",)


def surface(run: Path) -> list[str]:
    return sorted({*names(), *settings(RunConfig), *commands(), *routes(run)})


def names() -> Iterator[str]:
    exported = [f"{p.__name__}:{name}" for p in (keras_copy, serving) for name in p.__all__]
    return filter(works, [*exported, *SHOWN.strip().splitlines()])


def works(line: str) -> bool:
    """Whether the name is there, and takes the arguments that follow it."""
    path, is_call, inside = line.removesuffix(")").partition("(")
    try:
        value = pkgutil.resolve_name(path)
    except (ImportError, AttributeError):
        return not is_call and _is_field(path)
    if is_call:
        arguments = inside.replace(",", " ").split()
        keywords = {name[:-1]: None for name in arguments if name.endswith("=")}
        try:
            inspect.signature(value).bind(*arguments[: len(arguments) - len(keywords)], **keywords)
        except TypeError:
            return False
    return True


def _is_field(path: str) -> bool:
    """A dataclass has no attribute for a field without a default."""
    owner, _, name = path.rpartition(".")
    is_member = ":" in owner and works(owner)
    return is_member and name in getattr(pkgutil.resolve_name(owner), "__dataclass_fields__", ())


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
        required = sorted(p.name for p in command.params if p.required)
        yield f"command {name} requires ({', '.join(required)})"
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
