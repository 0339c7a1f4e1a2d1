"""HTTP/1.1 for the REST API: keep-alive, bounded bodies and connections, and draining."""

import json
import logging
import re
import socket
import socketserver
import ssl
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from grpc import StatusCode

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
_CONNECTIONS_PER_PLACE = 4
_LONGEST_LINE = 1024

logger = logging.getLogger(__name__)


class _BadBody(Exception):
    """Its arguments are an HTTP status and a message. The connection is unusable after it."""


class HttpServer(socketserver.ThreadingTCPServer):
    """Listens from its creation. Raises OSError if the port cannot be had."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, service: Service, tls: ssl.SSLContext | None) -> None:
        settings = service.settings
        self.service, self.draining = service, False
        self._busy, self._idle = 0, threading.Condition()
        self._connections = threading.Semaphore(_CONNECTIONS_PER_PLACE * settings.max_pending + 16)
        self.address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        super().__init__((settings.host, settings.rest_port), _Handler)
        if tls is not None:  # The handshake is left to each connection's own thread.
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.port: int = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.1,), name="rest", daemon=True).start()

    def drain(self, seconds: float) -> Callable[[], object]:
        """Refuse new requests. Returns a function that waits for those in progress."""

        def wait() -> None:
            with self._idle:
                self._idle.wait_for(lambda: not self._busy, seconds)

        self.draining = True
        self.shutdown()
        self.server_close()
        return wait

    @contextmanager
    def busy(self) -> Iterator[None]:
        with self._idle:
            self._busy += 1
        try:
            yield
        finally:
            with self._idle:
                self._busy -= 1
                self._idle.notify_all()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._connections.acquire(blocking=False)

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        finally:
            self._connections.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # A caller that hangs up is no news.
            logger.exception("A REST connection failed.")


class _Handler(BaseHTTPRequestHandler):
    server: HttpServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 60  # For a silent connection.

    def _handle(self) -> None:
        with self.server.busy():
            too_late = self.server.draining
            try:
                body = self._read_body(self.server.service.settings.max_request_bytes)
            except _BadBody as error:
                self.send_error(*error.args)
                return
            try:
                if too_late:
                    raise Refusal(StatusCode.UNAVAILABLE, "The server is shutting down.")
                reply = rest_api.answer(self.server.service, self.command, self.path, body)
            except Exception as error:
                if not isinstance(error, Refusal):
                    logger.exception("A REST request failed.")
                refusal = Refusal.of(error)
                self._reply(_HTTP_STATUS.get(refusal.code, 500), {"error": str(refusal)})
            else:
                self._reply(200, reply)

    do_GET = do_POST = do_PUT = do_DELETE = _handle

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """Answer in JSON, also for what the base class refuses, and end the connection."""
        self.close_connection = True
        self._reply(code, {"error": message or self.responses[code][0]})
        # Closing with a body unread would reset the connection before the caller sees why.
        with suppress(OSError):
            self.connection.settimeout(1)
            for _ in range(1024):
                if not self.connection.recv(1 << 18):
                    break

    def log_message(self, format: str, *args: Any) -> None:
        """No access log."""

    def _reply(self, status: int, content: Mapping[str, Any]) -> None:
        body = json.dumps(content, ensure_ascii=False).encode(errors="replace") + b"\n"
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Content-Type-Options", "nosniff")
        if self.close_connection or self.server.draining:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def _read_body(self, limit: int) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self._read(self.headers.get("Content-Length", "0"), 10, limit)
        body = bytearray()
        while chunk := self._read(self._line().partition(";")[0], 16, limit - len(body)):
            body += chunk
            self._line()
        while self._line():  # Trailers, up to an empty line.
            pass
        return bytes(body)

    def _read(self, length: str, base: int, limit: int) -> bytes:
        if not re.fullmatch("[0-9]{1,18}" if base == 10 else "[0-9a-fA-F]{1,15}", length.strip()):
            raise _BadBody(400, "The length of the body is not a number.")
        if int(length, base) > limit:
            most = self.server.service.settings.max_request_bytes
            raise _BadBody(413, f"The body is larger than {most} bytes. Send fewer rows at once.")
        return self.rfile.read(int(length, base))

    def _line(self) -> str:
        return self.rfile.readline(_LONGEST_LINE).decode("latin-1").strip()
