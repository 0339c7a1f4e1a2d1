"""What to train on, and for how long, when there is more than the given pairs, or few of them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import tensorflow as tf

from keras_copy.settings import TrainSettings

_LEAST_STEPS = 200
_FRESH = 1 / 8  # of `Kind.passes`
_MOST_DENOISING_STEPS, _MOST_DENOISING_SHARE = 2000, 0.3


class Kind(NamedTuple):
    """How a kind of example is used."""

    passes: int
    """After so many passes over them, a model learns them by heart."""
    weight: float
    """Their share of a batch is in proportion to this, and to the root of their number."""


KINDS = {
    "train": Kind(passes=40, weight=2.0),
    "made": Kind(passes=3, weight=1.0),
    "must_pass": Kind(passes=40, weight=1.5),
    "varied": Kind(passes=3, weight=0.3),
    "labelled": Kind(passes=10, weight=1.5),
    "denoising": Kind(passes=2, weight=0.0),
}


class Lesson(NamedTuple):
    """Examples that come before the others, and take a `share` of the budget."""

    examples: tf.data.Dataset
    share: float


@dataclass(frozen=True)
class Curriculum:
    """`examples` and their `counts` by their name in `KINDS`. A pair has about `tokens` tokens."""

    examples: dict[str, tf.data.Dataset]
    counts: dict[str, int]
    tokens: float
    given: TrainSettings

    @property
    def settings(self) -> TrainSettings:
        """The given ones, with `most_steps` filled in."""
        most = self.given.most_steps or self._steps_in_all()
        return self.given.model_copy(update={"most_steps": most})

    @property
    def first(self) -> Lesson | None:
        if "denoising" not in self.examples:
            return None
        share = self._steps("denoising") / self._steps_in_all()
        return Lesson(self.examples["denoising"], min(share, _MOST_DENOISING_SHARE))

    @property
    def mixed(self) -> tf.data.Dataset:
        """All but the first lesson's examples. They are endless if there are several kinds."""
        names = [name for name in self.examples if KINDS[name].weight]
        if len(names) == 1:
            return self.examples[names[0]]
        weights = [KINDS[name].weight * math.sqrt(self.counts[name]) for name in names]
        return tf.data.Dataset.sample_from_datasets(
            [self.examples[name].repeat() for name in names],
            [weight / sum(weights) for weight in weights],
            self.given.seed,
        )

    @property
    def overfits_from(self) -> int:
        """The step from which a model gains less from its examples than from a harder task."""
        steps = {name: self._steps(name) for name in self.examples}
        return steps.pop("denoising", 0) + max(round(_FRESH * sum(steps.values())), _LEAST_STEPS)

    def _steps_in_all(self) -> int:
        return _LEAST_STEPS + sum(map(self._steps, self.examples))

    def _steps(self, name: str) -> int:
        rows = max(min(self.given.batch_size, self.given.batch_tokens / max(self.tokens, 1)), 1)
        steps = math.ceil(KINDS[name].passes * self.counts[name] / rows)
        return min(steps, _MOST_DENOISING_STEPS) if name == "denoising" else steps
