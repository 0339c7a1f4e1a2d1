"""What a run adds for targets that are JSON, or that match a pattern."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from beam_jobs.readers.rows import escaped
from keras_copy.text.json_values import container_in, leaves
from pipeline.reports.data_checks import DataChecks
from pipeline.tasks.task import Scores
from pipeline.tasks.text import TextTask
from pipeline.tasks.text_records import of_the_search, vocabulary_of
from serving.runtime.prediction import Prediction

if TYPE_CHECKING:
    from beam_jobs.readers import Row
    from pipeline.config import RunConfig
    from pipeline.reports.examples import Example


class Extraction(TextTask):
    def choose_metric(self, config: "RunConfig", records: Path) -> tuple[str, str]:
        if self.kind == "json":
            return "json_match", "JSON"
        return self.exactly(
            records, "held to a pattern" if config.decode.pattern else "held to a schema"
        )

    def granted(self, config: "RunConfig", records: Path) -> set[str]:
        granted = super().granted(config, records) - {"the decoder"}
        has = "tagger" if self.kind and vocabulary_of(records).targets.rules else "search"
        return granted | {"the decoder"} if self.wishes(config)["the decoder"] == has else granted

    def conflict(self, config: "RunConfig", records: Path) -> str | None:
        if not self.kind:
            return None
        if not vocabulary_of(records).targets.rules:
            return "its records are for the search" if config.model.decoder == "tagger" else None
        if names := of_the_search(config):
            return (
                f"its records are for the tagger, and {names[0]} is a setting of the search, "
                "which --mechanism span gives"
            )
        return None

    def reach(self, config: "RunConfig", records: Path) -> DataChecks:
        from beam_jobs.prepare.report import PrepareReport
        from pipeline.tasks.extraction.tagger_checks import check_tagger

        vocabulary = vocabulary_of(records)
        note = DataChecks([("Decoder", escaped(x)) for x in [vocabulary.targets.note] if x], [])
        if vocabulary.targets.rules:
            return note + check_tagger(PrepareReport.load(records), vocabulary, config)
        return note + super().reach(config, records)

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

        # Keys are the schema's, and no names that the model has made up.
        values = [*map(_values, outputs)] if self.kind == "json" else outputs
        found, given = super().faults(values, rows, config, records), config.decode.schema
        if given not in (None, "none"):
            found["json_valid"] = json_valid(outputs, Schema.of(given))
        elif trained := vocabulary_of(records).targets.schema:
            found["json_valid"] = json_valid(outputs, load_schema(trained))
        return found

    @property
    def own_scores(self) -> tuple[str, ...]:
        return (
            ("json_match", "field_f1", "json_valid") if self.kind == "json" else super().own_scores
        )

    def mistake(self, source: str, target: str, prediction: Prediction) -> str:
        from pipeline.tasks.extraction.breakdown import mistakes

        is_parsed = self.kind == "json" and not (prediction.declined or prediction.truncated)
        found = mistakes(source, target, prediction.text) if is_parsed else iter(())
        return next(found, None) or super().mistake(source, target, prediction)

    def report_part(self, examples: "Sequence[Example]") -> dict[str, Any]:
        from pipeline.tasks.extraction.breakdown import break_down

        rows = [(one.source, one.target, one.prediction.text) for one in examples]
        own = {"breakdown": break_down(rows)} if self.kind == "json" else {}
        return super().report_part(examples) | own


def _values(text: str) -> str:
    value = container_in(text)
    return text if value is None else " ".join(str(json.loads(x)) for _, x in leaves(value))
