"""What a run adds for targets that are JSON, or that match a pattern."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.reports.data_checks import DataChecks
from pipeline.tasks.task import Scores
from pipeline.tasks.text import TextTask
from pipeline.tasks.text_records import vocabulary_of

if TYPE_CHECKING:
    from beam_jobs.readers import Row
    from pipeline.config import RunConfig
    from pipeline.reports.run_report import Example


class Extraction(TextTask):
    def choose_metric(self, config: "RunConfig", records: Path) -> tuple[str, str]:
        if self.kind == "json":
            return "json_match", "JSON"
        return self.exactly(
            records, "held to a pattern" if config.decode.pattern else "held to a schema"
        )

    def checks(self, config: "RunConfig", records: Path) -> DataChecks:
        from beam_jobs.prepare.stored_rows import read_split
        from pipeline.tasks.extraction.schema_checks import check_schema

        checks = super().checks(config, records)
        if schema := vocabulary_of(records).targets.schema:
            checks += check_schema(schema, config.decode, read_split(records, "dev"))
        return checks

    def faults(
        self, outputs: Sequence[str], rows: "Sequence[Row]", config: "RunConfig", records: Path
    ) -> Scores:
        from keras_copy.tasks.extraction.schema.schema import Schema, load_schema
        from pipeline.metrics import json_valid

        found, given = super().faults(outputs, rows, config, records), config.decode.schema
        if given not in (None, "none"):
            found["json_valid"] = json_valid(outputs, Schema.of(given))
        elif trained := vocabulary_of(records).targets.schema:
            found["json_valid"] = json_valid(outputs, load_schema(trained))
        return found

    def report_part(self, examples: "Sequence[Example]") -> dict[str, Any]:
        from pipeline.tasks.extraction.breakdown import break_down

        rows = [(one.source, one.target, one.prediction.text) for one in examples]
        own = {"breakdown": break_down(rows)} if self.kind == "json" else {}
        return super().report_part(examples) | own
