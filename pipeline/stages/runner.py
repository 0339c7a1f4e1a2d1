"""Running stages in order, in one process."""

import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from keras_copy.errors import InputError
from keras_copy.storage.files import disk_errors
from keras_copy.training.strategy import is_chief
from pipeline.console import say
from pipeline.evaluation.blessing import check_score_names
from pipeline.run_folder.device_model import sync_device_model
from pipeline.run_folder.run import Run, locked
from pipeline.stages.evaluate import Evaluate
from pipeline.stages.export import Export
from pipeline.stages.label import Label
from pipeline.stages.prepare import Prepare
from pipeline.stages.push import Push
from pipeline.stages.stage import Stage
from pipeline.stages.teach import Teach
from pipeline.stages.train import Train
from pipeline.teachers.checks import check_teacher, check_teacher_works

STAGES: dict[str, type[Stage]] = {
    stage.name: stage for stage in (Prepare, Train, Export, Evaluate, Push)
}


def run_stages(run: Run, names: Sequence[str] = tuple(STAGES), show_checks: bool = True) -> None:
    """Bring the consecutive stages `names` up to date. Those before them must be so already."""
    # These mistakes show before anything is written, and before any training time is spent.
    check_score_names(run.config.release, run.task.row_metrics, run.task.metrics)
    check_teacher(run.config)
    run.check_paths(names)
    run.served()
    if "train" in names:
        check_teacher_works(run)
    if "train" in names and "TF_CONFIG" in os.environ and not is_chief(run.config.train):
        _assist(run.settled(), names)
        return
    # Libraries print their progress, and standard output is for results.
    with locked(run.folder), disk_errors(), redirect_stdout(sys.stderr):
        if names[0] == "prepare":  # First, so that unreadable files leave the saved config alone.
            Prepare(run).bring_up_to_date()
        run = run.settled()
        for name in list(STAGES)[: list(STAGES).index(names[0])]:
            reasons = (stage.why_unusable() for stage in _parts(run, name))
            if reason := next(filter(None, reasons), None):
                raise InputError(
                    f"{names[0]} needs {name} to be up to date in {run.folder}, but {reason}. "
                    f"Run `keras-copy {name}` with these options first, or `keras-copy run`."
                )
        stages = [stage for name in names if name != "prepare" for stage in _parts(run, name)]
        run.write_config()
        if show_checks and names[0] in ("prepare", "train"):
            _show_checks(run)
        try:
            for stage in stages:
                stage.bring_up_to_date()
        finally:
            sync_device_model(run.folder)


def _parts(run: Run, name: str) -> list[Stage]:
    """With a teacher, training is three stages."""
    if name == "train" and run.has_teacher:
        return [Teach(run), Label(run), Train(run)]
    return [STAGES[name](run)]


def _assist(run: Run, names: Sequence[str]) -> None:
    """Train beside the chief, without the lock and without writing."""
    if list(names) != ["train"]:
        raise InputError("TF_CONFIG says that this is not the chief. Run `keras-copy train` here.")
    stage = Train(run)
    if stage.why_stale(inputs := stage.inputs()):
        stage.fit(inputs)


def _show_checks(run: Run) -> None:
    checks = run.task.checks(run.config, run.records)
    width = max((len(label) for label, _ in checks.facts), default=0)
    for label, value in checks.facts:
        say(f"  {label:{width}}  {value}")
    for advice in checks.advice:
        say(f"  Advice: {advice}")
