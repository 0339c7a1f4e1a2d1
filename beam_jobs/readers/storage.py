"""Where a file lies: on this machine, or at a URL that one of Beam's file systems reaches."""

import io
import re

from keras_copy.errors import InputError


def is_remote(path: str) -> bool:
    return re.match(r"[a-zA-Z][\w+.-]+://", path) is not None


def match_remote(pattern: str) -> list[str]:
    """The URLs that a glob matches, sorted. There may be none."""
    from apache_beam.io.filesystems import FileSystems

    try:
        return sorted(file.path for file in FileSystems.match([pattern])[0].metadata_list)
    except (OSError, ValueError) as error:  # Beam's message names the extra to install
        raise InputError(f"{pattern} cannot be listed: {error}") from None


def open_raw(path: str) -> io.BufferedReader:
    """Open a path or a URL for its bytes as they are stored. The stream can seek."""
    if not is_remote(path):
        return open(path, "rb")

    from apache_beam.io.filesystem import CompressionTypes
    from apache_beam.io.filesystems import FileSystems

    # Beam's own decompression takes a cut gzip file for a whole one.
    stream = FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED)
    return stream if hasattr(stream, "peek") else io.BufferedReader(stream)
