"""moto's S3 server on loopback, as fixtures for the tests that import them."""

import itertools
import logging
import os
import threading
import uuid
from typing import NamedTuple

import pytest


class Request(NamedTuple):
    method: str
    key: str
    received: int
    sent: int


class Server:
    """Answers one request at a time, since moto's conditional writes are not atomic otherwise."""

    def __init__(self):
        from moto.moto_server.werkzeug_app import create_backend_app
        from werkzeug.serving import make_server

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._moto, self._turn = create_backend_app("s3"), threading.Lock()
        self.requests = []
        self.refuses = None
        """If set, a function of the method and the key that says whether to deny a request."""
        self.http = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self.endpoint = f"http://127.0.0.1:{self.http.port}"

    def _answer(self, environ, start_response):
        method, key = environ["REQUEST_METHOD"], environ["PATH_INFO"][1:].partition("/")[2]
        received = int(environ.get("CONTENT_LENGTH") or 0)
        with self._turn:
            if self.refuses and self.refuses(method, key):
                start_response("403 Forbidden", [])
                return [b"<Error><Code>AccessDenied</Code><Message>No</Message></Error>"]
            body = b"".join(self._moto(environ, start_response))
            self.requests.append(Request(method, key, received, len(body)))
        return [body]


class Bucket:
    def __init__(self, server, client):
        self.server, self.name, self._client = server, uuid.uuid4().hex, client
        self.url = f"s3://{self.name}"
        client.create_bucket(Bucket=self.name)

    def put(self, key, content):
        self._client.put_object(Bucket=self.name, Key=key, Body=content)

    def get(self, key):
        return self._client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def delete(self, key):
        self._client.delete_object(Bucket=self.name, Key=key)

    def keys(self):
        pages = self._client.get_paginator("list_objects_v2").paginate(Bucket=self.name)
        entries = itertools.chain.from_iterable(page.get("Contents", ()) for page in pages)
        return [entry["Key"] for entry in entries]


@pytest.fixture(scope="module")
def s3_server():
    """The server, and an AWS environment that knows only it and dummy credentials."""
    import boto3

    with pytest.MonkeyPatch.context() as monkeypatch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        server = Server()
        for name, value in {
            "AWS_ENDPOINT_URL": server.endpoint,
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_MAX_ATTEMPTS": "1",
            "no_proxy": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, value)
        thread = threading.Thread(target=server.http.serve_forever, args=(0.05,))
        thread.start()
        yield server, boto3.Session().client("s3", endpoint_url=server.endpoint)
        server.http.shutdown()
        thread.join()


@pytest.fixture
def bucket(s3_server):
    """An empty bucket."""
    from beam_jobs.readers.storage import use_beam_options

    server, client = s3_server
    server.refuses, server.requests = None, []
    use_beam_options([])
    yield Bucket(server, client)
    use_beam_options([])
