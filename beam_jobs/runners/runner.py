"""Running a Beam job, in a shape that every runner gets right.

Dask runs only the last branch of a pipeline, ignores output tags, has no metrics, and computes a
side input again for each partition. So a job here is one chain from a list of tasks to one
result, with counts and errors as data, and what needs a result is the next job.
"""

import itertools
import logging
import os
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import apache_beam as beam
import grpc
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.pipeline import AppliedPTransform, PipelineVisitor
from apache_beam.transforms.window import GlobalWindows

from beam_jobs.readers.datasets import Group
from beam_jobs.readers.storage import file_size, is_remote
from beam_jobs.runners.options import BeamOptions
from beam_jobs.runners.processes import run_task, start_pool, usable_cores
from beam_jobs.runners.wheel import build_wheel
from beam_jobs.runners.workspace import Workspace, temporary_workspace
from keras_copy.errors import InputError
from keras_copy.storage.files import disk_errors

_MAX_FILE_TASKS = 256
_BYTES_WORTH_PROCESSES = 32 << 20
_POOLS: dict[str, Executor] = {}
"""By workspace. Beam pickles its steps even in one process, and a pool cannot be pickled."""


class Runner:
    """The runner that the Beam options choose, and a workspace for its jobs."""

    def __init__(self, options: BeamOptions, workspace: Workspace, flags: Sequence[str]) -> None:
        self.options, self.workspace, self._flags = options, workspace, list(flags)

    def file_tasks(self, groups: Sequence[Group]) -> list[tuple[int, list[Group]]]:
        """Divide files, in order, into numbered tasks, and take more cores if they are large."""
        self.options.check_reachable(*itertools.chain.from_iterable(groups))
        if not self.options.embedded:  # workers have their own working directories
            groups = [tuple(p if is_remote(p) else os.path.abspath(p) for p in g) for g in groups]
        count = min(len(groups), _MAX_FILE_TASKS)
        sizes = itertools.accumulate(file_size(path) for group in groups for path in group)
        if self.options.embedded and any(total > _BYTES_WORTH_PROCESSES for total in sizes):
            self.use_cores(count)
        bounds = (index * len(groups) // count for index in range(count + 1))
        return [(n, list(groups[a:b])) for n, (a, b) in enumerate(itertools.pairwise(bounds))]

    def use_cores(self, tasks: int) -> None:
        """Let the embedded runner spread the coming steps, which have this many large tasks."""
        if self.options.embedded and tasks > 1 and self.workspace.root not in _POOLS:
            asked = self.options.given.get("direct_num_workers")
            if (processes := asked or min(usable_cores(), tasks)) > 1:
                _POOLS[self.workspace.root] = start_pool(processes)

    def release_cores(self) -> None:
        if pool := _POOLS.pop(self.workspace.root, None):
            pool.shutdown(kill_workers=True)  # type: ignore[call-arg]

    def ship(self, model: Path) -> Callable[[], Path]:
        """A function that gives, on any worker, the path of the file or folder `model` there."""
        if self.options.embedded:
            return partial(Path, model)
        workspace, files = self.workspace, filter(Path.is_file, [model, *model.rglob("*")])
        workspace.save("model", {str(f.relative_to(model.parent)): f.read_bytes() for f in files})
        return lambda: Path(_fetch_model(workspace).name, model.name)

    def map(self, function: Callable[[Any], Any]) -> beam.PTransform:
        """A step from (key, value) to (key, function(value)), on all the cores in use."""
        return beam.ParDo(_Spread(function, self.workspace.root))

    def run(
        self, name: str, tasks: Sequence[Any], steps: beam.PTransform, results: int
    ) -> list[Any]:
        """Send (index, task) through `steps`, and return their values for keys 0 to `results`."""
        workspace, result = self.workspace, f"result-{uuid.uuid4().hex}"
        pipeline = self._pipeline()
        (
            pipeline
            | "Tasks" >> beam.Create(list(enumerate(tasks))).with_output_types(tuple[int, Any])
            | name >> steps
            | "Gather" >> gather()
            | "Save" >> beam.MapTuple(lambda _, values: workspace.save(result, values))
        )
        check_shape(pipeline)
        with disk_errors(), _failures_unlogged():
            self._execute(pipeline)
        try:
            values = self.workspace.load(result)
        except FileNotFoundError:
            raise InputError(
                f"The job {name} ended without a result in {self.workspace.root}. Every worker "
                "must see that folder: give a shared one with -- --temp_location=FOLDER."
            ) from None
        if sorted(values) != list(range(results)):
            raise RuntimeError(f"The runner returned {len(values)} of {results} results of {name}.")
        for key in range(results):
            if isinstance(values[key], InputError):
                raise values[key]
        return [values[key] for key in range(results)]

    def _pipeline(self) -> beam.Pipeline:
        try:
            return beam.Pipeline(self.options.create_runner(), PipelineOptions(self._flags))
        except ValueError as error:
            raise InputError(f"Beam refuses its options: {error}") from None

    def _execute(self, pipeline: beam.Pipeline) -> None:
        dask = self.options.name == "dask"
        try:
            running = pipeline.run()
        except grpc.FutureTimeoutError:
            raise InputError("The job service does not answer. Check --job_endpoint.") from None
        except OSError as error:
            if not dask:
                raise
            raise InputError(f"Dask does not answer: {error}. Check its address.") from None
        except RuntimeError as error:  # Beam wraps what a step raises
            if isinstance(error.__context__, OSError | InputError):
                raise error.__context__ from None
            raise
        try:
            running.wait_until_finish()
        finally:
            if dask:
                running.client.close()


@contextmanager
def open_runner(options: BeamOptions, scratch: str) -> Iterator[Runner]:
    """A runner whose workspace is under --temp_location, or else under the folder `scratch`."""
    flags = list(options.flags)
    with ExitStack() as stack:
        parent = options.given.get("temp_location") or scratch
        workspace = stack.enter_context(temporary_workspace(parent, options.storage_flags))
        if options.embedded:
            flags.append("--direct_num_workers=1")
        if options.name == "dask" and not {"npartitions", "partition_size"} & options.given.keys():
            flags.append("--dask_partition_size=1")  # a task is large already
        if options.remote:
            wheel = build_wheel(Path(stack.enter_context(TemporaryDirectory())))
            flags.append(f"--extra_package={wheel}")
        runner = Runner(options, workspace, flags)
        stack.callback(runner.release_cores)
        yield runner


@beam.ptransform_fn
def gather(keyed: beam.PCollection) -> beam.PCollection:
    """All of (key, value) as one (0, {key: value}). A task that ran twice counts once."""
    return (
        keyed
        | "OneKey" >> beam.Map(lambda item: (0, item)).with_output_types(tuple[int, Any])
        | "Group" >> beam.GroupByKey()
        | "Index" >> beam.MapTuple(lambda key, items: (key, dict(items)))
    )


def check_shape(pipeline: beam.Pipeline) -> None:
    """Refuse a pipeline of which Dask would silently run only a part."""
    steps: list[AppliedPTransform] = []

    class Collect(PipelineVisitor):
        def visit_transform(self, step: AppliedPTransform) -> None:
            steps.append(step)

    pipeline.visit(Collect())
    used = {value.producer for step in steps for value in step.inputs}
    ends = [step.full_label for step in steps if step not in used]
    tagged = [step.full_label for step in steps if getattr(step.transform, "output_tags", None)]
    if len(ends) > 1 or tagged:
        raise ValueError(f"A job must have one end and no tags. Ends: {ends}. Tagged: {tagged}.")


@cache
def _fetch_model(workspace: Workspace) -> TemporaryDirectory[str]:
    """A worker's own copy, which the cache keeps until the process ends."""
    folder = TemporaryDirectory(prefix="keras-copy-")
    for name, content in workspace.load("model").items():
        Path(folder.name, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder.name, name).write_bytes(content)
    return folder


@contextmanager
def _failures_unlogged() -> Iterator[None]:
    """Beam logs the traceback of a failed step, and then raises the error as well."""
    logger = logging.getLogger("apache_beam.runners.common")
    before, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = before


class _Spread(beam.DoFn):
    """Applies a function here, or in the workspace's pool if this process has one."""

    def __init__(self, function: Callable[[Any], Any], root: str) -> None:
        self._function, self._root = function, root

    def start_bundle(self) -> None:
        self._pending: deque[tuple[int, Future]] = deque()

    def process(self, element: tuple[int, Any]) -> Iterable[tuple[int, Any]]:
        key, value = element
        if pool := _POOLS.get(self._root):
            self._pending.append((key, pool.submit(run_task, self._function, value)))
        else:
            yield key, run_task(self._function, value)

    def finish_bundle(self) -> Iterable[Any]:
        while self._pending:
            key, future = self._pending.popleft()
            yield GlobalWindows.windowed_value((key, future.result()))
