"""BERT (Devlin et al. 2019) in our own layers, so that a trained model needs no other package."""

from typing import Any

import keras
from keras import ops

from keras_copy.layers.base import Block, Linear, register
from keras_copy.layers.dropout import Dropout
from keras_copy.layers.transformer import MultiHeadAttention, Norm
from keras_copy.ops.indexing import pick
from keras_copy.ops.tensors import Tensor
from keras_copy.text.vocabulary.bert_description import Bert


@register
class BertLayer(Block):
    """Self-attention and a feed-forward layer, each normalised after its residual sum."""

    def __init__(
        self, size: int, inner_size: int, heads: int, epsilon: float = 1e-12, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.attention = MultiHeadAttention(size, size, heads)
        self.widen, self.narrow = Linear(inner_size), Linear(size)
        self.attention_norm, self.output_norm = Norm(epsilon), Norm(epsilon)

    def call(self, states: Tensor, keep: Tensor) -> Tensor:
        attended = self.attention(states, self.attention.memory(states), ops.expand_dims(keep, 1))
        states = self.attention_norm(states + attended)
        inner = ops.gelu(self.widen(states), approximate=False)
        return self.output_norm(states + self.narrow(inner))


class BertEncoder(Block):
    """The states [batch, subwords, size] of zero-padded ids, after the first `depth` layers.

    The first `frozen` layers do not train. Nor do the embeddings, which are most of a BERT's
    weights, and are kept in 8 bits with a scale for each piece.
    """

    def __init__(self, bert: Bert, depth: int, frozen: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)

        def fixed(name: str, rows: int, width: int, dtype: str = "float32") -> keras.Variable:
            return self.add_weight((rows, width), "zeros", dtype, trainable=False, name=name)

        self.pieces = fixed("pieces", len(bert.pieces), bert.size, "int8")
        self.scales = fixed("scales", len(bert.pieces), 1)
        self.positions = fixed("positions", bert.positions, bert.size)
        self.norm = Norm(bert.epsilon, trainable=False)
        self.stack = [
            BertLayer(bert.size, bert.inner_size, bert.heads, bert.epsilon) for _ in range(depth)
        ]
        for layer in self.stack[:frozen]:
            layer.trainable = False

    def call(self, ids: Tensor) -> Tensor:
        pieces = ops.cast(pick(self.pieces, ids, 0), "float32") * pick(self.scales, ids, 0)
        states = self.norm(pieces + pick(self.positions, ops.arange(ops.shape(ids)[1]), 0))
        for layer in self.stack:
            states = layer(states, ids > 0)
        return states


class BertReader(Block):
    """For each source token, `size` values from BERT's state at the subword that it starts in."""

    def __init__(self, bert: BertEncoder, size: int, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bert, self.narrow = bert, Linear(size)
        self.dropout = Dropout(dropout)

    def call(self, inputs: dict[str, Tensor], training: bool = False) -> Tensor:
        states = pick(self.bert(inputs["subword_ids"]), inputs["source_subwords"])
        return self.dropout(self.narrow(states), training=training)
