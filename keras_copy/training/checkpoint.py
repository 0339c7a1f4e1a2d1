"""All that training needs to go on after an interruption, in one file."""

import json
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_copy.errors import InputError
from keras_copy.storage.files import atomic_file, check_version

FORMAT_VERSION = 1


@dataclass
class TrainingSummary:
    """What a training has done."""

    steps: int = 0
    seconds: float = 0.0
    best_step: int = 0
    skipped: int = 0
    """Steps left out because their gradient was not finite."""
    precision: str = "float32"
    """What `train.precision` came to."""
    adversarial: bool | None = None
    """Whether it trains adversarially. None until the step at which that is decided."""
    history: list[dict[str, Any]] = field(default_factory=list)
    """For each validation: step, seconds, loss, word_loss, copy_rate, the same with "dev_" before
    them, dev_accuracy and dev_unknown_rate."""


def save_checkpoint(
    path: Path, model: keras.Model, summary: TrainingSummary, best: list[np.ndarray]
) -> None:
    state = json.dumps({"format_version": FORMAT_VERSION, "summary": asdict(summary)})
    arrays = {f"now_{i}": variable.numpy() for i, variable in enumerate(_variables(model))}
    arrays |= {f"best_{i}": weight for i, weight in enumerate(best)}
    with atomic_file(path) as scratch:
        np.savez(scratch, state=state, **arrays)


def restore_checkpoint(path: Path, model: keras.Model) -> tuple[TrainingSummary, list[np.ndarray]]:
    """Set the weights, optimiser and random state; return the summary and the best weights."""
    try:
        with np.load(path) as file:
            state = json.loads(str(file["state"]))
            now, best = (
                [file[name] for name in file.files if name.startswith(prefix)]
                for prefix in ("now_", "best_")
            )
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged ({error}). Delete it to train afresh.") from error
    check_version(state.get("format_version"), FORMAT_VERSION, str(path))
    variables = _variables(model)
    if [tuple(v.shape) for v in variables] != [value.shape for value in now]:
        raise InputError(f"{path} is another model's checkpoint. Delete it, or use another folder.")
    for variable, value in zip(variables, now, strict=True):
        variable.assign(value)
    return TrainingSummary(**state["summary"]), best


def _variables(model: keras.Model) -> list[keras.Variable]:
    return [*model.variables, *model.optimizer.variables]
