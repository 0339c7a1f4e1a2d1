"""Files without columns: plain lines, and files that are aligned line by line."""

import itertools
from collections.abc import Iterator, Sequence

from beam_jobs.readers.decoding import Text
from beam_jobs.readers.tables.table import Record, Table, numbered
from keras_copy.errors import InputError


def lines_table(text: Text) -> Table:
    """Every line is a row, even an empty one, so that outputs stay aligned with the file."""
    lines = enumerate(text.lines(aligned=True), 1)
    return Table(
        text.file, ["1"], (Record(n, {"1": line}) for n, line in lines), {"format": "lines"}
    )


def parallel_table(texts: Sequence[Text]) -> Table:
    """A file of sources, and one or more of references."""
    if all("\t" in line for text in texts for line in text.head_lines if line.strip()) and all(
        text.head.strip() for text in texts
    ):
        raise InputError(
            f"{texts[0].file} and {texts[1].file} were given as line-aligned, but each is a table "
            "with tabs. To read one after the other, name them *.tsv, or give a glob."
        )
    names = ["source", *(f"target{number}" for number in numbered(len(texts) - 1))]

    def records() -> Iterator[Record]:
        rows = enumerate(itertools.zip_longest(*(text.lines(aligned=True) for text in texts)), 1)
        ended: dict[int, int] = {}  # line counts, by file
        orphan = number = 0
        for number, lines in rows:
            if None in lines:
                ended = {i: number - 1 for i, line in enumerate(lines) if line is None} | ended
            if not any(line and line.strip() for line in lines):
                continue
            if ended:
                orphan = orphan or number
            else:
                yield Record(number, dict(zip(names, lines, strict=True)))
        if orphan:
            raise _unequal(texts, [ended.get(i, number) for i in range(len(texts))], orphan)

    files = ", ".join(text.file for text in texts[1:])
    return Table(texts[0].file, names, records(), {"format": f"lines, aligned with {files}"})


def _unequal(texts: Sequence[Text], counts: list[int], line: int) -> InputError:
    lengths = " and ".join(f"{t.file} has {n:,}" for t, n in zip(texts, counts, strict=True))
    return InputError(
        f"Line-aligned files must have equally many lines, but {lengths}, so line {line} has no "
        "partner. Look for a line that was lost or broken in two."
    )
