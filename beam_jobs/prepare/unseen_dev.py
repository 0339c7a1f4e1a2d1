"""The dev rows whose sources are not in the training data. Only these may fit a confidence."""

from collections.abc import Container, Sequence
from pathlib import Path

from beam_jobs.prepare.data_checks import read_rows, write_split
from beam_jobs.readers import Row
from keras_copy.data.splits import source_hash

_NAME = "unseen-dev"


def write_unseen_dev(folder: Path, dev: Sequence[Row], in_train: Container[int]) -> None:
    """List them, unless they are all of `dev`. `in_train` holds hashes of sources."""
    unseen = [row for row in dev if source_hash(row.source) not in in_train]
    if len(unseen) < len(dev):
        write_split(folder, _NAME, unseen)


def unseen_dev(folder: Path, dev: list[Row]) -> list[Row]:
    return read_rows(folder, _NAME) if (folder / f"{_NAME}.jsonl").exists() else dev
