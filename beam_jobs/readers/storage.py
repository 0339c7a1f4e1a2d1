"""Files on this machine, on S3, or at a URL that one of Beam's file systems reaches.

S3 is not left to Beam's file system, which asks for the whole rest of an object at every seek,
and takes ten minutes of retries to report missing credentials.
"""

import io
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from typing import IO, Any

from keras_copy.errors import InputError
from keras_copy.storage import s3
from keras_copy.storage.files import PARTIAL_PREFIX

_S3_BUFFER_BYTES = 4 << 20
_flags: tuple[str, ...] = ()
_options: Any = None


def is_remote(path: str) -> bool:
    return re.match(r"[a-zA-Z][\w+.-]+://", path) is not None


def use_beam_options(flags: Sequence[str]) -> None:
    """Reach URLs from this process as Beam options such as --s3_endpoint_url say."""
    global _flags, _options
    if tuple(flags) != _flags:
        from apache_beam.io.aws.clients.client_options import get_client_kwargs
        from apache_beam.options.pipeline_options import PipelineOptions, S3Options

        _flags, _options = tuple(flags), PipelineOptions(list(flags))
        s3.configure(get_client_kwargs(_options, S3Options))


def match_remote(pattern: str) -> list[str]:
    """The URLs that a glob matches, sorted. There may be none."""
    if s3.is_s3(pattern):
        urls = s3.list_objects(re.split(r"[*?[]", pattern)[0])
        return sorted(url for url in urls if _matches(url.split("/"), pattern.split("/")))
    try:
        return sorted(file.path for file in _beam(pattern).match([pattern])[0].metadata_list)
    except OSError as error:
        raise InputError(f"{pattern} cannot be listed: {error}") from None


def open_raw(path: str) -> io.BufferedReader:
    """Open a path or a URL for its bytes as they are stored. The stream can seek."""
    if not is_remote(path):
        return open(path, "rb")
    if s3.is_s3(path):
        return io.BufferedReader(s3.ObjectReader(path), _S3_BUFFER_BYTES)
    # Beam's own decompression takes a cut gzip file for a whole one.
    stream = _beam(path).open(path, compression_type="uncompressed")
    return stream if hasattr(stream, "peek") else io.BufferedReader(stream)


def read_range(path: str, start: int, stop: int) -> bytes:
    """Some bytes of a file, without the megabytes that a buffered stream would fetch."""
    if s3.is_s3(path):
        return s3.read(path, Range=f"bytes={start}-{stop - 1}")
    if path.startswith("gs://"):
        from apache_beam.io.gcp.gcsio import GcsIO

        stream = GcsIO(pipeline_options=_options).open(path, read_buffer_size=stop - start)
    else:
        stream = io.BufferedReader(open_raw(path).detach())  # with a buffer of a few kilobytes
    with stream:
        stream.seek(start)
        return stream.read(stop - start)


def file_size(path: str) -> int:
    if not is_remote(path):
        return os.path.getsize(path)
    with open_raw(path) as stream:
        return stream.seek(0, os.SEEK_END)


@contextmanager
def create(path: str) -> Iterator[IO[bytes]]:
    """Write a file that appears whole or not at all, so that a step can be killed or run twice."""
    if s3.is_s3(path):
        with tempfile.TemporaryFile() as spooled:
            yield spooled
            spooled.seek(0)
            with s3.connect(path) as (client, bucket, key):
                client.upload_fileobj(spooled, bucket, key)
        return
    folder, name = os.path.split(path)
    scratch = os.path.join(folder, f"{PARTIAL_PREFIX}{uuid.uuid4().hex[:8]}-{name}")
    if is_remote(path):
        with _beam(path).create(scratch, compression_type="uncompressed") as file:
            yield file
        _beam(path).rename([scratch], [path])
        return
    try:
        with open(scratch, "wb") as file:
            yield file
        os.replace(scratch, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(scratch)


def check_writable(url: str) -> None:
    """Fail before a long job rather than after it."""
    if not s3.is_s3(url):
        _beam(url)
        return
    # An upload that is never completed tests the right to write, and changes no object.
    with s3.connect(url) as (client, bucket, key):
        upload = client.create_multipart_upload(Bucket=bucket, Key=key)
    with suppress(s3.StoreError), s3.connect(url) as (client, bucket, key):
        client.abort_multipart_upload(Bucket=bucket, Key=key, UploadId=upload["UploadId"])


def remove_tree(folder: str) -> None:
    """Remove as much of a folder as can be removed."""
    with suppress(OSError):
        if not is_remote(folder):
            shutil.rmtree(folder, ignore_errors=True)
        elif s3.is_s3(folder):
            for url in s3.list_objects(folder + "/"):
                s3.delete(url)
        else:
            _beam(folder).delete([folder + "/"])


def _beam(url: str) -> Any:
    """Beam's file system for `url`. Beam gives it options only while a pipeline exists."""
    from apache_beam.io.filesystems import FileSystems
    from apache_beam.options.pipeline_options import PipelineOptions

    FileSystems.set_options(_options or PipelineOptions([]))
    try:
        return FileSystems.get_filesystem(url)
    except ValueError:
        raise InputError(
            f"No installed file system reaches {url}. Give a local path or an s3:// URL. For "
            "gs://, pip install 'apache-beam[gcp]'."
        ) from None


def _matches(names: Sequence[str], patterns: Sequence[str]) -> bool:
    """Match a path as a shell does: only ** crosses a slash, and * passes hidden files over."""
    if not names or not patterns:
        return not names and not patterns
    if names[0].startswith(".") and not patterns[0].startswith("."):
        return False
    if patterns[0] == "**":
        return any(_matches(names[n:], patterns[1:]) for n in range(len(names) + 1))
    return fnmatchcase(names[0], patterns[0]) and _matches(names[1:], patterns[1:])
