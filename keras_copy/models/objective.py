"""What every model shares: its named losses, and the steps that `fit` and `evaluate` take."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import keras
import tensorflow as tf
from keras import ops

from keras_copy.models import keras_internals
from keras_copy.ops.tensors import Inputs, Tensor


class Losses(NamedTuple):
    """Of a batch. A step is whatever the model decides once, such as a word or a whole row."""

    weight: Tensor  # [batch, steps]: how much each step counts in every mean
    main: dict[str, Tensor]  # [batch, steps] each. Their sum is reported as "loss".
    side: dict[str, Tensor]  # [batch] each: side tasks, which are trained on but not reported
    metrics: dict[str, Tensor]  # [batch, steps] each, by their names in `Trainable.reported`
    vectors: Tensor | None = None  # [batch, tokens, width]: what its encoder read, with "nudge"


class Trainable(keras_internals.SelfBuildingModel):
    """A model that computes its own losses, and so needs no `loss` in `compile`.

    A step whose gradient is not finite is skipped, and counted in the metric "skipped".
    """

    reported: ClassVar[tuple[str, ...]] = ("accuracy",)
    """Its metrics, besides the loss."""
    ends_at_plateau: ClassVar[bool] = False
    """Whether its dev score is steady enough to tell when training can end."""
    train_function: Callable | None
    test_function: Callable | None

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.label_smoothing, self.coverage_weight = 0.0, 1.0
        self.nudge = 0.0  # how far training moves a token's vector, as a root mean square
        self._means = {name: keras.metrics.Mean(name=name) for name in ("loss", *self.reported)}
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
            keras_internals.stop_summing_replicas(self.optimizer)

    @property
    def pretrained_weights(self) -> list[keras.Variable]:
        """The trainable weights that did not start at random."""
        return []

    @property
    def metrics(self) -> list[keras.metrics.Metric]:
        return [*self._means.values(), self._skipped]

    @property
    def optional_weights(self) -> list[keras.Variable]:
        """Those of side tasks that a model of the same settings may lack."""
        return []

    @property
    def covers(self) -> bool:
        """Whether it uses coverage, which `use_coverage` then turns off and on."""
        return False

    def example_batch(self) -> Inputs:
        """Any small batch, from which `build` makes the weights."""
        raise NotImplementedError

    def named_losses(self, inputs: Inputs, training: bool = False) -> Losses:
        raise NotImplementedError

    def surprisal(self, losses: Losses) -> Tensor:
        """[batch, steps]: the negative log-probability of what the target has at each step."""
        return sum(losses.main.values())

    def dev_score(self, metrics: Mapping[str, float]) -> tuple[float, ...]:
        """From the dev rows' metrics. Training keeps the weights for which it is highest."""
        return metrics["dev_accuracy"], -metrics["dev_loss"]

    def sampler(self, sources: Sequence[str]) -> Callable[[], list[tuple[str, str]]]:
        """What gives each of the `sources` with its present output, if the model reads text."""
        return list

    def finish_training(self) -> None:
        """Called once it has its best weights."""

    def adapt(self, example: Inputs) -> Inputs:
        """Fit one example of a dataset to this model."""
        return example

    def grown_weights(self, old: "Trainable") -> dict[int, Any]:
        """By the `id` of each weight that is larger than in `old`, the value that acts alike."""
        return {}

    def build(self, input_shape: Any = None) -> None:
        with tf.init_scope():
            self.named_losses(self.example_batch())

    def get_build_config(self) -> dict[str, Any]:
        return {"input_shape": None}

    def build_from_config(self, config: dict[str, Any]) -> None:
        self.build()

    def train_step(self, data: Inputs) -> dict[str, Tensor]:
        if self.nudge:
            data = data | {"nudge": self._worst_nudge(data)}
        variables = self.trainable_variables
        with tf.GradientTape() as tape:
            losses = self.named_losses(data, training=True)
            values, weight = _values(losses), losses.weight
            per_step = weight / ops.maximum(ops.sum(weight, 1, keepdims=True), 1.0)
            side = per_step * ops.reshape(sum(losses.side.values(), 0.0), (-1, 1))
            weight = per_step if self.average == "example" else weight
            total = ops.sum((values["loss"] + side) * weight)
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

    def _worst_nudge(self, data: Inputs) -> Tensor:
        """The move of the source's vectors that raises the loss most (Miyato et al. 2017)."""
        with tf.GradientTape() as tape:
            losses = self.named_losses(data, training=True)
            loss = ops.sum(sum(losses.main.values()) * losses.weight)
        direction = tf.math.l2_normalize(tape.gradient(loss, losses.vectors), [1, 2])
        tokens = tf.math.count_nonzero(data["source_words"], 1, dtype=tf.float32)
        return self.nudge * tf.sqrt(tokens)[:, None, None] * direction

    def test_step(self, data: Inputs) -> dict[str, Tensor]:
        return self._report(_values(self.named_losses(data)))

    def make_train_function(self, force: bool = False) -> None:
        if self.train_function is None or force:
            self.train_function = self._trace_once(self.train_step)

    def make_test_function(self, force: bool = False) -> None:
        if self.test_function is None or force:
            self.test_function = self._trace_once(self.test_step)

    def _trace_once(self, step: Callable[[Inputs], dict[str, Tensor]]) -> Callable:
        """One graph for a dataset's shapes. Keras traces anew until it has seen each axis vary."""
        if self.run_eagerly or self.steps_per_execution > 1:
            return keras_internals.keras_step_function(self, step)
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


def _values(losses: Losses) -> dict[str, Tensor]:
    return {"weight": losses.weight, "loss": sum(losses.main.values()), **losses.metrics}


def summed(values: Any) -> Any:
    """Within a step: nested tensors, each summed over all replicas."""
    context = tf.distribute.get_replica_context()
    if context.num_replicas_in_sync == 1:
        return values
    return context.all_reduce(tf.distribute.ReduceOp.SUM, values)
