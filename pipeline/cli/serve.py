"""`keras-copy serve`: the embedded server, or TensorFlow Serving with our config files."""

import gc
import logging
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from keras_copy.errors import InputError
from keras_copy.storage.files import local_path
from pipeline.cli.models import Engine, ModelFolder
from serving.repository import Repository, resolve
from serving.server import tf_serving
from serving.server.settings import ModelChoice, ServerSettings

_DEFAULT = ServerSettings()


def serve(
    folder: ModelFolder,
    name: Annotated[str, typer.Option(help="The model's name in requests.")] = "copy",
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = _DEFAULT.host,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="For gRPC. 0 takes a free one.")
    ] = _DEFAULT.port,
    rest_port: Annotated[
        int, typer.Option(min=0, max=65535, help="For REST. 0 takes a free one.")
    ] = _DEFAULT.rest_port,
    latest: Annotated[int, typer.Option(min=1, help="Serve this many newest versions.")] = 1,
    model_version: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Serve just this version. Repeatable.")
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="LABEL=N", help="Name a version. Repeatable.")
    ] = None,
    batch_rows: Annotated[
        int, typer.Option(min=1, help="Most rows in a batch.")
    ] = _DEFAULT.batch_rows,
    batch_tokens: Annotated[
        int, typer.Option(min=1, help="Most tokens in a batch, padding included.")
    ] = _DEFAULT.batch_tokens,
    max_pending: Annotated[
        int, typer.Option(min=1, max=10_000, help="Most requests that wait or run.")
    ] = _DEFAULT.max_pending,
    max_request_mib: Annotated[
        int, typer.Option(min=1, max=2047, help="Largest request.")
    ] = _DEFAULT.max_request_bytes >> 20,
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="PEM", help="Serve both ports over TLS.")
    ] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="PEM", help="Its key.")] = None,
    stock: Annotated[
        bool, typer.Option("--stock", help="Start tensorflow_model_server, on all interfaces.")
    ] = False,
    write_config: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Only write config files for its Docker image."),
    ] = None,
    engine: Engine = "auto",
) -> None:
    """Answer TensorFlow Serving's gRPC and REST requests, and follow new versions."""
    local_path(folder, "The model to serve")
    if write_config:
        local_path(write_config, "--write-config")
    choice = ModelChoice(name, latest, tuple(model_version or ()), _labels(label or ()))
    settings = ServerSettings(
        host=host,
        port=port,
        rest_port=rest_port,
        certificate=tls_cert,
        key=tls_key,
        batch_rows=batch_rows,
        batch_tokens=batch_tokens,
        max_pending=max_pending,
        max_request_bytes=max_request_mib << 20,
        engine=engine,
    )
    if stock or write_config:
        _use_tf_serving(folder, choice, settings, write_config)
    else:
        _run_embedded(folder, choice, settings)


def _labels(pairs: Sequence[str]) -> dict[str, int]:
    labels = {}
    for pair in pairs:
        label, _, version = pair.partition("=")
        if not version.isdecimal():
            raise InputError(f"--label {pair} names no version. Write it like --label stable=3.")
        labels[label] = int(version)
    return labels


def _run_embedded(folder: Path, choice: ModelChoice, settings: ServerSettings) -> None:
    resolve(folder)  # A wrong path fails before the server is imported.
    from serving.server.app import Server

    gc.freeze()  # Full collections would walk the imported modules while requests wait.
    logger = logging.getLogger("serving")
    logger.addHandler(handler := logging.StreamHandler())
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger.setLevel(logging.INFO)
    logger.propagate = False
    with Server(folder, settings, choice) as server:
        stopping = threading.Event()
        _on_stop_signal(stopping.set)
        print(f"grpc {server.grpc_address} rest {server.rest_address}", flush=True)
        while not stopping.wait(0.2):  # A signal may land on any thread, and not wake this one.
            pass
        logger.info("Answering the requests in progress, then stopping.")


def _use_tf_serving(
    folder: Path, choice: ModelChoice, settings: ServerSettings, config: Path | None
) -> None:
    for option, given in [
        ("--host", settings.host not in (_DEFAULT.host, "0.0.0.0")),
        ("--engine litert", settings.engine == "litert"),
        ("--tls-cert", settings.certificate),
        ("--batch-tokens", settings.batch_tokens != _DEFAULT.batch_tokens),
        ("--max-request-mib", settings.max_request_bytes != _DEFAULT.max_request_bytes),
        ("A port of 0", 0 in (settings.port, settings.rest_port)),
    ]:
        if given:
            raise InputError(f"{option} is for the embedded server only. Leave it out.")
    found = Repository.find(folder)
    _check_chosen_versions(found.folders(), choice)
    repository = Path(found.path).resolve()
    if settings.batch_rows < (rows := tf_serving.MIN_BATCH_ROWS):
        note = f"Batches may hold {rows} rows, since the warm-up requests have that many."
        print(note, file=sys.stderr)
    if config is not None:
        tf_serving.write_configs(config, f"/models/{choice.name}", choice, settings)
        print(f"Mount {config} on /config, and {repository} on /models/{choice.name}.")
        return
    with tempfile.TemporaryDirectory() as scratch:
        command = tf_serving.command(scratch, settings)
        tf_serving.write_configs(scratch, repository, choice, settings)
        print(f"{tf_serving.BINARY} listens on all network interfaces.", file=sys.stderr)
        with subprocess.Popen(command) as process:
            _on_stop_signal(process.terminate)
    if process.returncode not in (0, -signal.SIGTERM, -signal.SIGINT):
        raise typer.Exit(1)


def _check_chosen_versions(folders: Mapping[int, Path], choice: ModelChoice) -> None:
    """TensorFlow Serving runs whatever it finds, so look at what it is about to load."""
    for number in choice.versions or list(folders)[-choice.latest :]:
        if number in folders and any(folders[number].glob("saved_model.*")):
            from serving.runtime.graph_safety import check_graph_safety
            from serving.runtime.session import read_meta_graph

            try:
                check_graph_safety(read_meta_graph(folders[number]))
            except InputError as error:
                raise InputError(f"Version {number} cannot be served. {error}") from None


def _on_stop_signal(action: Callable[[], None]) -> None:
    """The first SIGTERM or Ctrl-C calls `action`. A second one ends the process at once."""
    numbers = (signal.SIGTERM, signal.SIGINT)

    def handle(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        action()

    for number in numbers:
        signal.signal(number, handle)
