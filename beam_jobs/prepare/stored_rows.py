"""The raw rows that lie beside the records: those to score, and examples to show a teacher."""

import json
from collections.abc import Container, Iterable, Sequence
from pathlib import Path

from beam_jobs.readers import Row
from keras_copy.data.splits import source_hash
from keras_copy.storage.files import PathLike

EXAMPLES = "examples"
_UNSEEN_DEV = "unseen-dev"


def write_split(folder: Path, split: str, rows: Iterable[Row]) -> None:
    with (folder / f"{split}.jsonl").open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(json.dumps(row._asdict(), ensure_ascii=False) + "\n" for row in rows)


def read_split(folder: PathLike, split: str) -> list[Row]:
    """What `write_split` wrote; none if there is no such split."""
    if not (path := Path(folder, f"{split}.jsonl")).exists():
        return []
    with path.open("rb") as file:
        rows = (Row(**json.loads(line)) for line in file)
        return [row._replace(targets=tuple(row.targets)) for row in rows]


def write_unseen_dev(folder: Path, dev: Sequence[Row], in_train: Container[int]) -> None:
    """List them, unless they are all of `dev`. `in_train` holds hashes of sources."""
    unseen = [row for row in dev if source_hash(row.source) not in in_train]
    if len(unseen) < len(dev):
        write_split(folder, _UNSEEN_DEV, unseen)


def unseen_dev(folder: Path) -> list[Row]:
    """The dev rows whose sources are not in the training data. Only these may fit a confidence."""
    return read_split(folder, _UNSEEN_DEV if (folder / f"{_UNSEEN_DEV}.jsonl").exists() else "dev")
