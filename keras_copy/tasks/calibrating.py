"""Fitting a model's confidence: write the dev rows' outputs, judge them, and fit to that."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from keras_copy.confidence.calibration import Calibration, Signals
from keras_copy.confidence.correctness import CRITERIA, RightIf
from keras_copy.confidence.regression import fit_calibration
from keras_copy.data.pairs import checked_pairs
from keras_copy.data.sampling import spread
from keras_copy.data.splits import source_hash
from keras_copy.data.streaming import in_batches_of_text
from keras_copy.ops.optimising import unoptimised
from keras_copy.ops.tensors import Tensor
from keras_copy.settings import DecodeSettings
from keras_copy.tasks.text_task import TextTask, task_of
from keras_copy.text.tokens.words import Pair, to_strings
from keras_copy.text.vocabulary.targets import target_kind

_MOST_ROWS = 2000  # More would cost time to decode, and gain little.
FEWEST_FOR_BEAM = 200
"""Fewer dev rows cannot tell whether a beam helps."""
_WORTH_A_BEAM = 0.3  # points, beyond the standard error. A beam takes half as long again.


def calibrate(model: Any, dev: Sequence[Pair], decode: DecodeSettings | None = None) -> None:
    """Fit the confidence of `model`'s outputs under `decode`, and keep the fit in the model.

    Unless `decode.beam` is set, it also finds out whether the best output needs a beam.
    `dev` holds (source, target) pairs that did not train the weights. Up to 2,000 are used.
    """
    model.graph(decode).calibrate(dev)


@unoptimised()
def fit_on_dev(
    task: TextTask,
    write: Callable[[Tensor, int, bool], Mapping[str, Any]],
    dev: Sequence[Pair],
    tries_greedy: bool,
    must_pass: Sequence[Pair] = (),
) -> Calibration:
    """`write` is a graph from sources, `n_best` and `greedy` to "text" and "evidence"."""
    pairs = task.as_judged(checked_pairs(dev, "dev"))
    pairs = spread([pair for pair in pairs if all(map(str.strip, pair))], _MOST_ROWS)
    if not pairs:
        return Calibration()
    if task.targets.kind is None:
        task = task_of(task.text, replace(task.targets, kind=target_kind(pairs)), task.decode)

    sources, targets = zip(*pairs, strict=True)
    observe = partial(_observe, write, task.text.max_source_tokens)
    found = observe(sources, greedy=False)
    right_if, choice = task.right_if(found.outputs, targets), {}
    if tries_greedy:
        quick = observe(sources, greedy=True)
        # Where few outputs are exact, the overlap of words shows a gain that hits alone would not.
        gains = {by: _gains(quick, found, targets, by) for by in {right_if, "rougeL"}}
        by = right_if if _is_clear(gains[right_if]) or not _is_clear(gains["rougeL"]) else "rougeL"
        gain, is_greedy = round(float(gains[by].mean()), 2), not _is_clear(gains[by])
        choice = {"beam_gain": gain, "beam_gain_in": by, "is_greedy": is_greedy}
        found = quick if is_greedy else found
    fitted = fit_calibration(
        signals=found.signals,
        right=np.array([*map(CRITERIA[right_if].is_right, found.outputs, targets)]),
        groups=np.array([*map(source_hash, sources)], np.uint64),
        right_if=right_if,
        edge=task.familiar_within,
    ).model_copy(update=choice)
    if not must_pass:
        return fitted
    sources, targets = zip(*task.as_judged(must_pass), strict=True)
    found = observe(sources, fitted.is_greedy)
    right = [*map(CRITERIA[right_if].is_right, found.outputs, targets)]
    least = fitted.confidence(found.signals)[right].min(initial=1.0)
    return fitted.model_copy(update={"must_pass": float(least)})


class _Observed(NamedTuple):
    outputs: Sequence[str]
    signals: Signals


def _gains(before: _Observed, after: _Observed, targets: Sequence[str], by: RightIf) -> np.ndarray:
    """In points, for each row."""
    old, new = ([*map(CRITERIA[by].score, x.outputs, targets)] for x in (before, after))
    return 100 * np.subtract(new, old, dtype=float)


def _is_clear(gains: np.ndarray) -> bool:
    return bool(gains.mean() - gains.std() / len(gains) ** 0.5 >= _WORTH_A_BEAM)


def _observe(write: Callable, tokens: int, sources: Sequence[str], greedy: bool) -> _Observed:
    def run(batch: list[str]) -> Iterator[tuple[str, dict[str, float]]]:
        found = write(to_strings(batch), 1, greedy)
        signals = {name: x.numpy() for name, x in found["evidence"].signals.items()}
        for row, text in enumerate(found["text"].numpy()):
            yield text.decode(), {name: values[row] for name, values in signals.items()}

    outputs, rows = zip(*in_batches_of_text(run, sources, tokens), strict=True)
    return _Observed(outputs, {x: np.array([row[x] for row in rows], float) for x in rows[0]})
