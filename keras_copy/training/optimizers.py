"""Compiling a model with the optimiser that its settings name."""

import keras
import tensorflow as tf

from keras_copy.layers.base import Tensor, register
from keras_copy.settings import TrainSettings
from keras_copy.training.objective import Trainable


@register
class FusedAdamW(keras.optimizers.AdamW):
    """AdamW with one kernel for each weight. Keras's makes a dozen passes over it."""

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        index = self._get_variable_index(variable)
        step = tf.cast(self.iterations.value + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].value.handle,
            v=self._velocities[index].value.handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=tf.cast(learning_rate, tf.float32),
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=tf.convert_to_tensor(gradient),
        )


def compile_model(model: Trainable, settings: TrainSettings) -> None:
    rate = settings.learning_rate
    if settings.optimizer == "sgd":
        optimizer = keras.optimizers.SGD(rate)
    elif settings.optimizer == "adagrad":
        optimizer = keras.optimizers.Adagrad(rate, initial_accumulator_value=0.1)
    else:
        optimizer = FusedAdamW(rate, settings.weight_decay, beta_2=0.98)
        optimizer.exclude_from_weight_decay([v for v in model.trainable_variables if v.ndim < 2])
    optimizer.build(model.trainable_variables)
    model.compile(
        optimizer,
        label_smoothing=settings.label_smoothing,
        coverage_weight=settings.coverage_weight,
        average=settings.average,
        clip_norm=settings.clip_norm,
    )
