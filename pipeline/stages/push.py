"""Push: publish a blessed candidate as the next served version."""

from typing import Any

from pipeline.console import say
from pipeline.exported_model import ExportedModel
from pipeline.stages.evaluate import read_metrics
from pipeline.stages.stage import Stage
from serving.repository import Repository, Withdrawn


class Refused(Exception):
    """The candidate was not blessed, and any version that was served stays."""


class Push(Stage):
    name = "push"
    outputs = ()  # A repository guards its own content, and a rollback must not look like damage.

    def inputs(self) -> dict[str, Any]:
        return {
            "the export": self.run.finished("export").result["id"],
            "release.repository": self.run.config.release.repository,
        }

    def why_stale(self, inputs: dict[str, Any]) -> str | None:
        repositories = (self.run.repository, self.run.shared_repository)
        empty = [r.path for r in repositories if r and not r.versions()]
        return super().why_stale(inputs) or (f"{empty[0]} is empty" if empty else None)

    def execute(self, inputs: dict[str, Any]) -> dict[str, Any]:
        run = self.run
        metrics = read_metrics(run)
        blessed, shared = metrics["blessed"], run.shared_repository
        first = not run.repository.current() or self._is_served(run.repository)
        versions = {}
        if blessed and shared:
            versions["shared_version"] = self._push(shared, metrics["dev"])
        if blessed or first:
            versions["version"] = self._push(run.repository, metrics["dev"])
        if not blessed:
            reasons = "; ".join(check["text"] for check in metrics["checks"] if not check["passed"])
            if shared or not first:
                raise Refused(f"Not pushed to {(shared or run.repository).path}: {reasons}.")
            raise Refused(f"Not blessed, and served only as this run's first model: {reasons}.")
        return versions

    def _is_served(self, repository: Repository) -> bool:
        current = repository.current()
        return current is not None and ExportedModel(current).id == self.run.candidate.id

    def _push(self, repository: Repository, scores: dict[str, float]) -> int | None:
        if self._is_served(repository):
            return repository.versions()[-1]
        try:
            if repository.path != self.run.repository.path:  # which checks this itself
                self.run.repository.refuse_withdrawn(self.run.candidate.folder)
            number = repository.push(
                self.run.candidate.folder, self.run.config.release.keep, scores
            )
        except Withdrawn as withdrawn:
            say(f"push: {withdrawn}")
            return None
        say(f"push: published {repository.path}/{number}")
        return number
