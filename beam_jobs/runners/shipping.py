"""Getting a local model to the workers."""

import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from beam_jobs.runners.runner import Runner
from beam_jobs.runners.workspace import Workspace


def ship(model: Path, runner: Runner) -> Callable[[], Path]:
    """A function that gives, on any worker, the path of the file or folder `model` there."""
    if runner.options.embedded:
        return partial(Path, model)
    workspace, files = runner.workspace, filter(Path.is_file, [model, *model.rglob("*")])
    workspace.save("model", {str(f.relative_to(model.parent)): f.read_bytes() for f in files})
    return lambda: Path(_fetch(workspace).name, model.name)


@cache
def _fetch(workspace: Workspace) -> tempfile.TemporaryDirectory[str]:
    """A worker's own copy, which the cache keeps until the process ends."""
    folder = tempfile.TemporaryDirectory(prefix="keras-copy-")
    for name, content in workspace.load("model").items():
        Path(folder.name, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder.name, name).write_bytes(content)
    return folder
