"""What a model thinks of given answers."""

from collections.abc import Sequence
from functools import partial
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy.special import logsumexp

from keras_copy.data.records import parse_record
from keras_copy.data.shards import Pair
from keras_copy.models.surprisal import Surprisal, SurprisalMeter
from keras_copy.settings import DecodeSettings
from keras_copy.tasks.text_base import TextBase
from keras_copy.tasks.text_task import task_of


class Judged(NamedTuple):
    """One pair. A target that cannot be written has only its `problem`."""

    log_prob: float = 0.0
    doubt: float = 0.0
    """How much it looks mislabelled: the surprisal of its worst step, or for prose of the mean."""
    problem: str | None = None
    """What follows "the target"."""


def judge(
    model: TextBase, pairs: Sequence[Pair], decode: DecodeSettings, passes: int = 1
) -> list[Judged]:
    """The pairs must have no `problem` for the task. One in several parts is judged by all.

    Several `passes` are under dropout, in which a model forgets what it has only learned by heart.
    """
    task = task_of(model.text, model.vocabulary.targets, decode)
    parts = [(row, part) for row, pair in enumerate(pairs) for part in task.as_trained([pair])]
    dictionary = {word: (x,) for word, x in model.vocabulary.translations.items()}
    encoder = resolve_name(task.encoder)(model.vocabulary, model.text, *filter(None, [dictionary]))
    encoded = encoder.encode([part for _, part in parts])
    problems = {parts[i][0]: why for i, why in encoded.unwritable.items()}
    problems |= {parts[i][0]: ("is empty", "") for i, x in enumerate(encoded.records) if not x}
    judged = [Judged()] * len(pairs)
    if kept := [i for i, (row, _) in enumerate(parts) if row not in problems]:
        records = tf.data.Dataset.from_tensor_slices([encoded.records[i] for i in kept])
        examples = records.map(partial(parse_record, features=encoder.features))
        meter = SurprisalMeter(model, examples, noisy=passes > 1)
        each = np.array([meter() for _ in range(passes)])
        found = Surprisal(*-logsumexp(-each, 0, 1 / passes))  # of the mean probability
        doubts = found.worst if task.targets.are_exact else found.mean
        for i, total, doubt in zip(kept, found.total.tolist(), doubts.tolist(), strict=True):
            before = judged[row := parts[i][0]]
            judged[row] = Judged(before.log_prob - total, max(before.doubt, doubt))
    for row, (reason, where) in problems.items():
        judged[row] = Judged(problem=reason + f" ({where})" * bool(where))
    return judged
