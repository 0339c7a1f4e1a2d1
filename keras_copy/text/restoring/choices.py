"""What `restore` makes text of."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_copy.text.tokens.tokenizer import Tokenizer, Tokens
from keras_copy.text.vocabulary.lexicon import Lexicon, SourceIds


class Choices(NamedTuple):
    """What a model decided to write. int32 [batch, steps], but for `count`."""

    words: tf.Tensor
    positions: tf.Tensor  # where the word is in the source, or -1
    cases: tf.Tensor
    gaps: tf.Tensor | None  # None leaves spacing to `restore`
    count: tf.Tensor  # [batch]
    inside: tf.Tensor | None = None  # bool, with grounding: goes on with a unit of the source
    copied_gaps: tf.Tensor | None = None  # bool: the gap is the source's own white space
    copied: tf.Tensor | None = None  # bool: more copied than generated. None mends no numbers.
    unquoted: tf.Tensor | None = None  # bool: in a JSON number
    patterned: tf.Tensor = np.False_  # bool: in a text whose form a pattern decides


class Material(NamedTuple):
    """Where the chosen words get their letters: the sources, and how the model reads text."""

    tokens: Tokens
    ids: SourceIds
    lexicon: Lexicon
    tokenizer: Tokenizer
