"""Reading sources that have no targets, and keeping them with the records."""

import json
from collections import Counter
from collections.abc import Container, Iterable
from pathlib import Path

from beam_jobs.readers import ReadSettings, read_sources
from beam_jobs.readers.datasets import all_end_with
from keras_copy.data.splits import sample_rank, source_key
from keras_copy.errors import InputError
from keras_copy.tasks.text_task import TextTask
from keras_copy.text.tokens.normal_form import composed

MOST_SOURCES = 100_000
FILE = "unlabelled.jsonl"


def read_unlabelled(
    pattern: str, trained: ReadSettings, task: TextTask, held_out: Container[int]
) -> tuple[list[str], Counter[str]]:
    """Distinct sources in an order that is as good as random, and how many were left out, by
    reason. `held_out` has the keys of the dev and test sources."""
    kept: dict[int, str] = {}
    left_out: Counter[str] = Counter()

    def keep_a_sample() -> None:
        for key in sorted(kept)[MOST_SOURCES:]:
            del kept[key]
            left_out[f"past the limit of {MOST_SOURCES:,}"] += 1

    is_prose = all_end_with(pattern, task.whole_line_files)
    read = ReadSettings(encoding=trained.encoding, format="lines" if is_prose else "auto")
    for row in read_sources(pattern, read, trained):
        source = composed(row.source.strip())[0]
        key = sample_rank(source)
        faults = {
            "empty": not source,
            "in dev or test": source_key(source) in held_out,
            "repeated": key in kept,
            "too long": len(source) > task.text.max_source_characters,
        }
        if reason := next((name for name, found in faults.items() if found), None):
            left_out[reason] += 1
        else:
            kept[key] = source
        if len(kept) >= 2 * MOST_SOURCES:
            keep_a_sample()
    keep_a_sample()
    return [kept[key] for key in sorted(kept)], left_out


def write_unlabelled(
    folder: Path, sources: list[str], pattern: str, left_out: Counter[str]
) -> None:
    if not sources:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in (+left_out).items())
        raise InputError(
            f"{pattern} has no source to learn from ({reasons or 'it is empty'}). Give sources "
            "that are not in the training, dev or test files."
        )
    with (folder / FILE).open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(json.dumps({"source": x}, ensure_ascii=False) + "\n" for x in sources)


def stored_unlabelled(folder: Path) -> Iterable[str]:
    with (folder / FILE).open("rb") as file:
        yield from (json.loads(line)["source"] for line in file)
