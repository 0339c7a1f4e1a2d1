"""Reading the pairs that a model must get right. None of them may be lost."""

from itertools import islice

from beam_jobs.prepare.contradictions import answer_hashes
from beam_jobs.readers import ReadSettings, Reject, Row, read_pairs
from beam_jobs.readers.rows import escaped, reject
from keras_copy.errors import InputError
from keras_copy.tasks.text_task import TextTask

MOST_ROWS = 2000


def read_must_pass(pattern: str, trained: ReadSettings, task: TextTask) -> list[Row]:
    """Distinct rows. The file is read as the training files are, unless it lacks their columns."""
    try:
        found = list(islice(read_pairs(pattern, trained), MOST_ROWS + 1))
    except InputError as error:
        own = ReadSettings(joiner=trained.joiner, keep_system=trained.keep_system)
        try:
            found = list(islice(read_pairs(pattern, own), MOST_ROWS + 1))
        except InputError:
            raise error from None
    if not 0 < len(found) <= MOST_ROWS:
        raise InputError(
            f"--must-pass takes 1 to {MOST_ROWS:,} rows, which {pattern} does not have."
        )
    rows: dict[int, Row] = {}
    for row in found:
        if isinstance(row, Row) and (problem := task.problem((row.source, row.targets[0]))):
            row = reject(row.file, row.line, problem[0], row.source, problem[1])
        if isinstance(row, Reject):
            raise InputError(f"{row}. Every must-pass row has to be usable: mend it or remove it.")
        source, target = answer_hashes(row)
        if answer_hashes(first := rows.setdefault(source, row))[1] != target:
            raise InputError(
                f"{escaped(row.file)}, line {row.line}: line {first.line} gives this must-pass "
                "source another target. Keep one of them."
            )
    return list(rows.values())
