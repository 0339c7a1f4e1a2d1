"""Records beside those of the given pairs. Each kind has files of its own:

made        pairs that are made from few given ones
denoising   unlabelled sources as the targets of damaged copies
labelled    sources with the targets that a model gave them
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from beam_jobs.prepare.shards import Plan, write_records
from beam_jobs.runners.runner import Runner
from keras_copy.augmentation import denoising
from keras_copy.augmentation.made_pairs import make_pairs
from keras_copy.editing.long_pairs import split_long_pairs

_CHUNK_ROWS = 20_000


def save_chunks(plan: Plan, kind: str, items: Sequence) -> tuple[tuple[str, str], ...]:
    """Each chunk's kind, and its name in the workspace."""
    return tuple(
        (kind, plan.workspace.save(f"{kind}-{start}", items[start : start + _CHUNK_ROWS]))
        for start in range(0, len(items), _CHUNK_ROWS)
    )


def write_extras(
    runner: Runner, plan: Plan, augment: bool, denoise: bool
) -> tuple[list[str], Counter[str]]:
    """The files, and the number of records of each kind."""
    tasks = [chunk for chunk in plan.extras if denoise or chunk[0] != "unlabelled"]
    if augment:
        tasks.append(("made", ""))
    if not tasks:
        return [], Counter()
    step = runner.map(partial(_write, plan=plan))
    files, counts = [], Counter[str]()
    for kind, name, count in runner.run("Extras", [*enumerate(tasks)], step, len(tasks)):
        if count:
            files.append(name)
            counts[kind] += count
    return files, counts


def _write(task: tuple[int, tuple[str, str]], plan: Plan) -> tuple[str, str, int]:
    index, (kind, chunk) = task
    if kind == "unlabelled":
        kind, text = "denoising", plan.text
        room = min(text.max_source_tokens - denoising.MOST_ADDED, text.max_target_tokens)
        longest = max(min(denoising.LONGEST, room), 1)
        pairs = denoising.damaged_pairs(plan.workspace.load(chunk), plan.seed + index, longest)
    elif kind == "made":
        given = [pair for _, row in plan.rows(0)[0] for pair in plan.read.pairs(row)]
        pairs = [*map(plan.form.canonical, make_pairs(given, plan.seed, plan.form.problem))]
    else:
        pairs = split_long_pairs(map(plan.form.canonical, plan.workspace.load(chunk)), plan.text)
    name = f"{kind}-{index:05}.tfrecord.gz"
    return kind, name, write_records(name, pairs, plan)
