"""Prepare's step that infers a schema: survey each shard's targets, and merge the surveys."""

from functools import partial, reduce

from beam_jobs.prepare.shards import Plan
from beam_jobs.runners.runner import Runner
from keras_copy.data.target_forms import TargetForm, enforceable, extended
from keras_copy.schema.inference import Survey, Tags, find_tags


def infer_schema(runner: Runner, plan: Plan, min_rows: int, start: str | None) -> str | None:
    """The schema as JSON, if any. `start` is that of the model that training starts from.

    Raises NoSchema if the search cannot be held to it.
    """
    tags = find_tags(_pairs(0, plan))  # A shard is a random sample.
    step = runner.map(partial(_survey, plan=plan, tags=tags, min_rows=min_rows, start=start))
    surveys, fits = zip(*runner.run("Survey", range(plan.shards), step, plan.shards), strict=True)
    document = reduce(Survey.merge, map(plan.workspace.load, surveys)).document()
    if start is None or document is None:
        return enforceable(document)
    return start if all(fits) else enforceable(extended(start, document))


def _survey(
    shard: int, plan: Plan, tags: Tags, min_rows: int, start: str | None
) -> tuple[str, bool]:
    """The name of the shard's survey, and whether all its targets fit `start`."""
    pairs = _pairs(shard, plan)
    fits = not any(map(TargetForm(start).problem, pairs))
    return plan.workspace.save(f"survey-{shard}", Survey(pairs, tags, min_rows)), fits


def _pairs(shard: int, plan: Plan) -> list[tuple[str, str]]:
    return [pair for _, row in plan.rows(shard)[0] for pair in plan.read.pairs(row)]
