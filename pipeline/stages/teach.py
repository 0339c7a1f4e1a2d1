"""Teach: train the teacher on the pairs, and a model of the pairs alone to compare with."""

import shutil
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras_copy
from keras_copy.storage.files import atomic_directory
from keras_copy.tasks.text_task import task_of
from keras_copy.training.allocator import keep_freed_memory
from keras_copy.training.strategy import strategy_scope
from pipeline.config import RunConfig, load_config, read_preset
from pipeline.console import say
from pipeline.run_folder.checkpoints import checkpoint_folder, list_inputs
from pipeline.run_folder.run import MODEL, PAIRS_ALONE_MODEL, RECORDS, TEACHER, Run
from pipeline.stages.prepare import require_data_files
from pipeline.stages.stage import Stage
from pipeline.stages.train import Train
from pipeline.tasks.text_records import prepare_records, train_on_records, vocabulary_of
from pipeline.teachers import time_shares

if TYPE_CHECKING:
    from keras_copy.training.checkpoint import TrainingSummary


class Teach(Stage):
    name = "teach"
    outputs = (TEACHER,)

    def __init__(self, run: Run, compares: bool = True) -> None:
        """Unless it `compares`, it trains the teacher alone, with all of the time."""
        super().__init__(run)
        self._compares = compares

    def inputs(self) -> dict[str, Any]:
        run = self.run
        trained = run.config.teacher_kind in ("self", "preset")
        return Train(run).inputs_on_pairs() | {"teacher.name": trained and run.config.teacher.name}

    def lasting_inputs(self) -> dict[str, Any]:
        return Train(self.run).own_inputs()

    def execute(self, inputs: dict[str, Any]) -> dict[str, Any]:
        run, kind = self.run, self.run.config.teacher_kind
        list_inputs(work := checkpoint_folder(run, inputs, "teach-"), inputs)
        start = run.start.keras_file if run.start else None
        share = time_shares.TEACHER_SHARE if self._compares else 1.0
        plain = {"data": {"unlabelled": None}, "teacher": {"name": "self"}}
        require_data_files(run)
        keep_freed_memory()
        done: dict[str, TrainingSummary] = {}
        with atomic_directory(run.folder / TEACHER) as out:
            if kind == "self":
                say("teach: training on the unlabelled sources and the pairs")
                done[kind] = self._train(
                    run.config, share, work / "self", start, out / MODEL, run.records
                )
            elif kind == "preset":
                say(f"teach: training {run.config.teacher.name} on the pairs")
                config = self._changed(_preset(run.config.teacher.name), plain, {"init_from": None})
                done[kind] = self._train(config, share, work / "preset", None, out / MODEL)
            if self._compares and kind == "self" and not self._learns_from_sources():
                shutil.copyfile(out / MODEL, out / PAIRS_ALONE_MODEL)
                done["alone"] = replace(done[kind], seconds=0)
            elif self._compares:
                say("teach: training on the pairs alone, to compare with")
                config, share = self._changed(plain), time_shares.PAIRS_ALONE_SHARE
                done["alone"] = self._train(
                    config, share, work / "alone", start, out / PAIRS_ALONE_MODEL
                )
        seconds = round(sum(summary.seconds for summary in done.values()), 1)
        return {"seconds": seconds, "steps": {name: x.steps for name, x in done.items()}}

    def _learns_from_sources(self) -> bool:
        """Otherwise a model that teaches itself is one of the pairs alone."""
        return task_of(self.run.config.text, vocabulary_of(self.run.records).targets).denoises

    def _changed(self, *layers: dict[str, Any]) -> RunConfig:
        return load_config(self.run.config.model_dump(mode="json"), *layers)

    def _train(
        self,
        config: RunConfig,
        share: float,
        work: Path,
        start: Path | None,
        out: Path,
        records: Path | None = None,
    ) -> "TrainingSummary":
        """It goes on from what is in `work`. Without `records`, it prepares its own."""
        started, records = time.monotonic(), records or work / RECORDS
        if not records.is_dir():
            prepare_records(config, records, start, self.run.beam_options)
        config = time_shares.with_minutes(config, share * config.train.minutes)
        with strategy_scope(config.train):
            model, summary = train_on_records(
                config, records, work, start, started, shows_samples=False
            )
        keras_copy.save_model(model, out)
        return summary


def _preset(name: str) -> dict[str, Any]:
    """Less its budget, and its precision, which must be known before TensorFlow is imported."""
    layer = read_preset(name)
    own = {"minutes", "steps", "precision"}
    return layer | {"train": {k: v for k, v in layer.get("train", {}).items() if k not in own}}
