"""Side tasks that give the encoder a lesson at every source token. Each gives a loss [batch]."""

from typing import Any

from keras import ops

from keras_copy.layers.base import Block, Linear, Source, register
from keras_copy.ops.tensors import Tensor, ahead, extend, matches, shift

_WORD_CLASSES = 128


@register
class Selection(Block):
    """Whether the target has each source word, and the pairs that it ends and starts.

    The first is the content selection of Gehrmann et al. 2018.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.logits = Linear(3)

    def call(self, source: Source, targets: Tensor) -> Tensor:
        same = ops.cast(matches(source.words, targets), "float32")
        word, pair = (ops.minimum(ops.sum(x, -1), 1.0) for x in (same, extend(same)))
        labels = ops.stack([word, pair, ahead(pair, 1)], -1)
        losses = ops.binary_crossentropy(labels, self.logits(source.states), from_logits=True)
        return ops.sum(ops.mean(losses, -1) * ops.cast(source.mask, "float32"), 1)


@register
class LanguageModelLoss(Block):
    """Each source word from the forward state before it, and from the backward state after it
    (Rei 2017). Words fall into a few classes by their id, which keeps the softmax small."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.logits = [Linear(_WORD_CLASSES) for _ in range(2)]

    def call(self, one_sided: Tensor, ids: Tensor) -> Tensor:
        neighbours = ahead(ids, 1), shift(ids, 1, 1)
        losses = [
            ops.sparse_categorical_crossentropy(words % _WORD_CLASSES, logits(half), True)
            for words, logits, half in zip(
                neighbours, self.logits, ops.split(one_sided, 2, -1), strict=True
            )
        ]
        return ops.sum(sum(losses) * ops.cast(ids > 0, "float32"), 1)
