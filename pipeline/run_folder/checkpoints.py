"""Which folder holds a training's checkpoints, so that it goes on only from those of its own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keras_copy.storage import migrations
from keras_copy.storage.files import read_json, write_json
from pipeline.config.schema import default_settings
from pipeline.run_folder.fingerprints import differences, digest_value
from pipeline.run_folder.run import TRAINING, Run

FORMAT_VERSION = 1
_INPUTS = "inputs.json"


def checkpoint_folder(run: Run, inputs: Mapping[str, Any], prefix: str = "") -> Path:
    """The one that lists these `inputs`, or else a new one. A name alone would change whenever a
    setting is added or removed."""

    def named(listed: Mapping[str, Any]) -> Path:
        return run.folder / TRAINING / f"{prefix}{digest_value(listed)[:12]}"

    found = {named(old): old for old in migrations.unlisted_checkpoint_inputs(inputs)}
    for file in sorted(run.folder.glob(f"{TRAINING}/{prefix}{'?' * 12}/{_INPUTS}")):
        found[file.parent] = read_json(file, FORMAT_VERSION)
    for folder, listed in found.items():
        then = migrations.stage_inputs(listed, default_settings())
        if folder.is_dir() and not differences(then, inputs):
            return folder
    return named(inputs)


def list_inputs(folder: Path, inputs: Mapping[str, Any]) -> None:
    write_json(folder / _INPUTS, inputs, FORMAT_VERSION)
