"""The recipe's steps on a Beam job's shards."""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any

from beam_jobs.prepare.plan import Plan, for_each, in_parts
from beam_jobs.readers.rows import escaped
from beam_jobs.runners.runner import Runner
from keras_copy.data.shards import Counting, Pair, Result

Chunk = tuple[str, str]
"""A kind of texts beside the given pairs, and their name in the workspace."""
_CHUNK_ROWS = 20_000


class BeamShards:
    """See `Shards`. The `extras` are chunks of unlabelled sources and of model-labelled pairs."""

    def __init__(self, runner: Runner, plan: Plan, rows: int, extras: Sequence[Chunk]) -> None:
        self._runner, self._plan, self.rows, self._extras = runner, plan, rows, extras

    def sample(self) -> list[Pair]:
        return self._plan.pairs(0)

    def map(self, step: str, function: Callable[[list[Pair]], Result]) -> Iterable[Result]:
        on_shard = partial(_on_shard, self._plan, function)
        return for_each(self._runner, step, on_shard, range(self._plan.shards))

    def count(self, step: str, counting: Counting, with_extras: bool) -> Any:
        plan, extras = self._plan, self._extras if with_extras else ()
        functions = (
            partial(_count, plan, extras, counting),
            partial(_merge, counting),
            counting.choose,
        )
        return in_parts(self._runner, step, plan, plan.shards + len(extras), *functions)

    def tell(self, message: str) -> None:
        print(f"prepare: {escaped(message)}", file=sys.stderr)


def save_chunks(plan: Plan, kind: str, items: Sequence) -> list[Chunk]:
    return [
        (kind, plan.workspace.save(f"{kind}-{start}", items[start : start + _CHUNK_ROWS]))
        for start in range(0, len(items), _CHUNK_ROWS)
    ]


def _on_shard(plan: Plan, function: Callable[[list[Pair]], Result], shard: int) -> Result:
    return function(plan.pairs(shard))


def _count(plan: Plan, extras: Sequence[Chunk], counting: Counting, shard: int) -> list[Any]:
    """The numbers after the last shard's stand for the `extras`."""
    if shard < plan.shards:
        return counting.tally(plan.pairs(shard), ()).split(plan.parts)
    kind, name = extras[shard - plan.shards]
    texts = plan.workspace.load(name)
    counts = counting.tally((), texts) if kind == "unlabelled" else counting.tally(texts, ())
    return counts.split(plan.parts)


def _merge(counting: Counting, shares: Iterable[Any]) -> Any:
    return counting.shrink(reduce(lambda total, share: total.merge(share), shares))
