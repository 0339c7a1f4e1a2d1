"""The bulk prediction job: files of sources to one JSON Lines file, in order and with ids."""

import gzip
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.ml.inference.base import KeyedModelHandler, ModelHandler, RunInference

from beam_jobs.readers import ReadSettings, Row
from beam_jobs.readers.datasets import Group, file_groups, read_group_sources
from beam_jobs.readers.files import is_remote
from beam_jobs.runners.runner import open_runner
from beam_jobs.runners.workspace import Workspace, create
from keras_copy.errors import InputError

Model = Callable[[Sequence[str]], Iterable[Mapping[str, Any]]]
"""From sources to one JSON object each, in order."""

CHUNK_ROWS = 2000
_CHUNK_CHARACTERS = 1_000_000


def predict_files(
    *,
    pattern: str,
    out: str,
    load_model: Callable[[], Model],
    read: ReadSettings | None = None,
    trained: ReadSettings | None = None,
    beam_options: Sequence[str] = (),
) -> int:
    """Write `out`, whole or not at all, and return its number of lines.

    `load_model` is pickled, and called once in each worker process. A line has the row's `id`,
    which is FILE:LINE if it has none, and what the model returned. `trained` is as for
    `read_sources`.
    """
    groups = file_groups(pattern, pairs=False)
    if not is_remote(out):
        inputs = {os.path.realpath(path) for group in groups for path in group}
        if os.path.isdir(out) or os.path.realpath(out) in inputs:
            raise InputError(f"{out} is a folder or one of the inputs. Give --out a new file.")
    scratch = tempfile.gettempdir() if is_remote(out) else os.path.dirname(out) or "."
    with open_runner(beam_options, scratch) as runner:
        workspace = runner.workspace
        tasks = runner.file_tasks(groups)
        cut = partial(_cut, read=read, trained=trained, workspace=workspace)
        listed = runner.run("Read", tasks, runner.map(cut), len(tasks))
        runner.release_cores()
        chunks = [chunk for found in listed for chunk in found]
        steps = (
            "Load" >> beam.MapTuple(lambda key, name: (key, workspace.load(name)))
            | "Infer" >> RunInference(KeyedModelHandler(_ChunkHandler(load_model)))
            | "Write" >> beam.Map(_write, workspace, out.endswith(".gz"))
        )
        parts = runner.run("Predict", chunks, steps, len(chunks)) if chunks else []
        if not is_remote(out):
            os.makedirs(os.path.dirname(out) or ".", exist_ok=True)
        with create(out) as file:
            for name, _ in parts:
                workspace.copy_into(name, file)  # gzip members can be joined too
    return sum(count for _, count in parts)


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
    """Read some files into chunks. Damage is returned, for a runner would try again."""
    number, groups = task
    rows = (row for group in groups for row in read_group_sources(group, read, trained))
    try:
        return [
            workspace.save(
                f"chunk-{number}-{index}",
                [(_id(row), row.source) for row in chunk],
            )
            for index, chunk in enumerate(_chunks(rows))
        ]
    except InputError as error:
        return error


def _id(row: Row) -> str:
    return row.id or f"{os.path.basename(row.file)}:{row.line}"


def _chunks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    chunk: list[Row] = []
    characters = 0
    for row in rows:
        chunk.append(row)
        characters += len(row.source)
        if len(chunk) >= CHUNK_ROWS or characters >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def _write(
    element: tuple[int, list[dict[str, Any]]], workspace: Workspace, compress: bool
) -> tuple[int, tuple[str, int]]:
    key, outputs = element
    lines = "".join(json.dumps(output, ensure_ascii=False) + "\n" for output in outputs)
    for separator in "\x85\u2028\u2029":  # some readers end a line there
        lines = lines.replace(separator, f"\\u{ord(separator):04x}")
    content = lines.encode(errors="backslashreplace")
    name = workspace.write(f"part-{key}", gzip.compress(content, mtime=0) if compress else content)
    return key, (name, len(outputs))
