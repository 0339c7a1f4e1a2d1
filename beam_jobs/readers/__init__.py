"""Reading users' files as they are. Imports no TensorFlow, and Beam only for remote files.

`files` finds and opens them, and `decoding` makes text of their bytes. `formats` has a module for
each file format, which gives one of `tables`. `labels` says what their cells mean, and `datasets`
turns them into pairs or sources.
"""

from beam_jobs.readers.datasets import (
    check_rejects,
    describe,
    input_files,
    keeps_system,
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
    "keeps_system",
    "open_bytes",
    "read_column",
    "read_pairs",
    "read_sources",
]
