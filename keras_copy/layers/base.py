"""What the layers share: the tensors that pass between them, and a few small operations."""

from typing import Any, NamedTuple

import keras
from keras import ops

Tensor = Any
IMPOSSIBLE = -1e9
"""The log-probability of what cannot happen. Finite, so that no NaN reaches a gradient."""

register = keras.saving.register_keras_serializable("keras_copy")


class Source(NamedTuple):
    """An encoded source."""

    states: Tensor  # float [batch, positions, width]
    words: Tensor  # int32 [batch, positions]: extended ids, so that unknown words stay distinct
    mask: Tensor  # bool [batch, positions]


class Readout(NamedTuple):
    """What a decoder gives a head, each [batch, steps, ...]. Only `output` is required.

    In a search, the second axis holds the beams of one step, so the source is never tiled.
    """

    output: Tensor  # [..., width]
    context: Tensor | None = None  # [..., source width]
    attention: Tensor | None = None  # [..., positions], log-probabilities
    state: Tensor | None = None  # the whole recurrent state, such as an LSTM's cell and output
    inputs: Tensor | None = None  # what entered the decoder
    features: Tensor | None = None  # [..., positions, features]


class Block(keras.layers.Layer):
    """A layer made of layers, each of which builds itself from the first tensor that it gets.

    Masks are explicit arguments, so Keras's implicit ones are neither read nor passed on.
    """

    def build(self, input_shape: Any = None) -> None:
        pass

    def compute_mask(self, inputs: Any, previous_mask: Any) -> None:
        return None


@register
class Linear(keras.layers.Dense):
    """`Dense` as one matrix product.

    Given a sequence, `Dense` broadcasts its kernel, and its gradient then makes one kernel for
    each row of the batch. The result is float32 under any dtype policy.
    """

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        if len(inputs.shape) == 2:
            return ops.cast(super().call(inputs), "float32")
        outputs = super().call(ops.reshape(inputs, (-1, inputs.shape[-1])))
        leading = tuple(inputs.shape)[:-1]
        # A constant shape saves three ops, which count in a search.
        known = [size or -1 for size in leading]
        shape = known if known.count(-1) < 2 else ops.shape(inputs)[:-1]
        return ops.reshape(ops.cast(outputs, "float32"), (*shape, self.units))


def mask_logits(logits: Tensor, mask: Tensor) -> Tensor:
    """Make logits [batch, steps, positions] impossible outside `mask` [batch, positions]."""
    return logits + ops.expand_dims(ops.where(mask, 0.0, IMPOSSIBLE), 1)


def is_possible(log_probs: Tensor) -> Tensor:
    return log_probs > IMPOSSIBLE / 2


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of `values` [batch, positions, width] over `mask`; zero where it is empty."""
    weights = ops.expand_dims(ops.cast(mask, values.dtype), -1)
    return ops.sum(values * weights, 1) / ops.maximum(ops.sum(weights, 1), 1.0)


def matches(words: Tensor, source_words: Tensor) -> Tensor:
    """bool [batch, steps, positions]: where each of `words` [batch, steps] is in the source."""
    return ops.equal(ops.expand_dims(words, 2), ops.expand_dims(source_words, 1))


def repeats(words: Tensor) -> Tensor:
    """float [batch, positions, positions]: 1 where another position has the same word."""
    positions = ops.arange(ops.shape(words)[1])
    others = ops.not_equal(positions[:, None], positions) & ops.expand_dims(words > 0, 1)
    return ops.cast(matches(words, words) & others, "float32")


def extend(same: Tensor) -> Tensor:
    """Of matches [batch, rows, columns], those where the row and the column before match too."""
    return same * ops.pad(same, [(0, 0), (1, 0), (1, 0)])[:, :-1, :-1]


def ahead(values: Tensor, *axes: int) -> Tensor:
    """Each value's successor along `axes`, and zero at the end."""
    rank = range(len(values.shape))
    padded = ops.pad(values, [(0, int(axis in axes)) for axis in rank])
    return padded[tuple(slice(int(axis in axes), None) for axis in rank)]


def shift(values: Tensor, by: int, axis: int, fill: float = 0) -> Tensor:
    """Move `values` towards the end of `axis`, filling its start."""
    rank = len(values.shape)
    padding = [(by if index == axis % rank else 0, 0) for index in range(rank)]
    kept = (slice(None),) * (axis % rank) + (slice(None, -by),)
    return ops.pad(values, padding, constant_values=fill)[kept]
