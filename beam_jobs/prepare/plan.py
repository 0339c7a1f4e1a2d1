"""Where a job's shards lie, and the two ways in which a step goes over them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import apache_beam as beam

from beam_jobs.prepare.shuffle import load_shard
from beam_jobs.readers import ReadSettings, Row
from beam_jobs.runners.runner import Runner, gather
from beam_jobs.runners.workspace import Workspace
from keras_copy.data.shards import Pair


@dataclass(frozen=True)
class Plan:
    """What every step needs to know. Larger things go through the workspace."""

    workspace: Workspace
    spills: tuple[str, ...]
    shards: int
    dev_keys: frozenset[int]
    read: ReadSettings

    @property
    def parts(self) -> int:
        """How many ways counts are divided for merging."""
        return min(64, -(-self.shards // 4))

    def rows(self, shard: int) -> tuple[list[tuple[int, Row]], list[Row]]:
        """A shard's training rows with the keys of their sources, and its rows for the dev set."""
        rows = load_shard(self.workspace, self.spills, shard, self.shards)
        train, dev = list[tuple[int, Row]](), list[Row]()
        for key, row in rows:
            if key in self.dev_keys and not row.by_model:
                dev.append(row)
            else:
                train.append((key, row))
        return train, dev

    def pairs(self, shard: int) -> list[Pair]:
        return [pair for _, row in self.rows(shard)[0] for pair in self.read.pairs(row)]


@lru_cache(maxsize=1)
def stored(workspace: Workspace, name: str) -> Any:
    """Loaded once in each process, so that what it works out for one task serves the next."""
    return workspace.load(name)


def for_each(runner: Runner, step: str, function: Callable, tasks: Sequence[Any]) -> Iterator[Any]:
    """The function's result for each task. They are loaded one at a time."""
    workspace = runner.workspace
    apply = partial(_apply, workspace=workspace, name=workspace.save(step, function))
    return map(workspace.load, runner.run(step, [*enumerate(tasks)], runner.map(apply), len(tasks)))


def in_parts(runner: Runner, step: str, plan: Plan, tasks: int, *functions: Callable) -> Any:
    """The first function gives `plan.parts` values for each number below `tasks`. The second
    merges the values of one part, and the third makes the result of what all parts gave."""
    shared: dict[str, Any] = {
        "workspace": plan.workspace,
        "name": plan.workspace.save(step, functions),
    }
    split, merge, choose = (runner.map(partial(f, **shared)) for f in (_split, _merge, _choose))
    parts = range(plan.parts)
    to_parts = beam.FlatMapTuple(lambda _, name: [(part, name) for part in parts])
    steps = (
        "CountShards" >> split
        | "KeyByPart" >> to_parts.with_output_types(tuple[int, str])
        | "GroupByPart" >> beam.GroupByKey()
        | "ListNames" >> beam.MapTuple(lambda part, names: (part, (part, list(names))))
        | "MergeParts" >> merge
        | "GatherParts" >> gather()
        | "Choose" >> choose
    )
    [result] = runner.run(step, range(tasks), steps, 1)
    return plan.workspace.load(result)


def _apply(task: tuple[int, Any], workspace: Workspace, name: str) -> str:
    return workspace.save(f"{name}-{task[0]}", workspace.load(name)(task[1]))


def _split(task: int, workspace: Workspace, name: str) -> str:
    return workspace.save_parts(f"{name}-{task}", stored(workspace, name)[0](task))


def _merge(task: tuple[int, Iterable[str]], workspace: Workspace, name: str) -> str:
    part, names = task
    values = (workspace.load_parts(one, part, part + 1)[0] for one in sorted(set(names)))
    return workspace.save(f"{name}-part-{part}", stored(workspace, name)[1](values))


def _choose(parts: dict[int, str], workspace: Workspace, name: str) -> str:
    values = (workspace.load(one) for _, one in sorted(parts.items()))
    return workspace.save(f"{name}-result", stored(workspace, name)[2](values))
