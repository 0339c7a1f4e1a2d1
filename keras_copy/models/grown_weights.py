"""The weights that have a row or a column for each word, for a vocabulary that has grown."""

import numpy as np

from keras_copy.heads.base import CopyHead
from keras_copy.layers.embedders import TextEmbedder
from keras_copy.text.vocabulary.ids import UNK

_UNLIKELY = 12.0  # A new word's logit starts this far below the lowest bias.


def grown_tables(old: TextEmbedder, new: TextEmbedder) -> dict[int, np.ndarray]:
    """Values by the `id` of `new`'s tables. A new word looks as it did before, like UNK."""
    values = {}
    for (theirs, known), (table, ids) in zip(old.tables(), new.tables(), strict=False):
        rows = {word: row for row, word in enumerate(known)}
        values[id(table)] = theirs.numpy()[[rows.get(word, UNK) for word in ids]]
    return values


def grown_outputs(old: CopyHead, new: CopyHead) -> dict[int, np.ndarray]:
    """Values by the `id` of `new`'s weights. A new word gets next to no probability."""
    added = new.vocabulary_size - old.vocabulary_size
    if added <= 0 or not (old.word_layer.built and new.word_layer.built):
        return {}
    kernel, bias = (weight.numpy() for weight in old.word_layer.weights)
    values = np.pad(kernel, [(0, 0), (0, added)]), np.append(bias, [bias.min() - _UNLIKELY] * added)
    return dict(zip(map(id, new.word_layer.weights), values, strict=True))
