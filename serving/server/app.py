"""The embedded server as a whole: load, listen, follow the repository, drain."""

import ssl
import threading
from contextlib import ExitStack
from typing import Self

from keras_copy.errors import InputError
from keras_copy.storage.files import PathLike
from serving.server.grpc_api import GrpcApi
from serving.server.http_server import HttpServer
from serving.server.service import Service
from serving.server.settings import ModelChoice, ServerSettings
from serving.server.versions import Versions


class Server:
    """Serves a run folder, a repository or a SavedModel over gRPC and REST until `stop`.

    Its ports open only after the model has answered its warm-up requests.
    """

    def __init__(
        self,
        path: PathLike,
        settings: ServerSettings | None = None,
        choice: ModelChoice | None = None,
    ) -> None:
        self._settings = settings = settings or ServerSettings()
        choice = choice or ModelChoice()
        tls = _tls_context(settings)
        self.versions = Versions(path, choice, settings.engine)
        self._service = Service(self.versions, choice, settings)
        self._apis: list[GrpcApi | HttpServer] = []
        self._stopping = threading.Event()
        self._watcher = threading.Thread(
            target=self.versions.watch, args=(settings.poll_seconds, self._stopping), daemon=True
        )
        self._watcher.start()
        with ExitStack() as on_failure:
            on_failure.callback(self.stop)
            try:
                self._apis.append(HttpServer(self._service, tls))
                self._apis.append(GrpcApi(self._service))
            except OSError:
                port, option = (
                    (settings.port, "--port") if self._apis else (settings.rest_port, "--rest-port")
                )
                raise InputError(
                    f"Cannot listen on {settings.address(port)}. If another server has that port, "
                    f"choose another {option}; otherwise check --host."
                ) from None
            on_failure.pop_all()
        self.rest_address, self.grpc_address = (settings.address(api.port) for api in self._apis)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """Refuse new requests, and return when those in progress have been answered."""
        self._stopping.set()
        for wait in [api.drain(self._settings.drain_seconds) for api in reversed(self._apis)]:
            wait()
        self._apis.clear()
        self._service.close()
        self._watcher.join()


def _tls_context(settings: ServerSettings) -> ssl.SSLContext | None:
    if settings.certificate is None:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(settings.certificate, settings.key, password="")
    except OSError as error:
        raise InputError(
            f"Cannot use {settings.certificate} and {settings.key} for TLS ({error.strerror}). "
            "Give a PEM certificate and its unencrypted key."
        ) from None
    return context
