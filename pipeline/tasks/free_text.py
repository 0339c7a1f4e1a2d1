"""What a run of free text adds to any of text."""

from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.reports.data_checks import DataChecks
from pipeline.tasks.text import TextTask

if TYPE_CHECKING:
    from pipeline.config import RunConfig


class FreeText(TextTask):
    def checks(self, config: "RunConfig", records: Path) -> DataChecks:
        checks = super().checks(config, records)
        if self.kind != "edits" or config.model.mechanism == "none":
            return checks
        advice = (
            "The targets are mostly their sources. With --preset edit, text that needs no "
            "change comes back untouched, input can have any length, and edits are listed."
        )
        return checks + DataChecks([], [advice])
