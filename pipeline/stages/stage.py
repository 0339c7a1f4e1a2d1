"""What every stage shares: telling whether it is up to date, and recording that it is."""

import time
from abc import ABC, abstractmethod
from importlib import metadata
from typing import Any, ClassVar

from keras_copy.errors import InputError
from pipeline.console import say
from pipeline.run_folder.fingerprints import differences, digest_bert, digest_tree
from pipeline.run_folder.run import Run, Stamp

_MOST_NAMES = 4


class Stage(ABC):
    """A step that reads artifacts and writes artifacts."""

    name: ClassVar[str]
    outputs: ClassVar[tuple[str, ...]]
    """Files and folders of the run folder."""

    def __init__(self, run: Run) -> None:
        self.run = run

    @abstractmethod
    def inputs(self) -> dict[str, Any]:
        """All that decides the outputs: settings, and digests of what is read."""

    @abstractmethod
    def execute(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """Write the outputs, each whole or not at all, and return facts for later stages."""

    def ignored_inputs(self, stamp: Stamp) -> set[str]:
        """Inputs that changed only because this very run went on to be served."""
        return self.own_start(stamp)

    def lasting_inputs(self) -> dict[str, Any]:
        """Those that still count once the files outside the run folder are gone."""
        return self.inputs()

    def bring_up_to_date(self) -> None:
        inputs = self.inputs()
        reason = self.why_stale(inputs) or self.why_again()
        if reason is None:
            say(f"{self.name}: up to date")
            return
        say(f"{self.name}: starting" + (f", because {reason}" if self.run.stamp(self.name) else ""))
        started = time.monotonic()
        result = {"release": metadata.version("keras-copy"), **self.execute(inputs)}
        outputs = digest_tree(self.run.folder, self.outputs)
        seconds = round(time.monotonic() - started, 1)
        self.run.write_stamp(self.name, Stamp(inputs, outputs, result, seconds))
        say(f"{self.name}: done in {seconds} s")

    def why_stale(self, inputs: dict[str, Any]) -> str | None:
        """Why the stage must run, or None if it need not."""
        stamp = self.run.stamp(self.name)
        if stamp is None:
            return "it has not run"
        ignored = self.ignored_inputs(stamp)
        changed = [key for key in differences(stamp.inputs, inputs) if key not in ignored]
        if not changed:
            written = digest_tree(self.run.folder, self.outputs)
            changed = differences(stamp.outputs, dict.fromkeys(stamp.outputs) | written)
        if not changed:
            return None
        rest = f" and {len(changed) - _MOST_NAMES} more" if len(changed) > _MOST_NAMES else ""
        return f"{', '.join(changed[:_MOST_NAMES])}{rest} changed"

    def why_again(self) -> str | None:
        """Why a stage whose outputs are good may yet do better."""
        return None

    def why_unusable(self) -> str | None:
        """Why a later stage, run on its own, cannot build on this one."""
        try:
            return self.why_stale(self.inputs())
        except InputError:
            if (stamp := self.run.stamp(self.name)) is None:
                raise
            return self.why_stale(stamp.inputs | self.lasting_inputs())

    def start_input(self) -> dict[str, Any]:
        """The input that stands for `init_from`."""
        start = self.run.start
        return {"init_from": start.metadata.get("weights", start.id) if start else None}

    def bert_input(self) -> str | None:
        """The input that stands for `model.pretrained`, which an `init_from` model holds."""
        return None if self.run.start else digest_bert(self.run.config.model.pretrained)

    def own_start(self, stamp: Stamp) -> set[str]:
        """A run that starts from its own folder must not go on from its own result for ever."""
        trained = stamp.inputs.get("init_from") and self.run.stamp("train")
        own = trained and self.start_input()["init_from"] in trained.outputs.values()
        return {"init_from"} if own else set()
