"""Which kind of teacher a config names. Imports no TensorFlow."""

from pathlib import Path
from typing import Literal

from keras_copy.errors import InputError
from pipeline.config.schema import RunConfig

Kind = Literal["none", "self", "preset", "run", "url"]


def teacher_kind(config: RunConfig) -> Kind:
    """A loaded config has a run folder as an absolute path, so any other word is a preset."""
    name = config.teacher.name
    if not config.data.unlabelled or name == "none":
        return "none"
    if name == "self":
        return "self"
    if name.startswith(("http://", "https://")):
        return "url"
    return "run" if Path(name).is_absolute() else "preset"


def check_teacher(config: RunConfig, presets: list[str]) -> None:
    """`presets` are those with a pretrained encoder."""
    teacher, kind = config.teacher, teacher_kind(config)
    if config.data.unlabelled and config.task != "text":
        raise InputError("Point sets are labelled by a solver. Leave out --unlabelled.")
    if config.data.unlabelled and config.train.distribute == "multi-worker":
        raise InputError("--unlabelled trains on one machine. Set train.distribute to none.")
    if teacher.name not in ("self", "none") and not config.data.unlabelled:
        raise InputError("A teacher needs sources to label. Give them with --unlabelled FILE.")
    if kind == "url" and not teacher.model:
        raise InputError("A teacher at a URL needs its model's name: --set teacher.model=NAME.")
    if kind == "preset" and teacher.name not in presets:
        raise InputError(
            f"--teacher {teacher.name} is no folder, and no preset with a pretrained encoder. Give "
            f"{', '.join(presets)}, self, none, a run folder, or a URL that starts with http."
        )
