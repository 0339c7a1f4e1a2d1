"""Prepare's step that gathers the dev rows, and finds repeated and contradictory rows."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from beam_jobs.prepare.contradictions import answer_hashes, contradicted
from beam_jobs.prepare.plan import Plan, in_parts
from beam_jobs.readers import Row
from beam_jobs.runners.runner import Runner
from keras_copy.data.splits import stable_hash


@dataclass
class RowChecks:
    dev: list[Row] = field(default_factory=list)
    sources: array = field(default_factory=partial(array, "Q"))
    """The keys of the training rows' sources."""
    hashes: array = field(default_factory=partial(array, "Q"))
    """Of the pairs that are yet to be counted."""
    answers: array = field(default_factory=partial(array, "Q"))
    """The `answer_hashes` of the rows that are yet to be compared, one after another."""
    contradicted: list[int] = field(default_factory=list)
    """Hashes of the sources that have several targets."""
    distinct_pairs: int = 0
    pairs: int = 0


def check_rows(runner: Runner, plan: Plan) -> RowChecks:
    step = "Split" if plan.dev_keys else "Check"  # A job may need both, and so two names.
    return in_parts(runner, step, plan, plan.shards, partial(_split, plan), _sum, _sum)


def _split(plan: Plan, shard: int) -> list[RowChecks]:
    rows, dev = plan.rows(shard)
    parts = [RowChecks(dev, array("Q", {key for key, _ in rows}))]
    parts += [RowChecks() for _ in range(1, plan.parts)]
    for pair in (pair for _, row in rows for pair in plan.read.pairs(row)):
        value = stable_hash("\0".join(pair))
        parts[value % plan.parts].hashes.append(value)
    for row in (*dev, *(row for _, row in rows)):
        source, target = answer_hashes(row)
        parts[source % plan.parts].answers.extend((source, target))
    return parts


def _sum(parts: Iterable[RowChecks]) -> RowChecks:
    total, hashes, answers = RowChecks(), array("Q"), array("Q")
    for part in parts:
        total.dev += part.dev
        total.sources += part.sources
        total.distinct_pairs += part.distinct_pairs
        total.pairs += part.pairs
        total.contradicted += part.contradicted
        hashes += part.hashes
        answers += part.answers
    total.contradicted += contradicted(answers)
    total.distinct_pairs += len(np.unique(hashes))
    total.pairs += len(hashes)
    return total
