"""Side tasks for JSON targets, in which a key must be written before its value has been seen."""

from typing import Any

from keras import ops

from keras_copy.layers.base import Block, Linear, Readout, Source, register
from keras_copy.ops.indexing import argmax, pick
from keras_copy.ops.tensors import Inputs, Tensor, ahead, matches, shift
from keras_copy.text.tokens.tokenizer import Shape

_FIELD_CLASSES = 251
_KEY_WORDS = 6  # `": "` and the last three words of the key
_LOOK_AHEAD_WEIGHT = 0.1


@register
class FieldTagging(Block):
    """The encoder learns the field that each source word goes into, as a tagger would. And while
    the decoder writes a key, its attention learns to be on the value that follows.

    `quote` and `colon` are the ids of those marks. Calling it gives a loss [batch].
    """

    def __init__(self, quote: int, colon: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.quote, self.colon = quote, colon
        self.logits = Linear(2 * _FIELD_CLASSES + 1)

    def call(self, source: Source, readout: Readout, positions: Tensor, inputs: Inputs) -> Tensor:
        """`positions` [batch, steps] is where each target word is in the source, or -1."""
        positions = self.in_values(positions, inputs)
        tags = source_tags(inputs["target_words"], positions, ops.shape(source.words)[1])
        losses = ops.sparse_categorical_crossentropy(tags, self.logits(source.states), True)
        tagging = ops.sum(losses * ops.cast(source.mask, "float32"), 1)
        following = next_values(positions)
        looked = pick(readout.attention, ops.maximum(following, 0), 2)
        return tagging - _LOOK_AHEAD_WEIGHT * ops.sum(ops.where(following < 0, 0.0, looked), 1)

    def in_values(self, positions: Tensor, inputs: Inputs) -> Tensor:
        """`positions`, but -1 for the words of keys and for JSON's own marks."""
        words = inputs["target_words"]
        is_quote = ops.equal(words, self.quote) & (words > 0)
        quotes = ops.cumsum(ops.cast(is_quote, "int32"), 1)
        ends_key = is_quote & ops.equal(ahead(words, 1), self.colon)
        in_key = ops.any(matches(quotes + 1, ops.where(ends_key, quotes, -1)), -1)
        in_string = (quotes % 2 > 0) & ~is_quote
        shapes = pick(inputs["source_shapes"], ops.maximum(positions, 0))
        in_value = ops.where(in_string, ~in_key, ops.equal(shapes, Shape.NUMBER.value))
        return ops.where(in_value, positions, -1)


def source_tags(targets: Tensor, positions: Tensor, width: Tensor) -> Tensor:
    """[batch, width]: 0 outside the values, or else a class for the field and for whether the word
    begins the value. A field is known by a hash of the words before its value."""
    steps = ops.arange(ops.shape(targets)[1])
    before = sum(shift(targets, age, 1) * (2 * age + 1) ** 3 for age in range(1, _KEY_WORDS + 1))
    begins = (positions >= 0) & (shift(positions, 1, 1, fill=-1) < 0)
    begun = ops.max(ops.where(begins[:, None] & (steps <= steps[:, None]), steps, 0), -1)
    tags = 1 + 2 * (pick(before, begun) % _FIELD_CLASSES) + ops.cast(begins, "int32")
    here = ops.equal(positions[..., None], ops.arange(width))
    return ops.max(ops.where(here, tags[..., None], 0), 1)


def next_values(positions: Tensor) -> Tensor:
    """[batch, steps]: outside a value, the source position at which the next one begins, or -1."""
    steps = ops.arange(ops.shape(positions)[1])
    later = (positions >= 0)[:, None] & (steps >= steps[:, None])
    following = pick(positions, argmax(ops.cast(later, "int32")))
    return ops.where((positions < 0) & ops.any(later, -1), following, -1)
