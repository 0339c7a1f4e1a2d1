"""Sources to which the training files give different targets: finding them, and listing them."""

import heapq
import json
from array import array
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from beam_jobs.prepare.plan import Plan, for_each
from beam_jobs.readers import Row
from beam_jobs.runners.runner import Runner
from keras_copy.data.splits import stable_hash
from keras_copy.text.json_values import container_in, leaves

MOST_LISTED = 1000
"""Sources."""
MOST_TARGETS = 20
"""Of one source."""


def answer_hashes(row: Row) -> tuple[int, int]:
    """Of the source and of its main target. JSON is the same in any key order and spacing."""
    value = container_in(row.targets[0])
    answer = row.targets[0] if value is None else repr(sorted(map(repr, leaves(value))))
    return stable_hash(row.source), stable_hash(answer)


def contradicted(hashes: array) -> list[int]:
    """The sources with several targets, among `answer_hashes` that follow one another."""
    distinct = np.unique(np.array(hashes, np.uint64).reshape(-1, 2), axis=0)
    sources, targets = np.unique(distinct[:, 0], return_counts=True)
    return sources[targets > 1].tolist()


def write_contradictions(runner: Runner, plan: Plan, sources: Iterable[int], folder: Path) -> None:
    """A line for each source, with the first row that gives it each of its targets."""
    find = partial(_rows_of, plan, set(heapq.nsmallest(MOST_LISTED, sources)))
    rows = _first_rows(
        x for shard in for_each(runner, "List", find, range(plan.shards)) for x in shard
    )
    listed: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        entry = {"target": row.targets[0], "file": row.file, "line": row.line}
        listed.setdefault(row.source, []).append(entry)
    lines = (json.dumps({"source": s, "targets": t}, ensure_ascii=False) for s, t in listed.items())
    text = "".join(f"{line}\n" for line in lines)
    (folder / "contradictions.jsonl").write_text(text, "utf-8", "backslashreplace")


def _rows_of(plan: Plan, sources: set[int], shard: int) -> list[Row]:
    train, dev = plan.rows(shard)
    rows = (*dev, *(row for _, row in train))
    return _first_rows(row for row in rows if stable_hash(row.source) in sources)


def _first_rows(rows: Iterable[Row]) -> list[Row]:
    """In the order of the files, without those that repeat an answer."""
    seen: dict[int, set[int]] = {}
    first = []
    for row in sorted(rows, key=lambda row: (row.file, row.line, row.source, row.targets)):
        source, target = answer_hashes(row)
        targets = seen.setdefault(source, set())
        if target not in targets and len(targets) < MOST_TARGETS:
            targets.add(target)
            first.append(row)
    return first
