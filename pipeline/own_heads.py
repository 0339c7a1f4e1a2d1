"""Finding the module of `--mechanism module:Class` without importing it, or TensorFlow."""

import importlib.util
import os
import sys
from pathlib import Path

from keras_copy.errors import InputError


def locate_head(mechanism: str) -> Path | None:
    """Make a user's own head importable from the current folder too, and return its file."""
    module, own, _ = mechanism.partition(":")
    if not own:
        return None
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # Last, so that a user's files shadow nothing installed.
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        spec = None
    if spec is None or spec.origin is None:
        raise InputError(
            f"model.mechanism={mechanism!r}: there is no module {module}. "
            "Run the command in the folder that holds it, or add that folder to PYTHONPATH."
        )
    return Path(spec.origin)
