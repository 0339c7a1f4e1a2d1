"""Running a Beam job, in a shape that every runner gets right.

Dask runs only the last branch of a pipeline, ignores output tags, has no metrics, and computes a
side input again for each partition. So a job here is one chain from a list of tasks to one
result, with counts and errors as data, and what needs a result is the next job.
"""

import gc
import itertools
import os
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.pipeline import AppliedPTransform, PipelineVisitor
from apache_beam.runners.runner import create_runner
from apache_beam.transforms.window import GlobalWindows

from beam_jobs.readers.datasets import Group
from beam_jobs.readers.files import is_remote
from beam_jobs.runners.processes import start_pool, usable_cores
from beam_jobs.runners.workspace import Workspace, temporary_workspace
from keras_copy.errors import InputError

_EMBEDDED = ("direct", "switchingdirect", "fnapi")
# Beam's DirectRunner would first try to download and start a binary, and Dask's has no short name.
_RUNNERS = dict.fromkeys(_EMBEDDED, "apache_beam.runners.portability.fn_api_runner.FnApiRunner") | {
    "dask": "apache_beam.runners.dask.dask_runner.DaskRunner"
}
_MAX_FILE_TASKS = 256
_BYTES_WORTH_PROCESSES = 32 << 20
_POOLS: dict[str, Executor] = {}
"""By workspace. Beam pickles its steps even in one process, and a pool cannot be pickled."""


class Runner:
    """The runner that the Beam options choose, and a workspace for its jobs."""

    def __init__(self, flags: Sequence[str], given: dict[str, Any], workspace: Workspace) -> None:
        self.workspace = workspace
        self._flags, self._given = list(flags), given
        self._name = _runner_name(given)
        self.embedded = self._name in _EMBEDDED and (
            given.get("direct_running_mode", "in_memory") == "in_memory"
        )

    def file_tasks(self, groups: Sequence[Group]) -> list[tuple[int, list[Group]]]:
        """Divide files, in order, into numbered tasks, and take more cores if they are large."""
        local = [path for group in groups for path in group if not is_remote(path)]
        if not self.embedded:  # workers have their own working directories
            groups = [tuple(p if is_remote(p) else os.path.abspath(p) for p in g) for g in groups]
        count = min(len(groups), _MAX_FILE_TASKS)
        if sum(map(os.path.getsize, local)) > _BYTES_WORTH_PROCESSES:
            self.use_cores(count)
        bounds = (index * len(groups) // count for index in range(count + 1))
        return [(n, list(groups[a:b])) for n, (a, b) in enumerate(itertools.pairwise(bounds))]

    def use_cores(self, tasks: int) -> None:
        """Let the embedded runner spread the coming steps, which have this many large tasks."""
        if self.embedded and tasks > 1 and self.workspace.root not in _POOLS:
            processes = self._given.get("direct_num_workers") or min(usable_cores(), tasks)
            if processes > 1:
                _POOLS[self.workspace.root] = start_pool(processes)

    def release_cores(self) -> None:
        if pool := _POOLS.pop(self.workspace.root, None):
            pool.shutdown(kill_workers=True)  # type: ignore[call-arg]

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
        try:
            self._execute(pipeline)
        except RuntimeError as error:  # Beam wraps what a step raises, such as a full disk
            if isinstance(error.__context__, OSError | InputError):
                raise error.__context__ from None
            raise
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
        flags = self._flags
        if self.embedded:
            flags = [*flags, "--direct_num_workers=1"]
        if self._name == "dask" and not {"npartitions", "partition_size"} & self._given.keys():
            flags = [*flags, "--dask_partition_size=1"]  # a task is large already
        try:
            runner = create_runner(_RUNNERS.get(self._name) or self._given["runner"])
            return beam.Pipeline(runner, PipelineOptions(flags))
        except (ValueError, ImportError) as error:
            raise InputError(f"Beam refuses its options: {error}") from None

    def _execute(self, pipeline: beam.Pipeline) -> None:
        try:
            running = pipeline.run()
        except OSError as error:
            if self._name != "dask":
                raise
            raise InputError(f"Dask does not answer: {error}. Check its address.") from None
        try:
            running.wait_until_finish()
        finally:
            if self._name == "dask":
                running.client.close()


@contextmanager
def open_runner(flags: Sequence[str], scratch: str) -> Iterator[Runner]:
    """A runner whose workspace is under --temp_location, or else under the folder `scratch`."""
    given = _parse(flags)
    with temporary_workspace(given.get("temp_location") or scratch) as workspace:
        runner = Runner(flags, given, workspace)
        try:
            yield runner
        finally:
            runner.release_cores()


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


class _Spread(beam.DoFn):
    """Applies a function here, or in the workspace's pool if this process has one."""

    def __init__(self, function: Callable[[Any], Any], root: str) -> None:
        self._function, self._root = function, root

    def start_bundle(self) -> None:
        self._pending: deque[tuple[int, Future]] = deque()

    def process(self, element: tuple[int, Any]) -> Iterable[tuple[int, Any]]:
        key, value = element
        if pool := _POOLS.get(self._root):
            self._pending.append((key, pool.submit(_apply, self._function, value)))
        else:
            yield key, _apply(self._function, value)

    def finish_bundle(self) -> Iterable[Any]:
        while self._pending:
            key, future = self._pending.popleft()
            yield GlobalWindows.windowed_value((key, future.result()))


def _apply(function: Callable[[Any], Any], value: Any) -> Any:
    """Tasks make millions of objects but few cycles, so collection waits until they end."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return function(value)
    finally:
        if collecting:
            gc.enable()


def _runner_name(given: dict[str, Any]) -> str:
    return given.get("runner", "direct").rpartition(".")[2].lower().removesuffix("runner")


def _parse(flags: Sequence[str]) -> dict[str, Any]:
    """The options that `flags` set, checked as far as that is possible before a job starts."""
    if not flags:
        return {}
    for before, flag in itertools.pairwise(["=", *flags]):
        if not flag.startswith("-") and ("=" in before or not before.startswith("-")):
            raise InputError(f"{flag!r} is not a Beam option, which would look like --name=value.")
    try:
        name = _runner_name(PipelineOptions(list(flags)).get_all_options(drop_default=True))
        if name == "dask":
            if not find_spec("distributed"):
                raise InputError("DaskRunner needs an extra: pip install 'keras-copy[dask]'.")
            import apache_beam.runners.dask.dask_runner  # noqa: F401 (it declares the options)
        given = PipelineOptions(list(flags)).get_all_options(drop_default=True)
        everything = PipelineOptions(list(flags)).get_all_options(True, retain_unknown_options=True)
    except SystemExit:  # argparse has said why
        raise InputError(f"Beam refuses its options: {' '.join(flags)}") from None
    # Other runners take options that only their job server knows.
    if name in (*_EMBEDDED, "dask") and (unknown := everything.keys() - given.keys()):
        raise InputError(f"Beam has no option --{min(unknown)}. Check what follows `--`.")
    if name == "dask" and not {"address", "scheduler_file"} & given.keys():
        raise InputError(
            "DaskRunner needs a cluster: add --dask_client_address=HOST:PORT. On one machine, "
            "leave the runner out: the default uses all cores."
        )
    # Beam's default is 1, which `drop_default` hides.
    if any(flag.startswith("--direct_num_workers") for flag in flags):
        given.setdefault("direct_num_workers", 1)
    return given
