"""Compiling a model with the optimiser that its settings name."""

import math
import re
from collections.abc import Callable
from functools import cache

import keras
import tensorflow as tf

from keras_copy.errors import InputError
from keras_copy.layers.base import register
from keras_copy.models.keras_internals import adam_moments, variable_index
from keras_copy.models.objective import Trainable
from keras_copy.ops.tensors import Tensor
from keras_copy.settings import TrainSettings

_NARROWEST = 16
_NEWTON_STEPS = 4
_ADAM_SIZE = 0.2  # the usual root mean square of its steps
_WIDEST_BLOCK = 256
_OBLONG = 1.5  # From this ratio of its sides on, iterating on the Gram matrix is less arithmetic.
_PER_WORD = re.compile(r"embeddings$|/words/")


@register
class FusedAdamW(keras.optimizers.AdamW):
    """AdamW with one kernel for each weight. Keras's makes a dozen passes over it."""

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self._shares = [1.0] * len(variables)

    def fine_tune(self, variables: list[keras.Variable], share: float) -> None:
        """Once built: step these by AdamW, at `share` of the learning rate."""
        for variable in variables:
            self._shares[variable_index(self, variable)] = share

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        index = variable_index(self, variable)
        mean, square = adam_moments(self, index)
        step = tf.cast(self.iterations.value + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=mean.value.handle,
            v=square.value.handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=tf.cast(learning_rate, tf.float32) * self._shares[index],
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=tf.convert_to_tensor(gradient),
        )


@register
class Muon(FusedAdamW):
    """Steps the hidden matrices along their orthogonalised momentum (Jordan et al. 2024), scaled
    to AdamW's usual size (Liu et al. 2025). Every other weight gets AdamW."""

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self._hidden = [
            v.ndim == 2 and min(v.shape) >= _NARROWEST and not _PER_WORD.search(v.path)
            for v in variables
        ]

    def fine_tune(self, variables: list[keras.Variable], share: float) -> None:
        super().fine_tune(variables, share)
        for variable in variables:
            self._hidden[variable_index(self, variable)] = False

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        index = variable_index(self, variable)
        if not self._hidden[index]:
            return super().update_step(gradient, variable, learning_rate)
        mean, _ = adam_moments(self, index)
        momentum = self.beta_1 * mean + gradient
        self.assign(mean, momentum)
        step = _orthogonalised(self.beta_1 * momentum + gradient)
        self.assign_sub(variable, step * (learning_rate * _ADAM_SIZE))


def _orthogonalised(matrix: Tensor) -> Tensor:
    """With its singular values nearly equal, and its entries of a mean square near 1.

    The cost is cubic in the shorter side, so a large matrix is taken in blocks of columns. In the
    default model, those are the gates of the decoder and of the head.
    """
    rows, columns = matrix.shape
    blocks = math.ceil(columns / _WIDEST_BLOCK) if rows > _WIDEST_BLOCK else 1
    if blocks > 1 and columns % blocks == 0:
        return tf.concat([*map(_orthogonalised, tf.split(matrix, blocks, 1))], 1)
    oblong = max(rows, columns) > _OBLONG * min(rows, columns)
    step = _newton_schulz(tall=rows > columns, oblong=oblong)(matrix)
    return tf.ensure_shape(step, matrix.shape) * max(rows, columns) ** 0.5


@cache
def _newton_schulz(tall: bool, oblong: bool) -> Callable[[Tensor], Tensor]:
    """One trace serves all such matrices. That takes a third of the ops out of tracing a step."""

    def gram_of(matrix: Tensor) -> Tensor:
        return tf.matmul(matrix, matrix, transpose_a=tall, transpose_b=not tall)

    def times(factor: Tensor, matrix: Tensor) -> Tensor:
        return matrix @ factor if tall else factor @ matrix

    @tf.function(input_signature=[tf.TensorSpec([None, None])], autograph=False)
    def iterate(matrix: Tensor) -> Tensor:
        matrix /= tf.norm(matrix) + 1e-12
        diagonal = 3.4445 * tf.eye(tf.shape(matrix)[int(tall)])

        def factor_for(gram: Tensor) -> Tensor:
            return diagonal - 4.775 * gram + 2.0315 * (gram @ gram)

        if not oblong:
            for _ in range(_NEWTON_STEPS):
                matrix = times(factor_for(gram_of(matrix)), matrix)
            return matrix
        # The same steps on the small square alone, with their factors applied at the end.
        gram = gram_of(matrix)
        factor = product = factor_for(gram)
        for _ in range(_NEWTON_STEPS - 1):
            gram = factor @ gram @ factor
            factor = factor_for(gram)
            product = times(factor, product)
        return times(product, matrix)

    return iterate


def compile_model(model: Trainable, settings: TrainSettings) -> None:
    rate, pretrained = settings.learning_rate, model.pretrained_weights
    if pretrained and settings.optimizer not in ("muon", "adamw"):
        raise InputError("A pretrained encoder trains with train.optimizer=muon or adamw.")
    if settings.optimizer == "sgd":
        optimizer = keras.optimizers.SGD(rate)
    elif settings.optimizer == "adagrad":
        optimizer = keras.optimizers.Adagrad(rate, initial_accumulator_value=0.1)
    else:
        kind = Muon if settings.optimizer == "muon" else FusedAdamW
        optimizer = kind(rate, settings.weight_decay, beta_2=0.98)
        vectors = [v for v in model.trainable_variables if v.ndim < 2]
        optimizer.exclude_from_weight_decay(vectors + pretrained)
    optimizer.build(model.trainable_variables)
    if pretrained:
        optimizer.fine_tune(pretrained, settings.pretrained_learning_rate / rate)
    model.compile(
        optimizer,
        label_smoothing=settings.label_smoothing,
        coverage_weight=settings.coverage_weight,
        average=settings.average,
        clip_norm=settings.clip_norm,
        jit_compile=settings.xla,
    )
