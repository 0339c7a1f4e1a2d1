"""Reading users' files as they are. Imports no TensorFlow, and Beam only for remote files."""

from beam_jobs.readers.datasets import (
    check_rejects,
    describe,
    input_files,
    read_column,
    read_pairs,
    read_sources,
)
from beam_jobs.readers.files import open_bytes
from beam_jobs.readers.rows import ReadSettings, Reject, Row

__all__ = [
    "ReadSettings",
    "Reject",
    "Row",
    "check_rejects",
    "describe",
    "input_files",
    "open_bytes",
    "read_column",
    "read_pairs",
    "read_sources",
]
