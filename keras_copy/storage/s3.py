"""Objects on S3, or on a store that speaks its protocol. Imports boto3 on first use."""

import errno
import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from keras_copy.errors import InputError

_options: dict[str, Any] = {}


class StoreError(InputError, OSError):
    """The store refused a request, or did not answer."""


class Conflict(StoreError):
    """The object was not as a conditional request demanded."""


def is_s3(url: str) -> bool:
    return url.startswith("s3://")


def configure(options: Mapping[str, Any]) -> None:
    """Set arguments of boto3's client. What they leave out comes from the AWS environment."""
    global _options
    _options = {name: value for name, value in options.items() if value is not None}


@contextmanager
def connect(url: str) -> Iterator[tuple[Any, str, str]]:
    """Yield a client, and the bucket and key of `url`. Errors in the block name `url`."""
    try:
        from boto3.exceptions import Boto3Error
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError:
        raise InputError(f"{url} needs an extra: pip install 'keras-copy[s3]'.") from None

    bucket, _, key = url.removeprefix("s3://").partition("/")
    environment = frozenset(item for item in os.environ.items() if item[0].startswith("AWS_"))
    try:
        yield _client(frozenset(_options.items()), environment), bucket, key
    except (Boto3Error, BotoCoreError, ClientError) as error:
        code = error.response["Error"].get("Code") if isinstance(error, ClientError) else None
        if code in ("NoSuchKey", "404"):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), url) from None
        conflict = code in ("PreconditionFailed", "ConditionalRequestConflict")
        cause = " ".join(str(error).split()).rstrip(".")
        raise (Conflict if conflict else StoreError)(
            f"{url}: {cause}. Check the URL, your AWS credentials and AWS_ENDPOINT_URL."
        ) from None


def list_objects(prefix: str) -> dict[str, str]:
    """The ETag of each object whose URL begins with `prefix`, by that URL."""
    with connect(prefix) as (client, bucket, key):
        pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=key)
        return {
            f"s3://{bucket}/{entry['Key']}": entry["ETag"]
            for page in pages
            for entry in page.get("Contents", ())
            if not entry["Key"].endswith("/")  # Consoles mark a folder with an empty object.
        }


def read(url: str, **request: str) -> bytes:
    """An object's content. `request` may hold a `Range` or a condition."""
    with connect(url) as (client, bucket, key):
        return client.get_object(Bucket=bucket, Key=key, **request)["Body"].read()


def write(url: str, content: bytes, **condition: str) -> str:
    """Write an object in one request, and return its ETag."""
    try:
        with connect(url) as (client, bucket, key):
            return client.put_object(Bucket=bucket, Key=key, Body=content, **condition)["ETag"]
    except Conflict:
        # If a reply is lost, botocore sends the request again, and that meets its own object.
        with suppress(FileNotFoundError), connect(url) as (client, bucket, key):
            found = client.get_object(Bucket=bucket, Key=key)
            if found["Body"].read() == content:
                return found["ETag"]
        raise


def delete(url: str) -> None:
    with connect(url) as (client, bucket, key):
        client.delete_object(Bucket=bucket, Key=key)


class ObjectReader(io.RawIOBase):
    """An object as a file that can seek. Each read asks for exactly the bytes that it returns."""

    def __init__(self, url: str) -> None:
        with connect(url) as (client, bucket, key):
            head = client.head_object(Bucket=bucket, Key=key)
        self._url, self._etag, self._size = url, head["ETag"], head["ContentLength"]
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        self._position = max(0, origins[whence] + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        content = self._read(len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def readall(self) -> bytes:
        return self._read(self._size)

    def _read(self, count: int) -> bytes:
        last = min(self._position + count, self._size) - 1
        if last < self._position:
            return b""
        try:
            content = read(self._url, Range=f"bytes={self._position}-{last}", IfMatch=self._etag)
        except Conflict:
            raise InputError(f"{self._url} changed while it was read. Try again.") from None
        self._position += len(content)
        return content


@cache
def _client(options: frozenset[tuple[str, Any]], environment: frozenset[tuple[str, str]]) -> Any:
    """One for each configuration: a new client costs more than many requests."""
    import boto3
    from botocore.config import Config

    # Of the AWS libraries, only boto3 overlooks AWS_REGION.
    arguments = {"region_name": dict(environment).get("AWS_REGION"), **dict(options)}
    try:
        return boto3.Session().client("s3", config=Config(connect_timeout=10), **arguments)
    except ValueError as error:
        raise InputError(f"Cannot connect to S3: {error}. Check AWS_ENDPOINT_URL.") from None
