"""What a tagger reads of a source. Records and exports both get it from here."""

import numpy as np
import tensorflow as tf

from keras_copy.data.features import LOOKS, SourceReader
from keras_copy.ops.indexing import pick
from keras_copy.ops.tensors import ahead, shift
from keras_copy.settings import TextSettings
from keras_copy.tasks.extraction.tagger.layout import Layout
from keras_copy.tasks.extraction.tagger.places import tokenizer_for
from keras_copy.text.tokens.tokenizer import Tokens, describe
from keras_copy.text.vocabulary.vocabulary import Vocabulary

BUCKETS = 16_381
_COLUMNS = ("p0", "p1", "p2", "s0", "s1", "s2", "shape", "length", "gap", "next", "word", "last")
_LOOKS = (
    "p0 p1", "p0 p1 p2", "s0", "s0 s1", "s0 s1 s2", "shape length", "shape gap next",
    "word", "word last",
)  # fmt: skip
"""The columns that each feature hashes: characters of the prefix and of the suffix, and so on."""
WORD_LOOKS = 2
"""So many of the last features tell the very word."""
_LONGEST = 12
assert len(_LOOKS) == LOOKS


class TagReader(SourceReader):
    def __init__(self, vocabulary: Vocabulary, text: TextSettings) -> None:
        super().__init__(vocabulary, text)
        self.layout = Layout.model_validate(vocabulary.targets.rules)
        self.tokenizer = tokenizer_for(text, self.layout.numbers)

    def read(self, tokens: Tokens) -> dict[str, tf.Tensor]:
        own = {"source_words": self.lexicon.find(tokens.keys), "source_looks": _looks(tokens)}
        return own | self.pretrained(tokens)


def _looks(tokens: Tokens) -> tf.Tensor:
    """int32 [batch, tokens, LOOKS], below `BUCKETS`."""
    begin, end, steps = tokens.begin[..., None], tokens.end[..., None], tf.range(3)
    inside = tf.tile(tf.cast(steps < end - begin, tf.int32), [1, 1, 2])
    at = tf.concat([begin + steps, end - 1 - steps], 2) * inside
    word = tf.cast(tokens.keys % 1_000_003, tf.int32)
    length = tf.minimum(tokens.end - tokens.begin, _LONGEST)
    others = tokens.shapes, length, tokens.gaps, ahead(tokens.gaps, 1), word, shift(word, 1, 1)
    characters = pick(describe(tokens.text.codes)[1], at) * inside
    columns = tf.concat([characters, tf.stack(others, 2)], 2) % BUCKETS
    # Twelve products of two numbers below 2**14 and 2**13 fit an int32.
    factors = np.arange(1, 1 + LOOKS * len(_COLUMNS)).reshape(LOOKS, -1) ** 3 % 8191 + 1
    factors *= [[name in look.split() for name in _COLUMNS] for look in _LOOKS]
    sums = tf.reduce_sum(tf.expand_dims(columns, 2) * factors.astype(np.int32), 3)
    return (sums + 1777 * tf.range(LOOKS)) % BUCKETS
