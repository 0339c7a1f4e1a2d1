"""Every use of a private part of Keras. Check each of them when Keras is upgraded."""

from collections.abc import Callable
from typing import Any

import keras


class SelfBuildingModel(keras.Model):
    """A model whose `build` needs no batch."""

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        """Keras builds from the mean of the replicas' batches, which may differ in shape."""
        with self.distribute_strategy.scope():
            if not self.built:
                self.build()
            if self.optimizer is not None and not self.optimizer.built:
                self.optimizer.build(self.trainable_variables)


def keras_step_function(model: keras.Model, step: Callable) -> Callable:
    """What Keras itself would run for each call of `step` in `fit` or `evaluate`."""
    return model._make_function(step)


def nested_layers(model: keras.Model) -> list[keras.Layer]:
    return model._flatten_layers()


def stop_summing_replicas(optimizer: keras.Optimizer) -> None:
    """For a caller that sums the replicas' gradients itself."""
    optimizer._all_reduce_sum_gradients = list


def variable_index(optimizer: keras.Optimizer, variable: Any) -> int:
    """Its place among the variables that the optimiser was built with."""
    return optimizer._get_variable_index(variable)


def adam_moments(optimizer: keras.Optimizer, index: int) -> tuple[keras.Variable, keras.Variable]:
    """The running means of a variable's gradient and of its square."""
    return optimizer._momentums[index], optimizer._velocities[index]
