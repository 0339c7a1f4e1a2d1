"""From records to a trained model."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import tensorflow as tf

from keras_copy.settings import ModelSettings, TextSettings
from keras_copy.storage.files import PathLike
from keras_copy.tasks.text_base import TextBase, build_model
from keras_copy.tasks.text_task import task_of
from keras_copy.text.vocabulary.vocabulary import Vocabulary
from keras_copy.training import loop
from keras_copy.training.checkpoint import TrainingSummary
from keras_copy.training.curriculum import Curriculum
from keras_copy.training.schedule import Nudging


@dataclass(frozen=True)
class Beginning:
    """Where the first weights come from: the first of these that is given, or else chance."""

    model: TextBase | None = None
    vectors: PathLike | None = None
    """A file of word vectors."""
    unlabelled: Sequence[str] = field(default=(), repr=False)
    """Sources to learn word vectors from."""


def train_model(
    vocabulary: Vocabulary,
    text: TextSettings,
    settings: ModelSettings,
    beginning: Beginning,
    plan: Curriculum,
    dev: tf.data.Dataset,
    **options: Any,
) -> tuple[TextBase, TrainingSummary]:
    """Build a model and train it. The `options` are those of `keras_copy.train`."""
    task = task_of(text, vocabulary.targets)
    if "labelled" in plan.examples and settings.hide == ModelSettings().hide:
        settings = settings.model_copy(update={"hide": task.student_hide})
    model = build_model(vocabulary, text, settings, plan.given.seed, beginning.model)
    if plan.given.adversarial:
        step = task.nudge_from(plan.counts["train"], plan.overfits_from)
        options["nudging"] = Nudging(step, task.nudge)
    if beginning.vectors and not beginning.model:
        found = model.load_vectors(beginning.vectors)
        if not options.get("quiet"):
            said = f"train: {found:,} of {len(vocabulary):,} words start from their vectors"
            print(said, file=sys.stderr)
    elif beginning.unlabelled and not beginning.model:
        model.learn_vectors(beginning.unlabelled)
    if "denoising" in plan.examples and not model.head.copies:
        plan = replace(plan, examples={k: x for k, x in plan.examples.items() if k != "denoising"})
    options |= {"first": plan.first, "must_pass": plan.examples.get("must_pass")}
    return model, loop.train(model, plan.mixed, dev, plan.settings, **options)
