"""What the data checks say about the targets' schema."""

import json
from collections.abc import Sequence

from beam_jobs.readers.rows import Row, escaped
from keras_copy.settings import DecodeSettings
from keras_copy.tasks.extraction.schema.schema import load_schema
from keras_copy.tasks.extraction.schema.summary import LEGEND, summarise
from keras_copy.tasks.extraction.schema.surveying import misfit
from pipeline.reports.data_checks import DataChecks


def check_schema(text: str, decode: DecodeSettings, dev: Sequence[Row]) -> DataChecks:
    """`text` is the schema of the records. The dev rows did not shape it, and so test it."""
    schema = load_schema(text)
    if decode.schema is None:
        origin = "inferred"
    else:  # The export may have been given another since the records were made.
        origin = "given" if json.dumps(decode.schema) == text else "that of training"
    facts = [("Schema", f"{origin}, in records/schema.json ({LEGEND})")]
    facts += [("", escaped(line)) for line in summarise(schema.document)]
    problems = (misfit(text, (row.source, row.targets[0])) for row in dev)
    misfits = [(row, problem) for row, problem in zip(dev, problems, strict=True) if problem]
    if not misfits:
        return DataChecks(facts, [])
    row, problem = misfits[0]
    advice = (
        f"{len(misfits):,} of {len(dev):,} dev targets break the schema, so no output can match "
        f"them. The first is {row.file}, line {row.line} ({problem}). Mend the rows, or "
        "widen a copy of records/schema.json and give it with --schema."
    )
    return DataChecks(facts, [escaped(advice)])
