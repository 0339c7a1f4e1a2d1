"""`model.fit` under a budget, with validation, best-on-dev weights and resuming."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from keras_copy.data.batches import batches, in_few_shapes
from keras_copy.errors import InputError
from keras_copy.models.objective import Trainable
from keras_copy.models.surprisal import SurprisalMeter
from keras_copy.ops.optimising import unoptimised
from keras_copy.settings import TrainSettings
from keras_copy.storage.files import PathLike, local_path
from keras_copy.training.averaging import WeightAverage, set_trained_weights, trained_weights
from keras_copy.training.checkpoint import TrainingSummary, restore_checkpoint, save_checkpoint
from keras_copy.training.curriculum import Lesson
from keras_copy.training.devices import describe_device
from keras_copy.training.monitor import Monitor
from keras_copy.training.optimizers import compile_model
from keras_copy.training.precision import chosen_policy, products_in
from keras_copy.training.replicas import Replicas
from keras_copy.training.schedule import Budget, Nudging, first_plateau, learning_rate

_DEV_EXAMPLES = 1000
_CHECKPOINT_SECONDS, _CHECKPOINT_STEPS = 300, 2000
_MOST_SKIPPED = 50
_ROW_NOISE = 0.15  # how much one row's accuracy differs by chance between two validations
_MUST_PASS_SHARE = 0.15  # of a batch, once training goes on for their sake
_LEARNED = -math.log(0.6)  # A step that is so likely wins, with room for rounding to 8 bits.
_TRAINING_PER_VALIDATION = 5  # in seconds for each second, at least

Sample = Callable[[], list[tuple[str, str]]]


@unoptimised()
def train(
    model: Trainable,
    train: tf.data.Dataset,
    dev: tf.data.Dataset,
    settings: TrainSettings | None = None,
    directory: PathLike | None = None,
    started: float | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    samples: Sequence[str] = (),
    quiet: bool = False,
    first: Lesson | None = None,
    must_pass: tf.data.Dataset | None = None,
    nudging: Nudging | None = None,
) -> TrainingSummary:
    """Train `model`, and leave in it the last weights whose `dev_score` is about the best.

    A model that was built in a strategy's scope trains under it. Every worker then makes this
    call with the same examples and `directory`, and only the chief writes.

    Args:
        train: Single examples, as from `read_records`. They are streamed.
        dev: The same; the first 1,000 are used.
        directory: Gets `checkpoint.npz` and TensorBoard's `logs`. Training goes on from a
            checkpoint that is there.
        started: The `time.monotonic()` at which `settings.minutes` began; by default, now.
        callbacks: Further Keras callbacks.
        samples: Sources whose outputs are shown at each validation of a `TextModel`.
        first: Examples of another task, which are trained on before `train`.
        must_pass: Examples, which `train` should hold too. Weights that have learned more of them
            are better, and a timed run goes on until it has learned all.
        nudging: When and how much to train adversarially.
    """
    settings = settings or TrainSettings()
    replicas = Replicas(model.distribute_strategy)
    budget = Budget(settings, time.monotonic() if started is None else started, replicas.agree)
    folder = None if directory is None else local_path(directory, "directory")
    train, dev = (_untuned(x).map(model.adapt) for x in (train, dev.take(_DEV_EXAMPLES)))
    for name, examples in [("training", train), ("dev", dev)]:
        if next(iter(examples), None) is None:
            raise InputError(f"There are no {name} examples. Give at least one usable pair.")
    with model.distribute_strategy.scope():
        compile_model(model, settings)
    logs = folder / "logs" if folder and replicas.is_chief else None
    samples = samples if replicas.is_chief else ()
    covers = model.covers
    phases = [(1.0, covers, train)]
    if covers:
        phases.insert(0, (settings.coverage_from, False, train))
    if first:
        phases.insert(0, (first.share, False, _untuned(first.examples).map(model.adapt)))
    quiet = quiet or not replicas.is_chief
    policy = chosen_policy(settings.precision)
    with Monitor(logs, quiet) as monitor, products_in(model, policy):
        monitor.say(describe_device(model.distribute_strategy.num_replicas_in_sync))
        driver = _Driver(budget, replicas, _batches(dev, settings).cache(), monitor, folder)
        driver.set_model(model)
        driver.nudging = nudging
        driver.must_pass = None if must_pass is None else SurprisalMeter(model, _untuned(must_pass))
        driver.restore()
        driver.summary.precision = policy

        def fit(until: float, coverage: bool, examples: tf.data.Dataset, judged: bool) -> None:
            driver.begin_phase(until, coverage, model.sampler(samples) if samples else list, judged)
            stream = replicas.shard(_stream(examples, settings, budget.step))
            model.fit(stream, verbose=0, shuffle=False, callbacks=[driver, *callbacks])

        for until, coverage, examples in phases:
            if covers:
                model.use_coverage(coverage)
            # Even if the first lesson has used up the time, the last phase takes a step.
            if budget.spent < until or (until == 1 and not driver.best):
                fit(until, coverage, examples, judged=examples is train)
        while must_pass is not None and driver.unlearned and budget.extend():
            monitor.say(f"Going on, to learn {driver.unlearned:,} more of the must-pass rows.")
            parts = [train.repeat(), _untuned(must_pass).map(model.adapt).repeat()]
            shares = [1 - _MUST_PASS_SHARE, _MUST_PASS_SHARE]
            fit(
                1.0,
                covers,
                tf.data.Dataset.sample_from_datasets(parts, shares, settings.seed),
                True,
            )
        if settings.steps is None and budget.step >= budget.most_steps and not budget.is_extended:
            reason = "the dev score has stopped rising"
            if budget.most_steps == settings.most_steps:
                reason = "more time would only overfit so few examples (train.most_steps)"
            monitor.say(f"Training ends after {budget.step:,} steps, since {reason}.")
    set_trained_weights(model, driver.best)
    model.finish_training()
    return driver.summary


class _Driver(keras.callbacks.Callback):
    """Sets the rate, validates, saves and stops, all by the share of the budget that is spent."""

    def __init__(
        self,
        budget: Budget,
        replicas: Replicas,
        dev: tf.data.Dataset,
        monitor: Monitor,
        folder: Path | None,
    ) -> None:
        super().__init__()
        self.summary = TrainingSummary()
        self.best: list[np.ndarray] = []
        self.must_pass: SurprisalMeter | None = None
        self.nudging: Nudging | None = None
        # Later weights are mostly better, so earlier ones must lead by more than chance.
        self._dev_noise = _ROW_NOISE / math.sqrt(sum(len(x["source_words"]) for x in dev))
        self._budget, self._replicas, self._monitor = budget, replicas, monitor
        self._dev, self._dev_steps = replicas.shard(dev.repeat()), sum(1 for _ in dev)
        self._path = folder and folder / "checkpoint.npz"
        self._saved_at = self._next_validation = time.monotonic()
        self._logs: dict[str, float] = {}
        self._average = WeightAverage()

    @property
    def unlearned(self) -> int:
        """How many must-pass examples the best weights have not learned."""
        rows = (row for row in self.summary.history if row["step"] == self.summary.best_step)
        return int(next(rows).get("unlearned", 0))

    def restore(self) -> None:
        if self._path and self._path.exists():
            self.summary, self.best = restore_checkpoint(self._path, self.model)
            self._monitor.say(f"Going on from step {self.summary.steps}.")
        if self._replicas.agree(self.summary.steps) != self.summary.steps:
            raise InputError(
                "The chief has another checkpoint. Give all workers one shared folder."
            )
        if self.summary.steps:
            self._watch_for_plateau()
            self._budget.resume(self.summary.steps, self.summary.seconds)

    def begin_phase(self, until: float, coverage: bool, sample: Sample, judged: bool) -> None:
        """A phase that is not `judged` learns another task than that of the dev examples."""
        self._until, self._coverage, self._sample, self._judged = until, coverage, sample, judged
        self._round = self._rounds_done()

    def on_train_batch_begin(self, batch: int, logs: dict | None = None) -> None:
        budget = self._budget
        rate = learning_rate(budget.settings, budget.step, budget.spent)
        self.model.optimizer.learning_rate.assign(rate)
        if self.nudging and self.summary.adversarial is None:
            self.summary.adversarial = self.nudging.begins(budget)
        if self.nudging and self.summary.adversarial:
            self.model.nudge, self.nudging = self.nudging.size, None
            self.model.make_train_function(force=True)

    def on_train_batch_end(self, batch: int, logs: dict | None = None) -> None:
        budget = self._budget
        budget.advance()
        self._logs = {name: float(value) for name, value in (logs or {}).items()}
        self._monitor.advance(budget.step, budget.spent, self._logs["loss"])
        if self._logs["skipped"] > max(_MOST_SKIPPED, batch / 2):
            raise _diverged()
        if budget.settings.average_weights:
            self._average.observe(self.model, budget.step)
        if budget.spent >= self._until:
            self.model.stop_training = True
        elif self._rounds_done() > self._round and self._can_spare_time():
            self._validate()
        elif self._overdue():
            self._average.take()  # A checkpoint holds no average, and a resumed run must match.
            self._save()

    def on_epoch_end(self, epoch: int, logs: dict | None = None) -> None:
        self._validate()
        if self._judged and not self.best:
            raise _diverged()

    def _can_spare_time(self) -> bool:
        """Validating must not eat a short budget of minutes."""
        if self._budget.settings.steps is not None:
            return True
        return bool(self._replicas.agree(time.monotonic() >= self._next_validation))

    def _overdue(self) -> bool:
        budget = self._budget
        if budget.settings.steps is not None:
            return budget.step - self.summary.steps >= _CHECKPOINT_STEPS
        late = time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS
        return bool(self._replicas.agree(late))

    def _rounds_done(self) -> int:
        return int(self._budget.spent * self._budget.settings.validations)

    def _validate(self) -> None:
        if not self._judged:
            self._average.take()
            self._round = self._rounds_done()
            self._monitor.say(f"step {self._budget.step}: denoising, loss {self._logs['loss']:.3f}")
            return self._save()
        began, budget, summary = time.monotonic(), self._budget, self.summary
        weights, dev = self._better_weights()
        summary.skipped += int(self._logs.pop("skipped", 0))
        row = {"step": budget.step, "seconds": round(budget.seconds, 1), **self._logs}
        row |= dev | {"coverage": float(self._coverage)}
        # Weights from before the coverage phase do not compete with those from within it.
        rivals = [r for r in summary.history if r["coverage"] == row["coverage"]]
        if math.isfinite(row["dev_loss"]) and all(np.isfinite(w).all() for w in weights):
            if all(self._rank(row, self._dev_noise) >= self._rank(rival) for rival in rivals):
                self.best, summary.best_step = weights, budget.step
            summary.history.append(row)
            self._watch_for_plateau()
            self._monitor.validated(row, self._sample())
            self._save()
        took = time.monotonic() - began  # the first one also traces, so the next is quicker
        budget.reserve = min(took, budget.reserve) if budget.reserve else took / 4
        self._next_validation = time.monotonic() + _TRAINING_PER_VALIDATION * took
        self._round = self._rounds_done()

    def _watch_for_plateau(self) -> None:
        rows = self.summary.history if self.model.ends_at_plateau else []
        if index := first_plateau([self.model.dev_score(row)[0] for row in rows]):
            self._budget.end_soon(int(rows[index]["step"]))

    def _better_weights(self) -> tuple[list[np.ndarray], dict[str, float]]:
        """The present weights or their average, with its dev metrics. The model keeps its own."""
        present, scores = trained_weights(self.model), self._evaluate()
        if mean := self._average.take():
            set_trained_weights(self.model, mean)
            mean_scores = self._evaluate()
            set_trained_weights(self.model, present)
            if self._rank(mean_scores) > self._rank(scores) and math.isfinite(scores["dev_loss"]):
                return mean, mean_scores
        return present, scores

    def _evaluate(self) -> dict[str, float]:
        dev = self.model.evaluate(self._dev, steps=self._dev_steps, verbose=0, return_dict=True)
        self.model.reset_metrics()
        scores = {f"dev_{name}": value for name, value in dev.items() if name != "skipped"}
        if self.must_pass:
            scores["unlearned"] = self._replicas.agree(
                int(np.sum(self.must_pass().worst > _LEARNED))
            )
        return scores

    def _rank(self, scores: dict[str, float], bonus: float = 0.0) -> tuple[float, ...]:
        first, *rest = self.model.dev_score(scores)
        return -scores.get("unlearned", 0), first + bonus, *rest

    def _save(self) -> None:
        self.summary.steps, self.summary.seconds = self._budget.step, self._budget.seconds
        if self._path and self._replicas.is_chief:
            save_checkpoint(self._path, self.model, self.summary, self.best)
        self._saved_at = time.monotonic()


def _untuned(examples: tf.data.Dataset) -> tf.data.Dataset:
    """Without tf.data's tuning thread, for which a finished iterator can wait a minute."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return examples.with_options(options)


def _stream(examples: tf.data.Dataset, settings: TrainSettings, step: int) -> tf.data.Dataset:
    """Endless batches from `step` on. A repeatable run replays the order; a timed one reseeds."""
    repeatable = settings.steps is not None
    seed = settings.seed if repeatable else settings.seed + step
    return _batches(examples, settings, seed).repeat().skip(step if repeatable else 0).prefetch(4)


def _batches(
    examples: tf.data.Dataset, settings: TrainSettings, seed: int | None = None
) -> tf.data.Dataset:
    cut = batches(examples, settings.batch_size, settings.batch_tokens, seed)
    return cut.map(in_few_shapes) if settings.xla else cut


def _diverged() -> InputError:
    return InputError(
        "Training diverged: its loss or gradients are not finite. The last good checkpoint is "
        "kept. Lower train.learning_rate."
    )
