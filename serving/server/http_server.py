"""The REST API's port: aiohttp on a thread of its own, which hands requests to worker threads."""

import asyncio
import gzip
import io
import json
import logging
import ssl
import threading
import time
import zlib
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError
from grpc import StatusCode

from serving.runtime.waiting import Requester
from serving.server import rest_api
from serving.server.refusal import Refusal
from serving.server.service import Service

_HTTP_STATUS = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.OUT_OF_RANGE: 400,
    StatusCode.NOT_FOUND: 404,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.UNIMPLEMENTED: 501,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}


class HttpServer:
    """Listens from its creation. Raises OSError if the port cannot be had."""

    def __init__(self, service: Service, tls: ssl.SSLContext | None) -> None:
        self._service, self._settings = service, service.settings
        self._workers = ThreadPoolExecutor(service.threads, "rest")
        self._requests: set[asyncio.Task[Any]] = set()
        self._port: Future[int] = Future()
        self._drain_seconds: Future[float] = Future()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(tls)], daemon=True)
        self._thread.start()
        self.port = self._port.result()

    def drain(self, seconds: float) -> Callable[[], object]:
        """Refuse new requests. Returns a function that waits for those in progress."""
        if not self._drain_seconds.done():
            self._drain_seconds.set_result(seconds)
        return self._thread.join

    async def _serve(self, tls: ssl.SSLContext | None) -> None:
        settings = self._settings
        app = web.Application(client_max_size=settings.max_request_bytes)
        app.router.add_route("*", r"/{path:[\s\S]*}", self._handle)
        runner = web.AppRunner(
            app,
            access_log=None,
            logger=logging.Logger("aiohttp", logging.CRITICAL),  # Or bad HTTP fills the log.
            auto_decompress=False,
            keepalive_timeout=60,
            shutdown_timeout=0.1,
        )
        await runner.setup()
        site = web.TCPSite(runner, settings.host, settings.rest_port, ssl_context=tls, backlog=1024)
        try:
            await site.start()
        except Exception as error:
            self._port.set_exception(error)
            return
        self._port.set_result(runner.addresses[0][1])
        seconds = await asyncio.wrap_future(self._drain_seconds)
        await site.stop()
        if self._requests:  # aiohttp's own wait stops reading, which would strand an upload.
            await asyncio.wait(self._requests, timeout=seconds)
        await runner.cleanup()
        self._workers.shutdown(wait=False, cancel_futures=True)

    async def _handle(self, request: web.Request) -> web.Response:
        if self._drain_seconds.done() or len(self._requests) >= 4 * self._service.threads:
            return _reply(503, {"error": "The server is full or stopping. Try again shortly."})
        if task := asyncio.current_task():  # It ends once the reply is sent.
            self._requests.add(task)
            task.add_done_callback(self._requests.discard)
        try:
            body = await asyncio.wait_for(request.read(), self._settings.rest_timeout)
        except web.HTTPRequestEntityTooLarge:
            return _too_large(request)
        except TimeoutError:
            return _reply(504, {"error": "The deadline passed before the body had arrived."})
        except (web.RequestPayloadError, HttpProcessingError):
            return _reply(400, {"error": "The body's chunks are malformed."})
        return await asyncio.wrap_future(self._workers.submit(self._answer, request, body))

    def _answer(self, request: web.Request, body: bytes) -> web.Response:
        deadline = time.monotonic() + self._settings.rest_timeout
        caller = Requester(deadline, connected=lambda: request.transport is not None)
        path = request.rel_url.raw_path
        if request.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip"):
            try:
                body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(request.client_max_size + 1)
            except (OSError, EOFError, zlib.error) as error:
                return _reply(400, {"error": f"The body is not whole gzip: {error}."})
            if len(body) > request.client_max_size:
                return _too_large(request)
        try:
            return _reply(200, rest_api.answer(self._service, request.method, path, body, caller))
        except Exception as error:
            refusal = Refusal.logged(error)
            return _reply(_HTTP_STATUS.get(refusal.code, 500), {"error": str(refusal)})


def _too_large(request: web.Request) -> web.Response:
    limit = f"The body is larger than {request.client_max_size} bytes."
    return _reply(413, {"error": f"{limit} Send fewer rows at once."})


def _reply(status: int, content: Mapping[str, Any]) -> web.Response:
    body = json.dumps(content, ensure_ascii=False).encode(errors="replace") + b"\n"
    headers = {"Content-Type": "application/json", "X-Content-Type-Options": "nosniff"}
    return web.Response(status=status, body=body, headers=headers)
