"""Mistakes in a run's choice of teacher, which show before any time is spent on training."""

from importlib.util import find_spec
from pathlib import Path

from keras_copy.errors import InputError
from pipeline.config import RunConfig, preset_names, read_preset
from pipeline.exported_model import ExportedModel
from pipeline.run_folder.run import Run
from serving.runtime.metadata import takes_text


def check_teacher(config: RunConfig) -> None:
    teacher, kind = config.teacher, config.teacher_kind
    if config.data.unlabelled and config.train.distribute == "multi-worker":
        raise InputError("--unlabelled trains on one machine. Set train.distribute to none.")
    if teacher.name not in ("self", "none") and not config.data.unlabelled:
        raise InputError("A teacher needs sources to label. Give them with --unlabelled FILE.")
    if kind == "url" and not teacher.model:
        raise InputError("A teacher at a URL needs its model's name: --set teacher.model=NAME.")
    if kind == "preset" and teacher.name not in (presets := _pretrained_presets()):
        raise InputError(
            f"--teacher {teacher.name} is no folder, and no preset with a pretrained encoder. Give "
            f"{', '.join(presets)}, self, none, a run folder, or a URL that starts with http."
        )


def check_teacher_works(run: Run) -> None:
    kind = run.config.teacher_kind
    if kind == "run" and not run.stamp("label"):
        teacher_export(run)
    if kind == "url" and not find_spec("openai"):
        raise InputError("A teacher at a URL needs the extra teacher: pip install '.[teacher]'")


def teacher_export(run: Run) -> ExportedModel:
    """The served version of the run folder that is the teacher."""
    if Path(run.config.teacher.name) == run.folder.resolve():
        raise InputError("A run cannot be its own teacher. Leave out --teacher for self-training.")
    export = ExportedModel.find(run.config.teacher.name)
    if not takes_text(export.metadata):
        raise InputError(f"{export.folder} is a model of point sets. Give a teacher of text.")
    return export


def _pretrained_presets() -> list[str]:
    return [name for name in preset_names() if read_preset(name).get("model", {}).get("pretrained")]
