"""The bulk prediction job: files of sources to one file of outputs, in order and with ids."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.ml.inference.base import KeyedModelHandler, ModelHandler, RunInference

from beam_jobs.bulk.output import output_format, write_rows
from beam_jobs.readers import ReadSettings, storage
from beam_jobs.readers.datasets import Group, file_groups, sources_in
from beam_jobs.runners.options import use_options
from beam_jobs.runners.runner import open_runner
from beam_jobs.runners.workspace import Workspace
from keras_copy.data.streaming import in_chunks
from keras_copy.errors import InputError
from keras_copy.storage.files import local_path

Model = Callable[[Sequence[str]], Iterable[Mapping[str, Any]]]
"""From sources to one JSON object each, in order."""

CHUNK_ROWS = 2000
_CHUNK_CHARACTERS = 1_000_000


def predict_files(
    *,
    pattern: str,
    out: str,
    load_model: Callable[..., Model],
    model: Path | None = None,
    read: ReadSettings | None = None,
    trained: ReadSettings | None = None,
    beam_options: Sequence[str] = (),
    observe: Callable[[Mapping[str, Any]], object] | None = None,
) -> int:
    """Write `out`, whole or not at all, in the format that its ending names. Returns its rows.

    `load_model` is pickled, and called once in each worker process. If there is a file or folder
    `model`, it is copied to the workers, and `load_model` gets its path there. An output has the
    row's `id`, which is FILE:LINE if it has none, and what the model returned. `trained` is as
    for `read_sources`. `observe` is called, in this process, with each output as it is written.
    """
    layout = output_format(out)
    options = use_options(beam_options)
    options.check_reachable(pattern)
    groups = file_groups(pattern, pairs=False)
    _check_out(out, groups)
    scratch = tempfile.gettempdir() if storage.is_remote(out) else os.path.dirname(out) or "."
    with open_runner(options, scratch) as runner:
        workspace = runner.workspace
        tasks = runner.file_tasks(groups)
        cut = partial(_cut, read=read, trained=trained, workspace=workspace)
        listed = runner.run("Read", tasks, runner.map(cut), len(tasks))
        runner.release_cores()
        chunks = [chunk for found in listed for chunk in found]
        fetch = model and runner.ship(model)
        load = (lambda: load_model(fetch())) if fetch else load_model
        steps = (
            "Load" >> beam.MapTuple(lambda key, name: (key, workspace.load(name)))
            | "Infer" >> RunInference(KeyedModelHandler(_ChunkHandler(load)))
            | "Write" >> beam.Map(_save_outputs, workspace)
        )
        parts = runner.run("Predict", chunks, steps, len(chunks)) if chunks else []
        columns = list(dict.fromkeys(["id", *(name for _, names in parts for name in names)]))

        def rows() -> Iterator[dict[str, Any]]:
            for row in (row for part, _ in parts for row in workspace.load(part)):
                if observe:
                    observe(row)
                yield row

        with storage.create(out) as file:
            return write_rows(file, layout, columns, rows())


def _check_out(out: str, groups: Sequence[Group]) -> None:
    inputs = {os.path.realpath(path) for group in groups for path in group}
    is_bucket = storage.is_remote(out) and out.count("/") < 3
    if is_bucket or out.endswith("/") or os.path.isdir(out) or os.path.realpath(out) in inputs:
        raise InputError(f"{out} is a folder or one of the inputs. Give --out a new file.")
    if storage.is_remote(out):
        storage.check_writable(out)
    else:
        local_path(out, "--out").parent.mkdir(parents=True, exist_ok=True)


class _ChunkHandler(ModelHandler):
    """An element is a chunk of (id, source), for the model makes better batches of it than Beam."""

    def __init__(self, load: Callable[[], Model]) -> None:
        super().__init__()
        self._load = load

    def load_model(self) -> Model:
        return self._load()

    def batch_elements_kwargs(self) -> Mapping[str, Any]:
        return {"min_batch_size": 1, "max_batch_size": 1}

    def run_inference(
        self, batch: Sequence[list[tuple[str, str]]], model: Model, inference_args: Any = None
    ) -> Iterator[list[dict[str, Any]]]:
        for chunk in batch:
            keys, sources = zip(*chunk, strict=True)
            yield [{"id": key, **output} for key, output in zip(keys, model(sources), strict=True)]


def _cut(
    task: tuple[int, Sequence[Group]],
    read: ReadSettings | None,
    trained: ReadSettings | None,
    workspace: Workspace,
) -> list[str] | InputError:
    """Read files into chunks of (id, source). Damage is returned, for a runner would try again."""
    number, groups = task
    rows = (row for group in groups for row in sources_in([group], read, trained))
    keyed = ((row.id or f"{os.path.basename(row.file)}:{row.line}", row.source) for row in rows)
    try:
        chunks = enumerate(in_chunks(keyed, lambda x: len(x[1]), CHUNK_ROWS, _CHUNK_CHARACTERS))
        return [workspace.save(f"chunk-{number}-{index}", chunk) for index, chunk in chunks]
    except InputError as error:
        return error


def _save_outputs(
    element: tuple[int, list[dict[str, Any]]], workspace: Workspace
) -> tuple[int, tuple[str, list[str]]]:
    """Returns the outputs' name in the workspace, and every field that any of them has."""
    key, outputs = element
    fields = list(dict.fromkeys(field for output in outputs for field in output))
    return key, (workspace.save(f"outputs-{key}", outputs), fields)
