"""Models on the Hugging Face hub. Imports no TensorFlow."""

import re
from functools import cache
from pathlib import Path

from keras_copy.errors import InputError

CARD = "README.md"
_NEEDED = ("config.json", "model.safetensors")
_COMMIT = re.compile("[0-9a-f]{40}")
_PATIENCE = 4  # seconds


@cache
def download(name: str, revision: str | None, files: tuple[str, ...]) -> Path:
    """The folder in the hub's cache that has those of the `files` that the model has."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    # A commit never changes, so the hub need not be asked for one that is here.
    found = (try_to_load_from_cache(name, x, revision=revision) for x in _NEEDED)
    try:
        is_here = bool(_COMMIT.fullmatch(revision or "")) and all(isinstance(x, str) for x in found)
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=[*files], local_files_only=is_here
            )
        )
    except Exception as error:  # The hub's errors, and its HTTP library's, share no other base.
        raise _not_given(name, error) from error


def cached_or_newest(name: str) -> str:
    """The model's revision. It asks the hub only if none is cached, and then does not wait long."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(name, "model.safetensors"), str):
        return Path(cached).parent.name
    try:
        get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=_PATIENCE)
    except Exception as error:
        raise _not_given(name, error) from error
    return "main"


def licence_of(folder: Path) -> str | None:
    """What the model's card says."""
    card = (folder / CARD).read_text("utf-8", "replace") if (folder / CARD).is_file() else ""
    return found[1] if (found := re.search(r"^license: *([\w.+-]+)", card, re.MULTILINE)) else None


def _not_given(name: str, error: Exception) -> InputError:
    reason = str(error).strip().partition("\n")[0]
    return InputError(
        f"{name} is no folder, and the Hugging Face hub did not give it ({reason}). "
        "Check the name and the connection."
    )
