"""The raw rows that lie beside the records: those to score, and those that are trained on."""

import json
from collections.abc import Iterable
from pathlib import Path

from beam_jobs.readers import Row
from keras_copy.storage.files import PathLike

EXAMPLES = "examples"
"""The first shard's training rows that people labelled. That is all but for a large data set."""
MUST_PASS = "must-pass"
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


def unseen_dev(folder: Path) -> list[Row]:
    """The dev rows. Older records kept those that were trained on, and listed the others apart."""
    return read_split(folder, _UNSEEN_DEV if (folder / f"{_UNSEEN_DEV}.jsonl").exists() else "dev")
