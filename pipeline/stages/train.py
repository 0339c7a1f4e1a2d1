"""Train: from records to model.keras."""

import shutil
import time
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from keras_copy.artifacts import atomic_file
from pipeline.own_heads import locate_head
from pipeline.stages.fingerprints import digest_file, digest_value
from pipeline.stages.run_folder import MODEL, PREVIOUS, TRAINING, Stamp
from pipeline.stages.stage import Stage, say


class Train(Stage):
    name = "train"
    outputs = (MODEL,)

    def inputs(self) -> dict[str, Any]:
        run = self.run
        written = run.finished("prepare").outputs
        files = sorted(run.task.training_files(run.records))
        head = locate_head(run.config.model.mechanism)
        inputs = run.settings(*run.task.model_sections, "train") | self.start_input()
        if run.config.train.steps:
            del inputs["train.minutes"]
        return inputs | {
            "the records": digest_value([written[str(f.relative_to(run.folder))] for f in files]),
            "the head's code": head and digest_file(head),
        }

    def execute(self, inputs: dict[str, Any]) -> dict[str, Any]:
        started = time.monotonic()
        import keras_copy

        run = self.run
        # Named after the inputs, so that training goes on only from checkpoints of its own.
        directory = run.folder / TRAINING / digest_value(inputs)[:12]
        start = run.start.keras_file if run.start else None
        model, summary = run.task.train(run.config, run.records, directory, start, started)
        self._keep_previous()
        keras_copy.save_model(model, run.folder / MODEL)
        for other in directory.parent.iterdir():
            if other != directory:
                shutil.rmtree(other, ignore_errors=True)
        return asdict(summary) | {"parameters": model.count_params()}

    def own_effects(self, stamp: Stamp) -> set[str]:
        return self.start_effect(stamp)

    def _keep_previous(self) -> None:
        """It may never have been served, and then this is its only copy."""
        current, folder = self.run.folder / MODEL, self.run.folder / PREVIOUS
        if not current.exists():
            return
        written = datetime.fromtimestamp(current.stat().st_mtime, UTC)
        kept = folder / f"{written:%Y%m%d-%H%M%S}-{digest_file(current)[:8]}.keras"
        with atomic_file(kept) as scratch:
            shutil.copy2(current, scratch)
        say(f"train: the previous model is kept as {kept}")
        if keep := self.run.config.release.keep:
            for old in sorted(folder.glob("*.keras"))[:-keep]:
                old.unlink()
