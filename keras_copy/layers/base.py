"""What the layers share: their base class, and the tensors that pass between them."""

from typing import Any, NamedTuple

import keras
from keras import ops

from keras_copy.ops.tensors import Inputs, Tensor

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


class Memory(NamedTuple):
    """All that is computed once for a source."""

    inputs: Inputs
    source: Source
    summary: Tensor
    decoder_keys: Any
    head_keys: Any
    one_sided: Tensor | None = None  # a recurrent encoder's first states
    vectors: Tensor | None = None  # what the encoder read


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
