"""The loss, and the steps that `fit` and `evaluate` take."""

import math
from collections.abc import Callable
from typing import Any, Literal

import keras
import tensorflow as tf
from keras import ops

from keras_copy.heads.base import Scores
from keras_copy.heads.span import Span
from keras_copy.layers.attention import coverage_loss
from keras_copy.models.keras_internals import (
    SelfBuildingModel,
    keras_step_function,
    stop_summing_replicas,
)
from keras_copy.models.overrides import with_optional
from keras_copy.ops.indexing import argmax, pick
from keras_copy.ops.loops import IN_ARRAYS
from keras_copy.ops.tensors import Inputs, Tensor, is_possible

_REPORTED = ("loss", "word_loss", "copy_rate", "accuracy", "unknown_rate")


class Trainable(SelfBuildingModel):
    """The training half of `CopyModel`. It needs no `loss` in `compile`.

    A step whose gradient is not finite is skipped, and counted in the metric "skipped".
    """

    train_function: Callable | None
    test_function: Callable | None

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.label_smoothing, self.coverage_weight = 0.0, 1.0
        self._means = {name: keras.metrics.Mean(name=name) for name in _REPORTED}
        self._skipped = keras.metrics.Sum(name="skipped")

    def compile(
        self,
        optimizer: Any = "adam",
        label_smoothing: float = 0.0,
        coverage_weight: float = 1.0,
        average: Literal["token", "example"] = "token",
        clip_norm: float = math.inf,
        **kwargs: Any,
    ) -> None:
        """As Keras's, but without XLA unless asked: it compiles again for every batch shape.

        The other arguments are those of `TrainSettings`.
        """
        self.label_smoothing, self.coverage_weight = label_smoothing, coverage_weight
        self.average, self.clip_norm = average, clip_norm
        super().compile(optimizer, **{"jit_compile": False} | kwargs)
        if self.distribute_strategy.num_replicas_in_sync > 1:
            # `train_step` sums the replicas' gradients itself, since it must clip their sum.
            stop_summing_replicas(self.optimizer)

    @property
    def pretrained_weights(self) -> list[keras.Variable]:
        """The trainable weights that did not start at random."""
        return []

    @property
    def metrics(self) -> list[keras.metrics.Metric]:
        return [*self._means.values(), self._skipped]

    def token_losses(self, inputs: Inputs, training: bool = False) -> dict[str, Tensor]:
        """Each target word's "loss", its "weight" in the mean and its metrics: [batch, steps].

        "source_loss" is a share of the example's, which is trained on but not reported.
        """
        targets = inputs["target_words"]
        memory = with_optional(self.encode, stacking=IN_ARRAYS)(inputs, training)
        readout, scores = with_optional(self.decode, stacking=IN_ARRAYS)(memory, targets, training)
        log_probs = self.head.log_prob(scores, memory.source, targets)
        counted = (targets > 0) & is_possible(log_probs)
        word_loss = ops.where(counted, -log_probs, 0.0)
        positions, copied = self.head.locate(scores, memory.source, targets)
        loss = word_loss + self.side_loss(readout.output, positions, inputs)
        if self.label_smoothing:
            loss += self.label_smoothing * (_uniform_loss(scores) - word_loss)
        if getattr(self.decoder, "coverage", False):
            loss += self.coverage_weight * coverage_loss(ops.exp(readout.attention))
        weight = ops.cast(counted | ops.isnan(log_probs), "float32") * self.step_weights(inputs)
        values = {"loss": loss, "word_loss": word_loss, "copy_rate": copied, "weight": weight}
        per_word = weight / ops.maximum(ops.sum(weight, 1, keepdims=True), 1.0)
        own = self.source_loss(memory, inputs)
        own += self.alignment_loss(memory, readout, positions, inputs)
        values["source_loss"] = per_word * ops.reshape(own, (-1, 1))
        if isinstance(self.head, Span):
            steps = self.head.steps(scores, readout, memory.source, memory.head_keys)
            in_xla = self.compiled and self.jit_compile
            by_spans = self.head.loss(steps, memory.source, targets, weight, dense=in_xla)
            values["loss"] += per_word * ops.expand_dims(by_spans, 1)
        if not training:
            candidates = self.head.candidates(scores, memory.source)
            best = pick(candidates.word, argmax(candidates.log_prob))
            values["accuracy"] = ops.cast(ops.equal(best, targets), "float32")
            values["unknown_rate"] = ops.cast(ops.equal(best, self.head.unknown_id), "float32")
        return values

    def step_weights(self, inputs: Inputs) -> Tensor:
        """How much each step [batch, steps] counts in the loss and the metrics."""
        return 1.0

    def side_loss(self, outputs: Tensor, positions: Tensor, inputs: Inputs) -> Tensor:
        """A subclass's own loss [batch, steps], given the targets' source positions."""
        return 0.0

    def source_loss(self, memory: Any, inputs: Inputs) -> Tensor:
        """A subclass's own loss [batch] on the encoded source."""
        return 0.0

    def alignment_loss(
        self, memory: Any, readout: Any, positions: Tensor, inputs: Inputs
    ) -> Tensor:
        """A subclass's own loss [batch], given the targets' source positions."""
        return 0.0

    def train_step(self, data: Inputs) -> dict[str, Tensor]:
        variables = self.trainable_variables
        with tf.GradientTape() as tape:
            values = self.token_losses(data, training=True)
            weight = values["weight"]
            if self.average == "example":
                weight /= ops.maximum(ops.sum(weight, 1, keepdims=True), 1.0)
            total = ops.sum((values["loss"] + values["source_loss"]) * weight)
            loss = total / ops.maximum(summed(ops.sum(weight)), 1.0)
        zero = tf.UnconnectedGradients.ZERO
        gradients = tape.gradient(loss, [v.value for v in variables], unconnected_gradients=zero)
        loss, *gradients = summed([loss, *map(tf.convert_to_tensor, gradients)])
        norm = tf.linalg.global_norm(gradients)
        finite = tf.math.is_finite(loss + norm)
        scale = tf.where(finite, tf.minimum(self.clip_norm / norm, 1.0), 0.0)
        self.optimizer.apply([tf.math.multiply_no_nan(g, scale) for g in gradients], variables)
        self._skipped.update_state(1 - ops.cast(finite, "float32"))
        values = {name: tf.where(finite, value, 0.0) for name, value in values.items()}
        return self._report(values) | {"skipped": self._skipped.result()}

    def test_step(self, data: Inputs) -> dict[str, Tensor]:
        return self._report(self.token_losses(data))

    def make_train_function(self, force: bool = False) -> None:
        if self.train_function is None or force:
            self.train_function = self._trace_once(self.train_step)

    def make_test_function(self, force: bool = False) -> None:
        if self.test_function is None or force:
            self.test_function = self._trace_once(self.test_step)

    def _trace_once(self, step: Callable[[Inputs], dict[str, Tensor]]) -> Callable:
        """One graph for a dataset's shapes. Keras traces anew until it has seen each axis vary."""
        if self.run_eagerly or self.steps_per_execution > 1:
            return keras_step_function(self, step)
        strategy = self.distribute_strategy

        def everywhere(data: Inputs) -> dict[str, Tensor]:
            if strategy.num_replicas_in_sync == 1:
                return step(data)
            return strategy.experimental_local_results(strategy.run(step, (data,)))[0]

        graph = tf.function(everywhere, autograph=False, jit_compile=self.jit_compile)
        traces: dict[str, Callable] = {}

        def run(iterator: Any) -> dict[str, Tensor]:
            key = str(iterator.element_spec)
            if key not in traces:
                traces[key] = graph.get_concrete_function(iterator.element_spec)
            return traces[key](next(iterator))

        return run

    def _report(self, values: dict[str, Tensor]) -> dict[str, Tensor]:
        """Every replica records the means over all of them."""
        means = {name: mean for name, mean in self._means.items() if name in values}
        parts = [values["weight"], *(values[name] * values["weight"] for name in means)]
        weight, *totals = ops.unstack(summed(ops.stack([ops.sum(part) for part in parts])))
        for mean, total in zip(means.values(), totals, strict=True):
            mean.update_state(tf.math.divide_no_nan(total, weight), sample_weight=weight)
        return {name: mean.result() for name, mean in means.items()}


def summed(values: Any) -> Any:
    """Within a step: nested tensors, each summed over all replicas."""
    context = tf.distribute.get_replica_context()
    if context.num_replicas_in_sync == 1:
        return values
    return context.all_reduce(tf.distribute.ReduceOp.SUM, values)


def _uniform_loss(scores: Scores) -> Tensor:
    """Cross-entropy against an even spread over the possible outcomes."""
    possible = [ops.cast(is_possible(part), "float32") for part in scores]
    total = sum(ops.sum(part * p, -1) for part, p in zip(scores, possible, strict=True))
    return -total / sum(ops.sum(p, -1) for p in possible)
