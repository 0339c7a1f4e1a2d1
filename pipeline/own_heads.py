"""A user's own head on the command line: naming it, and finding it in the current folder."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from keras_copy.heads.lookup import TRUSTED, check_stored_head, module_files

_NAMING = r"(?:model\.mechanism=)?([\w.]+):\w+"


def trust_heads(words: Iterable[str | None]) -> None:
    """Trust the modules that the user's words `[model.mechanism=]module:Class` name."""
    TRUSTED.update(named[1] for word in words if (named := re.fullmatch(_NAMING, word or "")))


def take_heads(overrides: Iterable[str] | None) -> list[str]:
    """For a trained model, `--set model.mechanism=module:Class` only trusts. Returns the rest."""
    overrides = list(overrides or ())
    heads = [text for text in overrides if "=" in text and re.fullmatch(_NAMING, text)]
    trust_heads(heads)
    return [text for text in overrides if text not in heads]


def locate_head(mechanism: str) -> Path | None:
    """Check a user's head, make it importable from the current folder too, and return its file."""
    module, own, _ = mechanism.partition(":")
    if not own:
        return None
    here = os.getcwd()
    check_stored_head(mechanism, [here])
    if file := getattr(sys.modules.get(module), "__file__", None):
        return Path(file)
    files = module_files(module, [here])
    # Only for a head that lies there, since libraries try imports that any file could answer.
    if files != module_files(module):
        sys.path.append(here)  # Last, so that a user's files shadow nothing installed.
    return files[-1] if files else None
