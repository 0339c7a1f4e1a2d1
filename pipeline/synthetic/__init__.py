"""Data that the project generates itself: text tasks, and solved sets in `point_sets`."""

import random
from collections.abc import Callable, Iterator
from itertools import islice

from keras_copy.errors import InputError
from pipeline.synthetic.commands import home_commands
from pipeline.synthetic.messages import messages
from pipeline.synthetic.symbols import rarest, rules
from pipeline.synthetic.verbatim import verbatim

TEXT_TASKS: dict[str, Callable[[random.Random], Iterator[dict[str, str]]]] = {
    "messages": messages,
    "commands": home_commands,
    "verbatim": verbatim,
    "rules": rules,
    "rarest": rarest,
}


def generate(task: str, count: int, seed: int = 0) -> Iterator[dict[str, str]]:
    """Yield `count` rows with `source`, `target` and `type`. One seed gives the same rows."""
    if task not in TEXT_TASKS:
        raise InputError(f"There is no text task {task!r}. Choose from {', '.join(TEXT_TASKS)}.")
    return islice(TEXT_TASKS[task](random.Random(seed)), count)
