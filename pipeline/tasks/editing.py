"""What a run and the commands do for an editing model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from keras_copy.data.sampling import spread
from keras_copy.tasks.editing.marks import PROSE_ENDINGS
from keras_copy.tasks.editing.rules import EditingRules
from pipeline.evaluation.edits import edit_scores
from pipeline.reports.data_checks import DataChecks
from pipeline.reports.marking import VISIBLE
from pipeline.tasks.text import TextTask
from pipeline.tasks.text_records import vocabulary_of
from serving.runtime.prediction import Prediction

if TYPE_CHECKING:
    from beam_jobs.readers import Row
    from pipeline.config import RunConfig
    from pipeline.exported_model import ExportedModel


_MARGINS = (0, 1, 2, 4, 8)
_TRIED_ROWS = 300


class Editing(TextTask):
    edits = True

    def choose_metric(self, config: "RunConfig", records: Path) -> tuple[str, str]:
        return self.exactly(records, "edits of their sources")

    def checks(self, config: "RunConfig", records: Path) -> DataChecks:
        from beam_jobs.prepare.report import PrepareReport

        report, rules = PrepareReport.load(records), vocabulary_of(records).targets.rules
        facts = [("Editing", str(EditingRules.from_config(rules)))] if rules else []
        advice = (
            "The targets are less than half as long as their sources, which is more than "
            "editing. Unless each sentence can be rewritten alone, leave out --preset edit."
        )
        shrinks = report.target.median < report.source.median / 2
        return super().checks(config, records) + DataChecks(facts, [advice] * shrinks)

    def trade_offs(self, export: "ExportedModel", rows: "Sequence[Row]") -> dict[str, Any]:
        from keras_copy.settings import DecodeSettings
        from keras_copy.tasks.editing.trying import outputs_by_margin
        from pipeline.metrics import unchanged

        rows, decode = spread(rows, _TRIED_ROWS), DecodeSettings(**export.metadata["decode"])
        sources, targets = [row.source for row in rows], [row.targets[0] for row in rows]
        margins = sorted({*_MARGINS, decode.edit_margin})
        tried = outputs_by_margin(export.model, decode, [*sources, *targets], margins)
        table = [
            {
                "edit_margin": margin,
                "exact_text": 100 * fmean(self.right(outputs[: len(rows)], rows, "exact_text")),
                **edit_scores(outputs[: len(rows)], targets, sources),
                "targets_left_alone": unchanged(outputs[len(rows) :], targets, targets),
            }
            for margin, outputs in zip(margins, tried, strict=True)
        ]
        return {"edit_margins": {"rows": len(rows), "table": table}}

    def reading_for(self, input: str | None, reading: Mapping[str, Any]) -> dict[str, Any]:
        """The tabs of a text file are part of its text."""
        from beam_jobs.readers.datasets import all_end_with

        is_prose = input and "source" not in reading and all_end_with(input, PROSE_ENDINGS)
        return {"format": "lines", **reading} if is_prose else dict(reading)

    def changes(self, source: str, prediction: Prediction) -> list[tuple[str, str]]:
        """The source with its edits: pieces that are "kept", "removed" or "added".

        A change that is all white space is made visible.
        """
        pieces, position = [], 0
        for edit in prediction.edits or ():
            begin, end = edit.span
            pieces.append((source[position:begin], "kept"))
            for text, kind in [(source[begin:end], "removed"), (edit.text, "added")]:
                pieces.append((text.translate(VISIBLE) if text.isspace() else text, kind))
            position = end
        return [piece for piece in [*pieces, (source[position:], "kept")] if piece[0]]
