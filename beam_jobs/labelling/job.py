"""The labelling job: questions to a teacher's answers, until all are done or time is up."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from beam_jobs.labelling.answers import Answer, AnswerCache
from beam_jobs.runners.options import use_options
from beam_jobs.runners.runner import open_runner

Keep = Callable[[Mapping[str, Answer]], None]
Teacher = Callable[[Sequence[str], Keep, Path | None, float], dict[str, Answer]]
"""From (questions, keep, model, deadline) to answers, of which each that is final goes to `keep` as
soon as it is known. It is pickled for the workers."""

_CHUNK_ROWS = 512
_CHUNKS_A_JOB = 40  # Answers from remote workers reach the cache when their job ends.


def ask_teacher(
    teacher: Teacher,
    questions: Sequence[str],
    cache: AnswerCache,
    *,
    model: Path | None = None,
    deadline: float = math.inf,
    beam_options: Sequence[str] = (),
) -> dict[str, Answer]:
    """The answers by question. Those that would begin after `deadline`, a `time.time()`, are
    missing, but the first chunk is always asked. `model` is a file that the teacher needs."""
    answers = cache.get(questions)
    waiting = [question for question in dict.fromkeys(questions) if question not in answers]
    chunks = [waiting[at : at + _CHUNK_ROWS] for at in range(0, len(waiting), _CHUNK_ROWS)]
    options = use_options(beam_options)
    with open_runner(options, str(cache.path.parent)) as runner:
        ask = partial(
            _ask,
            teacher=teacher,
            cache=cache if options.embedded else None,
            model=runner.ship(model) if model else None,
            deadline=deadline,
        )
        for start in range(0, len(chunks), _CHUNKS_A_JOB):
            tasks = [*enumerate(chunks[start : start + _CHUNKS_A_JOB], start)]
            for kept, given in runner.run("Label", tasks, runner.map(ask), len(tasks)):
                cache.put(kept)
                answers |= given
    return answers


def _ask(
    task: tuple[int, list[str]],
    teacher: Teacher,
    cache: AnswerCache | None,
    model: Callable[[], Path] | None,
    deadline: float,
) -> tuple[dict[str, Answer], dict[str, Answer]]:
    """The answers that are yet to be cached, and all of them."""
    (number, questions), kept = task, dict[str, Answer]()
    if number and time.time() > deadline:
        return {}, {}
    return kept, teacher(
        questions, cache.put if cache else kept.update, model and model(), deadline
    )
