"""Fitting a model's confidence: write the dev rows' outputs, judge them, and fit to that."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from keras_copy.confidence.calibration import Calibration
from keras_copy.confidence.correctness import CRITERIA
from keras_copy.confidence.regression import fit_calibration
from keras_copy.data.pairs import checked_pairs
from keras_copy.data.splits import source_hash
from keras_copy.data.streaming import in_batches_of_text
from keras_copy.ops.optimising import unoptimised
from keras_copy.ops.tensors import Tensor
from keras_copy.settings import DecodeSettings
from keras_copy.tasks.text_task import TextTask, task_of
from keras_copy.text.tokens.words import Pair, to_strings
from keras_copy.text.vocabulary.targets import target_kind

_MOST_ROWS = 2000  # More would cost time to decode, and gain little.


def calibrate(model: Any, dev: Sequence[Pair], decode: DecodeSettings | None = None) -> None:
    """Fit the confidence of `model`'s outputs under `decode`, and keep the fit in the model.

    `dev` holds (source, target) pairs that did not train the weights. Up to 2,000 are used.
    """
    model.graph(decode).calibrate(dev)


@unoptimised()
def fit_on_dev(
    task: TextTask, write: Callable[[Tensor, int], Mapping[str, Any]], dev: Sequence[Pair]
) -> Calibration:
    """`write` is a graph from sources and `n_best` to "text" and "evidence"."""
    pairs = task.as_judged(checked_pairs(dev, "dev"))
    pairs = [pair for pair in pairs if all(map(str.strip, pair))]
    count = min(len(pairs), _MOST_ROWS)
    pairs = [pairs[i * len(pairs) // count] for i in range(count)]
    if not pairs:
        return Calibration()
    if task.targets.kind is None:
        task = task_of(task.text, replace(task.targets, kind=target_kind(pairs)), task.decode)

    def observe(sources: list[str]) -> Iterator[tuple[str, dict[str, float]]]:
        found = write(to_strings(sources), 1)
        signals = {name: x.numpy() for name, x in found["evidence"].signals.items()}
        for row, text in enumerate(found["text"].numpy()):
            yield text.decode(), {name: values[row] for name, values in signals.items()}

    sources, targets = zip(*pairs, strict=True)
    rows = in_batches_of_text(lambda x: [*observe(x)], sources, task.text.max_source_characters)
    outputs, signals = zip(*rows, strict=True)
    right_if = task.right_if(outputs, targets)
    return fit_calibration(
        signals={name: np.array([row[name] for row in signals], float) for name in signals[0]},
        right=np.array([*map(CRITERIA[right_if].is_right, outputs, targets)]),
        groups=np.array([*map(source_hash, sources)], np.uint64),
        right_if=right_if,
        edge=task.familiar_within,
    )
